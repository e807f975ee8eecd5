"""The kernels' arrays, at rest."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "bundle_chunk",
        sa.Column("name", sa.Text(), nullable=False, comment="What the bundle is for."),
        sa.Column("position", sa.Integer(), nullable=False, comment="The chunk's place, from 0."),
        sa.Column(
            "digest",
            sa.Text(),
            nullable=False,
            comment="A hash of the whole bundle, which names its cache file.",
        ),
        sa.Column("data", sa.LargeBinary(), nullable=False, comment="The chunk."),
        sa.PrimaryKeyConstraint("name", "position"),
        schema="prefdb",
        comment="Sets of named arrays, such as a hierarchy, cut into chunks.",
    )
