"""Store each trial's stage, session and pause. Earlier trials are one stage with no pauses."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("trials", sa.Column("stage", sa.String(), nullable=False, server_default="main"))
    op.add_column("trials", sa.Column("session", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("trials", sa.Column("pause_s", sa.Integer(), nullable=False, server_default="0"))
