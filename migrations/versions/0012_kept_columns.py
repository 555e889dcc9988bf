"""Add the table of imported files' own columns."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "kept_columns",
        sa.Column("participant", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("cells", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("participant", "name", name="pk_kept_columns"),
        sa.ForeignKeyConstraint(
            ["participant"],
            ["participants.id"],
            name="fk_kept_columns_participants",
            ondelete="CASCADE",
        ),
    )
