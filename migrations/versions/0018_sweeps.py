"""Store a model's effects across its parameters, beside its prediction."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("predictions", sa.Column("sweep", sa.JSON()))
