"""Add the table of sessions after the first. Every earlier study has one session, and no rows."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    times = "opens_at", "closes_at", "started_at", "finished_at"
    measures = "median_rt_ms", "focus_lost", "filler_accuracy"
    op.create_table(
        "later_sessions",
        sa.Column("participant", sa.String(), nullable=False),
        sa.Column("session", sa.Integer(), nullable=False),
        sa.Column("first_trial", sa.Integer(), nullable=False),
        sa.Column("last_trial", sa.Integer(), nullable=False),
        *(sa.Column(name, sa.Double()) for name in (*times, *measures)),
        sa.Column("excluded_elsewhere", sa.String()),
        sa.PrimaryKeyConstraint("participant", "session", name="pk_later_sessions"),
        sa.ForeignKeyConstraint(
            ["participant"],
            ["participants.id"],
            name="fk_later_sessions_participants",
            ondelete="CASCADE",
        ),
    )
