"""What was predicted and planned, before the data."""

from typing import Any

from sqlalchemy import JSON, Double, Table
from sqlmodel import Field

from study.storage.tables.base import Record


class PredictionRecord(Record, table=True):
    """What a model expects of the hypotheses. A later `predict` replaces it."""

    __tablename__ = "predictions"

    learner: str = Field(primary_key=True)
    settings: str
    """A hash of the settings that it was made under."""
    description: str
    effects: list[dict[str, Any]] = Field(sa_type=JSON)
    created_at: float = Field(sa_type=Double)
    spread: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """How much people were taken to vary, for power. None for a prediction from 0.2.0."""
    sweep: list[dict[str, Any]] | None = Field(default=None, sa_type=JSON)
    """Its effects at each point of its parameters' ranges, if it was swept."""


class PlanRecord(Record, table=True):
    """One version of the preregistration. Rows are only ever added."""

    __tablename__ = "plans"

    version: int = Field(primary_key=True, sa_column_kwargs={"autoincrement": False})
    hash: str
    registered_at: float = Field(sa_type=Double)
    people: int
    """How many real participants had begun the task by then."""
    settings: dict[str, Any] = Field(sa_type=JSON)
    """Each planned setting's value, under its key in the study file."""
    predictions: list[dict[str, Any]] = Field(sa_type=JSON)
    document: str


predictions: Table = Record.metadata.tables["predictions"]
plans: Table = Record.metadata.tables["plans"]
