"""Who may route as whom."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "driver_grant",
        sa.Column("driver", sa.Text(), nullable=False, comment="The driver."),
        sa.Column("role", sa.Text(), nullable=False, comment="The role, by name."),
        sa.PrimaryKeyConstraint("driver", "role"),
        schema="prefdb",
        comment="The drivers whose routes a role may ask for; see grant_driver.",
    )
