"""Runs migrations on the connection that `prefdb init` hands over, or on the usual database."""

import os

from alembic import context
from geoalchemy2.alembic_helpers import render_item
from sqlalchemy import Connection

from prefdb import schema
from prefdb.database import Database
from prefdb.tables import Base


def migrate(connection: Connection) -> None:
    # Alembic would otherwise report prefdb's tables as belonging to no named schema.
    connection.dialect.default_schema_name = "public"
    context.configure(
        connection,
        target_metadata=Base.metadata,
        version_table_schema="prefdb",
        include_schemas=True,
        include_name=lambda name, kind, _: kind != "schema" or name == "prefdb",
        render_item=render_item,
    )
    with context.begin_transaction():
        context.run_migrations()


if "connection" in context.config.attributes:
    migrate(context.config.attributes["connection"])
else:
    with Database.open(os.environ.get("PREFDB_URL")).writer() as conn, schema.engine(conn).begin() as opened:
        migrate(opened)
