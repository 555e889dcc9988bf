"""Keep submissions and part pay by session. Those so far belong to the first."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    for name in "early_exits", "submissions":
        with op.batch_alter_table(name) as table:
            table.add_column(sa.Column("session", sa.Integer(), nullable=False, server_default="1"))
            table.drop_constraint(f"pk_{name}", type_="primary")
            table.create_primary_key(f"pk_{name}", ["participant", "session"])
