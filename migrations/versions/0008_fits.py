"""Store fits, a run's settings, and what a learner records about each participant."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "runs", sa.Column("fitted", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("runs", sa.Column("settings", sa.JSON()))
    op.add_column("yokings", sa.Column("details", sa.JSON()))
    op.add_column("yokings", sa.Column("parameters", sa.JSON()))
