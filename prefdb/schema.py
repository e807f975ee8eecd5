"""Installing and upgrading the schema: extensions, migrations, then every function and view."""

from collections.abc import Iterable

import psycopg
import sqlalchemy
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from psycopg import sql

from prefdb import bundled, doctor, progress
from prefdb.database import Connection, Database, value
from prefdb.errors import PrefdbError
from prefdb.workers import Workers


def install(db: Database) -> None:
    with psycopg.connect(db.url) as conn:
        if not doctor.is_superuser(conn):
            raise PrefdbError("Only a superuser can create PL/Python functions. Run `prefdb init` as one.")
        _require(doctor.server(conn))
        is_standby = value(conn, "SELECT pg_is_in_recovery()")
    if is_standby:  # its schema comes from the primary, but its kernels do not
        with db.connect() as conn:
            _require(doctor.extensions(conn))
        _compile_kernels(Database.open(db.url))
        return
    with progress.step("Installing the prefdb schema"):
        with db.writer() as conn, conn.transaction():
            _create_extensions(conn)
            _require(doctor.extensions(conn))
        # A new connection, as its search path must hold the extensions' schemas.
        with db.writer() as conn, engine(conn).begin() as transaction:
            conn.execute("CREATE SCHEMA IF NOT EXISTS prefdb")
            _migrate(transaction)
            for file in sorted(bundled.SQL.glob("*.sql")):
                conn.execute(file.read_bytes())
    _compile_kernels(db)
    with db.writer() as conn:
        # Last, so that an interrupted installation is run again.
        stamp = "CREATE OR REPLACE FUNCTION _release() RETURNS text LANGUAGE sql STABLE RETURN {}"
        with conn.transaction():
            conn.execute(sql.SQL(stamp).format(bundled.release_digest()))
            conn.execute(
                "REVOKE ALL ON FUNCTION _release FROM PUBLIC; GRANT EXECUTE ON FUNCTION _release TO prefdb_router"
            )


def engine(conn: Connection) -> sqlalchemy.Engine:
    """SQLAlchemy on top of an open connection, which leaves autocommit mode."""
    conn.autocommit = False
    return sqlalchemy.create_engine("postgresql+psycopg://", creator=lambda: conn, poolclass=sqlalchemy.StaticPool)


def _require(checks: Iterable[doctor.Check]) -> None:
    if faults := [f"{check.name}: {check.found}. {check.fix}" for check in checks if not check.ok]:
        raise PrefdbError("\n".join(["prefdb cannot be installed in this database yet.", *faults]))


def _create_extensions(conn: Connection) -> None:
    for name in doctor.EXTENSIONS:
        home = value(conn, "SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'postgis'")
        place = "" if name == "plpython3u" else f"SCHEMA {home or 'public'}"
        conn.execute(f"CREATE EXTENSION IF NOT EXISTS {name} {place}")


def _migrate(connection: sqlalchemy.Connection) -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(bundled.MIGRATIONS).replace("%", "%%"))
    try:
        command.upgrade(config, "head")
    except CommandError as error:
        raise PrefdbError(f"A newer release made this database ({error}). Upgrade prefdb.") from error


def _compile_kernels(db: Database) -> None:
    """Compile now, so that no query ever has to."""
    with db.connect() as conn, Workers(db) as workers:
        names = value(conn, "SELECT _uncompiled_kernels()")
        if names:
            done = workers.map(lambda worker, name: worker.execute("SELECT _compile_kernel(%s)", [name]), names)
            list(progress.track(done, "Compiling the routing kernels (once)", len(names)))
