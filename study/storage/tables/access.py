"""Which browsers may open a run, besides the one that enrolled."""

from sqlalchemy import Double, Table
from sqlmodel import Field

from study.storage.tables.base import Record


class ResumedBrowserRecord(Record, table=True):
    """A browser that followed a researcher's link to a run. No export, log or model reads this."""

    __tablename__ = "resumed_browsers"

    browser_hash: str = Field(primary_key=True)
    participant: str = Field(primary_key=True, foreign_key="participants.id", ondelete="CASCADE")
    at: float = Field(sa_type=Double)


resumed_browsers: Table = Record.metadata.tables["resumed_browsers"]
