"""Store how each filler task went, and whether a reaction time was interrupted."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("responses", sa.Column("interrupted", sa.Boolean()))
    op.add_column("responses", sa.Column("filler_ms", sa.Double()))
    op.add_column("responses", sa.Column("filler_answered", sa.Integer()))
    op.add_column("responses", sa.Column("filler_correct", sa.Integer()))
    op.add_column("participants", sa.Column("filler_accuracy", sa.Double()))
