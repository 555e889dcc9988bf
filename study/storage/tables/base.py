"""What every table shares."""

from sqlalchemy import ForeignKeyConstraint, MetaData
from sqlmodel import SQLModel


class Record(SQLModel):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(referred_table_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )


def answers_a_trial() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["participant", "trial"], ["trials.participant", "trials.trial"], ondelete="CASCADE"
    )
