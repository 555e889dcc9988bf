"""The sessions after the first, in a study that has any."""

from sqlalchemy import Double, Table
from sqlmodel import Field

from study.storage.tables.base import Record


class LaterSessionRecord(Record, table=True):
    """One participant's second or later session. It is stored together with their schedule.

    Their own row describes their first session: its status, its times and its exclusion measures.
    Only `trial_count` and `answered` there cover the whole schedule.
    """

    __tablename__ = "later_sessions"

    participant: str = Field(primary_key=True, foreign_key="participants.id", ondelete="CASCADE")
    session: int = Field(primary_key=True)
    first_trial: int
    last_trial: int

    opens_after_s: float | None = Field(default=None, sa_type=Double)
    closes_after_s: float | None = Field(default=None, sa_type=Double)
    """From the end of the session before it. Previews and simulated participants do not wait."""
    opens_at: float | None = Field(default=None, sa_type=Double)
    closes_at: float | None = Field(default=None, sa_type=Double)
    """When it may be begun. Both are None until the session before it is finished."""
    started_at: float | None = Field(default=None, sa_type=Double)
    finished_at: float | None = Field(default=None, sa_type=Double)
    """An imported session has only this, which is then the time of the import."""
    saw_ending: bool | None = None
    """Whether they were shown the page with its code, or the page that says that it has closed."""

    # The exclusion rules that judge each session by itself look at these.
    median_rt_ms: float | None = Field(default=None, sa_type=Double)
    focus_lost: float | None = Field(default=None, sa_type=Double)
    filler_accuracy: float | None = Field(default=None, sa_type=Double)
    excluded_elsewhere: str | None = None


class LaterIdentityRecord(Record, table=True):
    """What `identities` holds of the first session, for a later one that somebody has come to.

    It outlives a withdrawal, as the pay is still owed. No export, log or model reads this table.
    """

    __tablename__ = "later_identities"

    participant: str = Field(primary_key=True, foreign_key="participants.id", ondelete="CASCADE")
    session: int = Field(primary_key=True)
    listing: str = ""
    """The recruiter's own id for this session's study."""
    session_hash: str | None = None
    """A digest of the recruiter's id for this person's submission to it."""
    hit_rate: float | None = Field(default=None, sa_type=Double)
    finished_at: float | None = Field(default=None, sa_type=Double)
    """Both are None until the session is finished."""


later_sessions: Table = Record.metadata.tables["later_sessions"]
later_identities: Table = Record.metadata.tables["later_identities"]
