"""The kernels' arrays, at rest."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "bundle_chunk",
        sa.Column("name", sa.Text(), nullable=False, comment="What the bundle is for."),
        sa.Column("position", sa.Integer(), nullable=False, comment="The chunk's place, from 0."),
        sa.Column(
            "digest", sa.Text(), nullable=False, comment="A hash of the whole bundle, which names its cache file."
        ),
        sa.Column("data", sa.LargeBinary(), nullable=False, comment="The chunk."),
        sa.PrimaryKeyConstraint("name", "position"),
        schema="prefdb",
        comment="Sets of named arrays, such as a hierarchy, cut into chunks.",
    )
    op.create_table(
        "cch_graph",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False, comment="Its number."),
        sa.Column("name", sa.Text(), nullable=False, comment="Its name."),
        sa.Column("owner", sa.Text(), nullable=False, comment="The role that built it."),
        sa.Column(
            "readers",
            postgresql.ARRAY(sa.Text()),
            server_default=sa.text("'{}'::text[]"),
            nullable=False,
            comment="Who else may route on it; see cch_grant.",
        ),
        sa.Column("edges_sql", sa.Text(), nullable=False, comment="The query that it is a snapshot of."),
        sa.Column("vertices", sa.Integer(), nullable=True, comment="How many vertices it has."),
        sa.Column("edges", sa.Integer(), nullable=True, comment="How many edges it has."),
        sa.Column(
            "refreshed_at",
            sa.DateTime(timezone=True),
            server_default=sa.text("now()"),
            nullable=False,
            comment="When the query last ran.",
        ),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        schema="prefdb",
        comment="The graphs made by cch_build.",
    )
