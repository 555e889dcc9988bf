"""Erasing a run by its label, and the note of that which every later report shows."""

import time
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, Engine, delete, func, insert, select

from study.errors import UserError
from study.storage.database import transaction
from study.storage.tables import Source, model_answers, participants, runs, state, yokings

_KEY = "deleted_runs"


@dataclass(frozen=True)
class DeletedRun:
    learner: str
    fingerprint: str
    people: int
    simulated: int
    deleted_at: float

    def __str__(self) -> str:
        return f"{self.learner} ({self.people} real and {self.simulated} simulated participants)"


def labelled_runs(db: Connection, required: Iterable[str] = ()) -> dict[str, Any]:
    """Each run's row by its label, oldest first."""
    known = {run.learner: run for run in db.execute(select(runs).order_by(runs.c.id))}
    if unknown := [label for label in required if label not in known]:
        others = ", ".join(known) or "none"
        raise UserError(f"No run is labelled {unknown[0]!r}. This study has: {others}.")
    return known


def describe_run(db: Connection, label: str) -> DeletedRun:
    """The note that deleting this run now would leave."""
    run = labelled_runs(db, [label])[label]
    yoked = select(func.count()).join_from(yokings, participants).where(yokings.c.run == run.id)
    people, simulated = (
        db.execute(yoked.where(participants.c.source == source)).scalar_one()
        for source in (Source.HUMAN, Source.SIMULATED)
    )
    return DeletedRun(label, run.fingerprint, people, simulated, time.time())


def delete_run(engine: Engine, label: str) -> DeletedRun:
    """Erase the run's answers and fits. Its label becomes free, and no other run is renamed."""
    with transaction(engine, exclusive=True) as db:
        notes = [*deleted_runs(db), describe_run(db, label)]
        run = db.scalar(select(runs.c.id).filter_by(learner=label))
        for table in model_answers, yokings:
            db.execute(delete(table).filter_by(run=run))
        db.execute(delete(runs).filter_by(id=run))
        note_deleted_runs(db, notes)
    return notes[-1]


def note_deleted_runs(db: Connection, notes: Iterable[DeletedRun]) -> None:
    db.execute(delete(state).filter_by(name=_KEY))
    db.execute(insert(state).values(name=_KEY, value=list(map(asdict, notes))))


def deleted_runs(db: Connection) -> list[DeletedRun]:
    notes = db.scalar(select(state.c.value).filter_by(name=_KEY))
    return [DeletedRun(**note) for note in notes or []]
