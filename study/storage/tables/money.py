"""Who participants are to their recruiter, and what they are paid."""

from sqlalchemy import Double, Table, UniqueConstraint
from sqlmodel import Field

from study.storage.tables.base import Record


class IdentityRecord(Record, table=True):
    """Who a participant is to their recruiter. No export, log or model reads this table."""

    __tablename__ = "identities"
    __table_args__ = (UniqueConstraint("recruiter", "recruiter_id"),)

    participant: str = Field(primary_key=True, foreign_key="participants.id")
    recruiter: str
    recruiter_id: str
    listing: str = ""
    """The recruiter's own id for the study. A pilot and a main study are paid separately."""
    browser_hash: str | None = None
    session_hash: str | None = None
    hit_rate: float | None = Field(default=None, sa_type=Double)
    """What the bonus is computed from. It outlives a withdrawal, as the pay is still owed."""
    bonus_cents: int | None = None
    bonus_batch: str | None = None
    """Set once, when the bonus is listed for payment."""


identities: Table = Record.metadata.tables["identities"]
