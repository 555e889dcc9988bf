"""Participants' trials, and their answers."""

from typing import Any

from sqlalchemy import JSON, Double, Table
from sqlmodel import Field

from study.storage.tables.base import Record, answers_a_trial
from study.task.stages import ONLY_STAGE


class TrialRecord(Record, table=True):
    __tablename__ = "trials"

    participant: str = Field(primary_key=True, foreign_key="participants.id")
    trial: int = Field(primary_key=True)
    round: int
    phase: str
    group: str
    colour: str
    animal: str
    cell_x: int
    cell_y: int
    target_x: float = Field(sa_type=Double)
    target_y: float = Field(sa_type=Double)
    stage: str = Field(default=ONLY_STAGE, sa_column_kwargs={"server_default": ONLY_STAGE})
    session: int = Field(default=1, sa_column_kwargs={"server_default": "1"})
    pause_s: int = Field(default=0, sa_column_kwargs={"server_default": "0"})


class ResponseRecord(Record, table=True):
    """A participant's answer. Rows are only ever added, so the first answer stands."""

    __tablename__ = "responses"
    __table_args__ = (answers_a_trial(),)

    participant: str = Field(primary_key=True)
    trial: int = Field(primary_key=True)
    response_x: float | None = Field(sa_type=Double)
    response_y: float | None = Field(sa_type=Double)
    """None for a response that an imported participant missed."""
    correct: bool
    rt_ms: float | None = Field(default=None, sa_type=Double)
    pointer: str | None = None
    focus_lost: bool | None = None
    viewport_width: int | None = None
    viewport_height: int | None = None
    pixel_ratio: float | None = Field(default=None, sa_type=Double)
    saved_at: float = Field(sa_type=Double)
    interrupted: bool | None = None
    """Whether `rt_ms` may not be the time that they took to answer. None where it is unknown."""
    filler_ms: float | None = Field(default=None, sa_type=Double)
    filler_answered: int | None = None
    filler_correct: int | None = None
    """These three describe the filler task just before the trial, if there was one."""


class KeptColumnRecord(Record, table=True):
    """One of an imported file's own columns, for one participant."""

    __tablename__ = "kept_columns"

    participant: str = Field(primary_key=True, foreign_key="participants.id", ondelete="CASCADE")
    name: str = Field(primary_key=True)
    cells: list[Any] = Field(sa_type=JSON)
    """Pairs of a trial's number and its value, which is a number, a text or None."""


kept_columns: Table = Record.metadata.tables["kept_columns"]
trials: Table = Record.metadata.tables["trials"]
responses: Table = Record.metadata.tables["responses"]
