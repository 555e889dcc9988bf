"""Models' runs, and their answers."""

import re
from typing import Any

from sqlalchemy import JSON, Double, Table
from sqlmodel import Field

from study.storage.tables.base import Record, answers_a_trial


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
    fitted: bool = False
    """Whether its answers are a fit's held-out predictions, with their lapse already mixed in."""
    created_at: float = Field(sa_type=Double)
    settings: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """The values that it was run with, under a plan's keys. None for a run from 0.1.0."""


def is_fit(label: str) -> bool:
    """Whether a label is a fit's. Only a language model's own name can end as a fit's does."""
    return bool(re.fullmatch(r"(?!hf:|openai:).*-fitted(#\d+)?", label))


class YokingRecord(Record, table=True):
    """A run's pass through one participant's trials, stored with all its answers or not at all."""

    __tablename__ = "yokings"

    run: int = Field(primary_key=True, foreign_key="runs.id")
    participant: str = Field(primary_key=True, foreign_key="participants.id")
    trials_hash: str
    versions: dict[str, str] = Field(sa_type=JSON)
    finished_at: float = Field(sa_type=Double)
    details: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """What the learner recorded for this participant, such as which network answered."""
    parameters: dict[str, float] | None = Field(default=None, sa_type=JSON)
    """In a fitted run, the free parameters and the lapse that best fit all this person's clicks."""


class ModelAnswerRecord(Record, table=True):
    __tablename__ = "model_answers"
    __table_args__ = (answers_a_trial(),)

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


runs: Table = Record.metadata.tables["runs"]
yokings: Table = Record.metadata.tables["yokings"]
model_answers: Table = Record.metadata.tables["model_answers"]
