"""Store the words that each participant was shown, and whether they saw their ending."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "wordings",
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("words", sa.JSON(), nullable=False),
        sa.Column("questionnaire", sa.JSON(), nullable=False),
        sa.Column("debrief_html", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("version", name="pk_wordings"),
    )
    op.add_column("participants", sa.Column("wordings", sa.JSON()))
    op.add_column("participants", sa.Column("saw_ending", sa.Boolean()))
