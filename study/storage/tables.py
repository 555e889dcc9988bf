"""The database's tables. A change here needs a migration: see docs/architecture.md.

Moments are seconds since 1970 (UTC). Places are in arena units. Deleting a participant's trials
deletes every answer to them, a person's or a model's.
"""

from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Double, ForeignKeyConstraint, MetaData, Table, UniqueConstraint
from sqlmodel import Field, SQLModel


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


class Record(SQLModel):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(referred_table_name)s",
            "uq": "uq_%(table_name)s_%(column_0_name)s",
            "ix": "ix_%(table_name)s_%(column_0_name)s",
        }
    )


def _answers_a_trial() -> ForeignKeyConstraint:
    return ForeignKeyConstraint(
        ["participant", "trial"], ["trials.participant", "trials.trial"], ondelete="CASCADE"
    )


class DesignRecord(Record, table=True):
    """A `[design]` table as it was when somebody took the task under it."""

    __tablename__ = "designs"

    id: str = Field(primary_key=True)
    settings: dict[str, Any] = Field(sa_type=JSON)


class ConsentRecord(Record, table=True):
    __tablename__ = "consents"

    version: str = Field(primary_key=True)
    text: str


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
    questionnaire: dict[str, str] | None = Field(default=None, sa_type=JSON)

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
    focus_lost: float | None = Field(default=None, sa_type=Double)
    excluded_elsewhere: str | None = None
    """The reason for exclusion that an imported file gave."""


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


class ResponseRecord(Record, table=True):
    """A participant's answer. Rows are only ever added, so the first answer stands."""

    __tablename__ = "responses"
    __table_args__ = (_answers_a_trial(),)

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


class EventRecord(Record, table=True):
    """A reload, or an error in a participant's browser."""

    __tablename__ = "events"

    id: int | None = Field(default=None, primary_key=True)
    participant: str = Field(foreign_key="participants.id", index=True)
    kind: str
    detail: str
    at: float = Field(sa_type=Double)


class StateRecord(Record, table=True):
    """A small value that every server must agree on, such as whether enrolment is paused."""

    __tablename__ = "state"

    name: str = Field(primary_key=True)
    value: Any = Field(sa_type=JSON)


class RunRecord(Record, table=True):
    """One model with one set of settings, under the name that tables and figures use."""

    __tablename__ = "runs"

    id: int | None = Field(default=None, primary_key=True)
    learner: str = Field(unique=True)
    fingerprint: str = Field(unique=True)
    identity: dict[str, Any] = Field(sa_type=JSON)
    """All that decides its answers: settings, seed, weights' hash or revision, prompt format."""
    description: str = ""
    """The learner's own sentences for a methods section."""
    created_at: float = Field(sa_type=Double)


class YokingRecord(Record, table=True):
    """A run's pass through one participant's trials, stored with all its answers or not at all."""

    __tablename__ = "yokings"

    run: int = Field(primary_key=True, foreign_key="runs.id")
    participant: str = Field(primary_key=True, foreign_key="participants.id")
    trials_hash: str
    versions: dict[str, str] = Field(sa_type=JSON)
    finished_at: float = Field(sa_type=Double)


class ModelAnswerRecord(Record, table=True):
    __tablename__ = "model_answers"
    __table_args__ = (_answers_a_trial(),)

    participant: str = Field(primary_key=True)
    trial: int = Field(primary_key=True)
    run: int = Field(primary_key=True, foreign_key="runs.id")
    response_x: float | None = Field(sa_type=Double)
    response_y: float | None = Field(sa_type=Double)
    """None where the answer could not be parsed."""
    correct: bool
    text: str | None = None
    probabilities: bytes | None = None
    """25 little-endian float32s in the order of `study.task.grid.CELLS`. They sum to at most 1."""


# Queries are written against these, which are quicker than the ORM and need no session.
designs: Table = Record.metadata.tables["designs"]
consents: Table = Record.metadata.tables["consents"]
participants: Table = Record.metadata.tables["participants"]
identities: Table = Record.metadata.tables["identities"]
trials: Table = Record.metadata.tables["trials"]
responses: Table = Record.metadata.tables["responses"]
events: Table = Record.metadata.tables["events"]
state: Table = Record.metadata.tables["state"]
runs: Table = Record.metadata.tables["runs"]
yokings: Table = Record.metadata.tables["yokings"]
model_answers: Table = Record.metadata.tables["model_answers"]
