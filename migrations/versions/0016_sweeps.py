"""Store a model's effects across its parameters, beside its prediction."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("predictions", sa.Column("sweep", sa.JSON()))
