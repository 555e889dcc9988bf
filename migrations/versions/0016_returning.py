"""Add what a server needs to let participants return. No earlier study has a later session."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    held_back = sa.Column("trials_held_back", sa.Integer(), nullable=False, server_default="0")
    op.add_column("participants", held_back)
    op.add_column("later_sessions", sa.Column("opens_after_s", sa.Double()))
    op.add_column("later_sessions", sa.Column("closes_after_s", sa.Double()))
    op.add_column("later_sessions", sa.Column("saw_ending", sa.Boolean()))
    op.create_table(
        "later_identities",
        sa.Column("participant", sa.String(), nullable=False),
        sa.Column("session", sa.Integer(), nullable=False),
        sa.Column("listing", sa.String(), nullable=False),
        sa.Column("session_hash", sa.String()),
        sa.Column("hit_rate", sa.Double()),
        sa.Column("finished_at", sa.Double()),
        sa.PrimaryKeyConstraint("participant", "session", name="pk_later_identities"),
        sa.ForeignKeyConstraint(
            ["participant"],
            ["participants.id"],
            name="fk_later_identities_participants",
            ondelete="CASCADE",
        ),
    )
