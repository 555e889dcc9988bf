"""What the servers of one study share."""

from typing import Any

from sqlalchemy import JSON, Table
from sqlmodel import Field

from study.storage.tables.base import Record


class StateRecord(Record, table=True):
    """A small value that every server must agree on, such as whether enrolment is paused."""

    __tablename__ = "state"

    name: str = Field(primary_key=True)
    value: Any = Field(sa_type=JSON)


state: Table = Record.metadata.tables["state"]
