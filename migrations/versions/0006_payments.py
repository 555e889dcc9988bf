"""Keep track of promised pay, part payments, Prolific's submissions and each bonus's stage."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("identities", sa.Column("promised", sa.JSON()))
    _one_row_a_participant(
        "early_exits", outcome=sa.String(), share_answered=sa.Double(), share_hit=sa.Double()
    )
    _one_row_a_participant("submissions", id=sa.String(), status=sa.String())
    _one_row_a_participant("bonuses", stage=sa.String(), at=sa.Double())


def _one_row_a_participant(table: str, **columns: "sa.String | sa.Double[float]") -> None:
    op.create_table(
        table,
        sa.Column("participant", sa.String(), nullable=False),
        *(sa.Column(name, kind, nullable=False) for name, kind in columns.items()),
        sa.PrimaryKeyConstraint("participant", name=f"pk_{table}"),
        sa.ForeignKeyConstraint(
            ["participant"],
            ["participants.id"],
            name=f"fk_{table}_participants",
            ondelete="CASCADE",
        ),
    )
