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

    opens_at: float | None = Field(default=None, sa_type=Double)
    closes_at: float | None = Field(default=None, sa_type=Double)
    """When it may be begun. Both are None until the session before it is finished."""
    started_at: float | None = Field(default=None, sa_type=Double)
    finished_at: float | None = Field(default=None, sa_type=Double)
    """An imported session has only this, which is then the time of the import."""

    # The exclusion rules that judge each session by itself look at these.
    median_rt_ms: float | None = Field(default=None, sa_type=Double)
    focus_lost: float | None = Field(default=None, sa_type=Double)
    filler_accuracy: float | None = Field(default=None, sa_type=Double)
    excluded_elsewhere: str | None = None


later_sessions: Table = Record.metadata.tables["later_sessions"]
