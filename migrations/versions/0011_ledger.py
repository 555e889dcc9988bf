"""Keep every payment in one ledger, in place of two columns of `identities` and `bonuses`."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "ledger",
        sa.Column("participant", sa.String(), nullable=False),
        sa.Column("session", sa.Integer(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("cents", sa.Integer(), nullable=False),
        sa.Column("batch", sa.String(), nullable=False),
        sa.Column("stage", sa.String(), nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("participant", "session", "kind", name="pk_ledger"),
        sa.ForeignKeyConstraint(
            ["participant"], ["participants.id"], name="fk_ledger_participants", ondelete="CASCADE"
        ),
    )
    # Release 0.1.0 could only list a bonus, and kept no stage or time for it.
    op.execute(
        "INSERT INTO ledger (participant, session, kind, cents, batch, stage, at)"
        " SELECT i.participant, 1, 'bonus', i.bonus_cents, i.bonus_batch,"
        " COALESCE(b.stage, 'listed'), COALESCE(b.at, 0)"
        " FROM identities i LEFT JOIN bonuses b ON b.participant = i.participant"
        " WHERE i.bonus_batch IS NOT NULL"
    )
    op.drop_table("bonuses")
    with op.batch_alter_table("identities") as identities:
        identities.drop_column("bonus_cents")
        identities.drop_column("bonus_batch")
