"""Who participants are to their recruiter, and what they are paid."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Double, Table, UniqueConstraint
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
    promised: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """The `[payment]` settings that they were offered. None if they enrolled under 0.1.0."""
    hit_rate: float | None = Field(default=None, sa_type=Double)
    """What the bonus is computed from. It outlives a withdrawal, as the pay is still owed."""


class SubmissionStatus(StrEnum):
    """Prolific's statuses. Of a person's several submissions, the earliest here stands for them."""

    APPROVED = "approved"
    PARTIALLY_APPROVED = "partially approved"
    PROCESSING = "processing"
    """Shown for a moment while the status changes."""
    UNKNOWN = "unknown"
    """Prolific's own word, or any status that is new to us."""
    AWAITING_REVIEW = "awaiting review"
    SCREENED_OUT = "screened out"
    ACTIVE = "active"
    RESERVED = "reserved"
    REJECTED = "rejected"
    TIMED_OUT = "timed out"
    RETURNED = "returned"
    ABSENT = "not in Prolific's records"
    """Our word for an id that Prolific does not hold, such as one that was made up."""


PAID_STATUSES = (SubmissionStatus.APPROVED, SubmissionStatus.PARTIALLY_APPROVED)
NOT_OWED = (SubmissionStatus.REJECTED, SubmissionStatus.ABSENT)


class PayKind(StrEnum):
    BASE = "base"
    BONUS = "bonus"


class PayStage(StrEnum):
    """By hand, a sum is recorded and then listed. Through the API it is sent and then accepted."""

    OWED = "owed"
    """Never stored: a sum with no row in the ledger is owed."""
    RECORDED = "recorded"
    LISTED = "listed"
    SENT = "sent"
    """The request to pay may have reached Prolific, and no answer is known."""
    ACCEPTED = "accepted"
    """Prolific has said that it will pay."""
    PAID = "paid"
    """Prolific shows it on the submission, or the researcher has said that it was paid."""


class EarlyExitRecord(Record, table=True):
    """What the pay of somebody who withdrew during a session depends on. It outlives their data."""

    __tablename__ = "early_exits"

    participant: str = Field(primary_key=True, foreign_key="participants.id", ondelete="CASCADE")
    session: int = Field(default=1, primary_key=True)
    outcome: str
    """`failed_check` if they had already failed it, or else `withdrawn`."""
    share_answered: float = Field(sa_type=Double)
    share_hit: float = Field(sa_type=Double)
    """Both are shares of that session's trials."""


class SubmissionRecord(Record, table=True):
    """A participant's submission, as Prolific's API or export last showed it."""

    __tablename__ = "submissions"

    participant: str = Field(primary_key=True, foreign_key="participants.id", ondelete="CASCADE")
    session: int = Field(default=1, primary_key=True)
    id: str
    """A digest of Prolific's id, which would open the run. Empty if an export did not give it."""
    status: str


class LedgerRecord(Record, table=True):
    """A sum that is paid, or on its way. The key allows each person each sum only once."""

    __tablename__ = "ledger"

    participant: str = Field(primary_key=True, foreign_key="participants.id", ondelete="CASCADE")
    session: int = Field(default=1, primary_key=True)
    kind: str = Field(primary_key=True)
    cents: int
    batch: str
    stage: str
    at: float = Field(sa_type=Double)
    """When it was recorded."""


identities: Table = Record.metadata.tables["identities"]
early_exits: Table = Record.metadata.tables["early_exits"]
submissions: Table = Record.metadata.tables["submissions"]
ledger: Table = Record.metadata.tables["ledger"]
