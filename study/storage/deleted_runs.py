"""Erasing a model's run, and the note of it that every later report shows."""

import time
from dataclasses import asdict, dataclass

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


def describe_run(db: Connection, label: str) -> DeletedRun:
    """The note that deleting this run now would leave."""
    known = {run.learner: run for run in db.execute(select(runs).order_by(runs.c.id))}
    if label not in known:
        raise UserError(
            f"No run is labelled {label!r}. This study has: {', '.join(known) or 'none'}."
        )
    yoked = (
        select(func.count())
        .join_from(yokings, participants)
        .where(yokings.c.run == known[label].id)
    )
    people, simulated = (
        db.execute(yoked.where(participants.c.source == source)).scalar_one()
        for source in (Source.HUMAN, Source.SIMULATED)
    )
    return DeletedRun(label, known[label].fingerprint, people, simulated, time.time())


def delete_run(engine: Engine, label: str) -> DeletedRun:
    """Erase the run's answers and fits. Its label becomes free, and no other run is renamed."""
    with transaction(engine, exclusive=True) as db:
        notes = [*deleted_runs(db), describe_run(db, label)]
        run = db.scalar(select(runs.c.id).filter_by(learner=label))
        for table in model_answers, yokings:
            db.execute(delete(table).filter_by(run=run))
        db.execute(delete(runs).filter_by(id=run))
        db.execute(delete(state).filter_by(name=_KEY))
        db.execute(insert(state).values(name=_KEY, value=list(map(asdict, notes))))
    return notes[-1]


def deleted_runs(db: Connection) -> list[DeletedRun]:
    notes = db.scalar(select(state.c.value).filter_by(name=_KEY))
    return [DeletedRun(**note) for note in notes or []]
