"""Add the table of browsers that followed a resume link."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "resumed_browsers",
        sa.Column("browser_hash", sa.String(), nullable=False),
        sa.Column("participant", sa.String(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("browser_hash", "participant", name="pk_resumed_browsers"),
        sa.ForeignKeyConstraint(
            ["participant"],
            ["participants.id"],
            name="fk_resumed_browsers_participants",
            ondelete="CASCADE",
        ),
    )
