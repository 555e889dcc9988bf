"""Yoked runs in the database: who is still to be done, and storing a model's answers."""

import struct
import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from sqlalchemy import Connection, Engine, Select, exists, insert, select

from model_runner.learner import Answer, Script, make_script, versions
from study.fingerprint import fingerprint
from study.storage.database import snapshot, transaction
from study.storage.records import StoredSchedule, load_schedule
from study.storage.tables import Source, Status, model_answers, participants, runs, yokings
from study.task.grid import CELLS, is_correct
from study.task.schedule import Trial


@dataclass(frozen=True)
class Run:
    """One model with one identity. It gets its row, and so its label, with its first answers."""

    name: str
    identity: dict[str, Any]
    description: str = ""

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.name, self.identity])


def finishers(engine: Engine, source: Source, missing_from: Run | None = None) -> list[str]:
    """Everyone who finished, flagged or not: exclusion rules may change after the run."""
    query = _not_yoked(missing_from) if missing_from else _finishers()
    with snapshot(engine) as db:
        return list(db.scalars(query.where(participants.c.source == source)))


def label(engine: Engine, run: Run) -> str | None:
    """The run's name in tables and figures, once it has one."""
    with snapshot(engine) as db:
        found: str | None = db.scalar(select(runs.c.learner).filter_by(fingerprint=run.fingerprint))
    return found


def load_scripts(engine: Engine, ids: Sequence[str]) -> list[Script]:
    """The participants' scripts, leaving out anyone who has withdrawn in the meantime."""
    with snapshot(engine) as db:
        present = db.scalars(_finishers().where(participants.c.id.in_(ids))).all()
        return [_script(load_schedule(db, participant)) for participant in present]


def store(engine: Engine, run: Run, answers: dict[str, list[Answer]]) -> int:
    """Score and save participants' answers, and say how many participants were added.

    Anyone who withdrew while the model was answering, or whom another process has done in the
    meantime, is passed over. Each has a short transaction, so that a live server never waits long.
    """
    added = 0
    for participant, given in answers.items():
        wanted = _not_yoked(run).where(participants.c.id == participant)
        with transaction(engine, exclusive=True) as db:
            if db.scalar(wanted.with_for_update(of=participants)) is None:
                continue
            schedule = load_schedule(db, participant)
            key = {"run": _run_id(db, run), "participant": participant}
            yoking = {"trials_hash": _trials_hash(schedule), "finished_at": time.time()}
            db.execute(insert(yokings), key | yoking | {"versions": versions()})
            pairs = zip(schedule.trials, given, strict=True)
            db.execute(insert(model_answers), [key | _scored(schedule, *pair) for pair in pairs])
        added += 1
    return added


def _script(schedule: StoredSchedule) -> Script:
    return make_script(schedule.trials, schedule.rotation, schedule.stimuli, schedule.participant)


def _trials_hash(schedule: StoredSchedule) -> str:
    """A hash of what the model was given: each cue's words, and any feedback, in order."""
    steps = _script(schedule).steps
    return fingerprint([[*schedule.stimuli.words(step.cue), step.feedback] for step in steps])


def _finishers() -> Select[str]:
    finished = select(participants.c.id).where(participants.c.status == Status.FINISHED)
    return finished.order_by(participants.c.enrolled_at, participants.c.id)


def _not_yoked(run: Run) -> Select[str]:
    this_run = select(runs.c.id).where(runs.c.fingerprint == run.fingerprint).scalar_subquery()
    done = exists().where(yokings.c.run == this_run, yokings.c.participant == participants.c.id)
    return _finishers().where(~done)


def _run_id(db: Connection, run: Run) -> int:
    """The run's row, added if need be. A name that other settings have taken gets `#2`."""
    find = select(runs.c.id).where(runs.c.fingerprint == run.fingerprint)
    if db.scalar(find) is None:
        taken = set(db.scalars(select(runs.c.learner)))
        labels = (f"{run.name}#{number}" if number > 1 else run.name for number in count(1))
        free = next(label for label in labels if label not in taken)
        row = {"learner": free, "fingerprint": run.fingerprint, "created_at": time.time()}
        db.execute(insert(runs).values(identity=run.identity, description=run.description, **row))
    return int(db.execute(find).scalar_one())


def _scored(schedule: StoredSchedule, trial: Trial, answer: Answer) -> dict[str, Any]:
    point = schedule.rotation.point(answer.numbers) if answer.numbers else None
    chances = answer.probabilities
    return {
        "trial": trial.trial,
        "response_x": point.x if point else None,
        "response_y": point.y if point else None,
        "correct": is_correct(point, schedule.rotation.location(trial.cell), schedule.hit_radius),
        "text": answer.text,
        "probabilities": struct.pack(f"<{len(CELLS)}f", *chances) if chances else None,
    }
