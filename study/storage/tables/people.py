"""Participants, and the design and texts that they took part under."""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Double, Table
from sqlmodel import Field

from study.settings.questionnaire import Reply
from study.storage.tables.base import Record


class Source(StrEnum):
    HUMAN = "human"
    SIMULATED = "simulated"
    PREVIEW = "preview"
    """A researcher's own try, which never counts and is never analysed."""


class Status(StrEnum):
    CONSENTED = "consented"
    FAILED_CHECK = "failed_check"
    ACTIVE = "active"
    FINISHED = "finished"
    WITHDRAWN = "withdrawn"


class DesignRecord(Record, table=True):
    """A `[design]` table as it was when somebody took the task under it."""

    __tablename__ = "designs"

    id: str = Field(primary_key=True)
    settings: dict[str, Any] = Field(sa_type=JSON)


class ConsentRecord(Record, table=True):
    __tablename__ = "consents"

    version: str = Field(primary_key=True)
    text: str


class WordingRecord(Record, table=True):
    """All that a server showed participants, apart from the consent text."""

    __tablename__ = "wordings"

    version: str = Field(primary_key=True)
    words: dict[str, dict[str, str]] = Field(sa_type=JSON)
    """`texts` by their keys in words.toml, and `translations` of the study file's texts."""
    questionnaire: dict[str, Any] = Field(sa_type=JSON)
    """The `[questionnaire]` table."""
    debrief_html: str


class ParticipantRecord(Record, table=True):
    __tablename__ = "participants"

    id: str = Field(primary_key=True)
    source: str
    status: str
    design: str | None = Field(default=None, foreign_key="designs.id")
    """None for imported participants."""
    consent: str | None = Field(default=None, foreign_key="consents.version")
    check_attempts: int = 0
    device: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    wordings: list[str] | None = Field(default=None, sa_type=JSON)
    """The versions that they were shown, in order. They answered the last one's questionnaire."""
    questionnaire: dict[str, Reply] | None = Field(default=None, sa_type=JSON)
    """Their replies, by prompt."""
    saw_ending: bool | None = None
    """Whether their browser reported drawing the page with their code. None where it is unknown."""

    # Set together with the schedule.
    schedule: str = ""
    """A random name for it. After a restore, one participant can be given a second schedule."""
    curriculum: str | None = None
    rotation: str | None = None
    colours: list[str] | None = Field(default=None, sa_type=JSON)
    animals: list[str] | None = Field(default=None, sa_type=JSON)
    """With `colours`, the participant's `Stimuli`."""
    mapping: list[list[int]] | None = Field(default=None, sa_type=JSON)
    """Each cue and its cell, as [colour, animal, x, y]."""
    colour_sets_x: bool | None = None
    hit_radius: float | None = Field(default=None, sa_type=Double)
    arena_radius: float | None = Field(default=None, sa_type=Double)
    trial_count: int = 0
    trials_held_back: int = Field(default=0, sa_column_kwargs={"server_default": "0"})
    """How many of those, at the end, belong to later sessions that have not been begun."""
    answered: int = 0

    enrolled_at: float = Field(sa_type=Double)
    last_seen_at: float = Field(sa_type=Double)
    page_closed: bool = False
    finished_at: float | None = Field(default=None, sa_type=Double)

    # What the exclusion rules look at. They are measured here and judged when read, so a rule
    # in the study file always applies to everybody alike.
    automated: bool = False
    median_rt_ms: float | None = Field(default=None, sa_type=Double)
    same_spot: float | None = Field(default=None, sa_type=Double)
    first_sight: float | None = Field(default=None, sa_type=Double)
    focus_lost: float | None = Field(default=None, sa_type=Double)
    filler_accuracy: float | None = Field(default=None, sa_type=Double)
    excluded_elsewhere: str | None = None
    """The reason for exclusion that an imported file gave."""


class EventRecord(Record, table=True):
    """A reload, or an error in a participant's browser."""

    __tablename__ = "events"

    id: int | None = Field(default=None, primary_key=True)
    participant: str = Field(foreign_key="participants.id", index=True)
    kind: str
    detail: str
    at: float = Field(sa_type=Double)


designs: Table = Record.metadata.tables["designs"]
consents: Table = Record.metadata.tables["consents"]
wordings: Table = Record.metadata.tables["wordings"]
participants: Table = Record.metadata.tables["participants"]
events: Table = Record.metadata.tables["events"]
