"""Store fitted runs, each participant's parameters, and what a learner records about them."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "runs", sa.Column("fitted", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("yokings", sa.Column("details", sa.JSON()))
    op.add_column("yokings", sa.Column("parameters", sa.JSON()))
