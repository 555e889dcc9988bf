"""Store the spread between people that a prediction's power rested on."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("predictions", sa.Column("spread", sa.JSON()))
