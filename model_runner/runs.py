"""Yoked runs in the database: who is still to be done, and storing a model's answers."""

import json
import struct
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Self

from sqlalchemy import Connection, Engine, Select, delete, exists, insert, select, update

from model_runner.learner import Answer, Learner, Script, full_identity, make_script, versions
from model_runner.user_code import reporting_errors
from study.fingerprint import fingerprint
from study.settings.screening import Exclusions
from study.storage.database import snapshot, transaction
from study.storage.plans import planned_values
from study.storage.records import StoredSchedule, load_schedule
from study.storage.sample import usable
from study.storage.tables import Source, Status, model_answers, participants, runs, yokings
from study.task.grid import CELLS, is_correct
from study.task.schedule import Trial


@dataclass(frozen=True)
class Run:
    """One model with one identity. It gets its row, and so its label, with its first answers."""

    name: str
    identity: dict[str, Any]
    description: str = ""
    fitted: bool = False
    settings: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, learner: Learner) -> Self:
        with reporting_errors(type(learner)):
            json.dumps(identity := full_identity(learner), sort_keys=True, allow_nan=False)
            values = ", ".join(f"{k} = {v:g}" for k, v in learner.parameter_values().items())
            about = learner.description + (f" Its parameters were {values}." if values else "")
            return cls(learner.label, identity, about.strip(), settings=_settings_used(learner))

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.name, self.identity])


def _settings_used(learner: Learner) -> dict[str, Any]:
    """What a plan says of this learner, with the values that it has in this run."""
    options = learner.options
    values = planned_values(options.settings, options.folder)
    named, _ = options.settings.lineage(learner.label)
    tables = f"{learner.section}.", *(f"learners.{name}." for name in named)
    used = {key: value for key, value in values.items() if key.startswith(tables)}
    return used | learner.overrides()


@dataclass(frozen=True)
class Yoking:
    """What a run stores for one participant."""

    participant: str
    answers: list[Answer]
    details: dict[str, Any]
    parameters: dict[str, float] | None = None


def finishers(engine: Engine, source: Source, missing_from: Run | None = None) -> list[str]:
    """Everyone who finished, flagged or not: exclusion rules may change after the run."""
    query = _not_yoked(missing_from) if missing_from else _finishers()
    with snapshot(engine) as db:
        return list(db.scalars(query.where(participants.c.source == source)))


def spread_over_conditions(engine: Engine, source: Source, rules: Exclusions) -> list[str]:
    """The finishers, taken from each condition in turn, with the excluded ones last."""
    person = participants.c
    query = _finishers().add_columns(~usable(rules), person.rotation, person.curriculum)
    taken: Counter[tuple[Any, ...]] = Counter()
    turns = {}
    with snapshot(engine) as db:
        for participant, excluded, *condition in db.execute(query.where(person.source == source)):
            taken[group := (excluded, *condition)] += 1
            turns[participant] = excluded, taken[group], condition
    return sorted(turns, key=turns.__getitem__)


def label(engine: Engine, run: Run) -> str | None:
    """The run's name in tables and figures, once it has one."""
    with snapshot(engine) as db:
        found: str | None = db.scalar(select(runs.c.learner).filter_by(fingerprint=run.fingerprint))
    return found


def load_schedules(db: Connection, ids: Sequence[str]) -> list[StoredSchedule]:
    """The participants' schedules, leaving out anyone who has withdrawn in the meantime."""
    present = db.scalars(_finishers().where(participants.c.id.in_(ids))).all()
    return [load_schedule(db, participant) for participant in present]


def load_scripts(engine: Engine, ids: Sequence[str]) -> list[Script]:
    with snapshot(engine) as db:
        return list(map(script_of, load_schedules(db, ids)))


def store(engine: Engine, run: Run, yoking: Yoking) -> bool:
    """Score and save one participant's answers, and say whether they were added.

    Anyone who withdrew while the model was answering, or whom another process has done in the
    meantime, is passed over. The transaction is short, so that a live server never waits long.
    """
    wanted = _not_yoked(run).where(participants.c.id == yoking.participant)
    with transaction(engine, exclusive=True) as db:
        if db.scalar(wanted.with_for_update(of=participants)) is None:
            return False
        schedule = load_schedule(db, yoking.participant)
        key = {"run": _run_id(db, run), "participant": yoking.participant}
        record = {
            "trials_hash": _trials_hash(schedule),
            "versions": versions(),
            "details": yoking.details or None,
            "parameters": yoking.parameters,
            "finished_at": time.time(),
        }
        db.execute(update(runs).filter_by(id=key["run"]).values(settings=run.settings))
        db.execute(insert(yokings), key | record)
        pairs = zip(schedule.trials, yoking.answers, strict=True)
        db.execute(insert(model_answers), [key | _scored(schedule, *pair) for pair in pairs])
    return True


def discard(engine: Engine, run: Run, ids: Sequence[str]) -> None:
    """Delete a run's answers for these participants. A run left with none gives up its label."""
    for participant in ids:
        with transaction(engine, exclusive=True) as db:
            run_id = _run_id(db, run)
            for table in model_answers, yokings:
                db.execute(delete(table).filter_by(run=run_id, participant=participant))
            unused = ~exists().where(yokings.c.run == run_id)
            db.execute(delete(runs).where(runs.c.id == run_id, unused))


def script_of(schedule: StoredSchedule) -> Script:
    return make_script(schedule.trials, schedule.rotation, schedule.stimuli, schedule.participant)


def _trials_hash(schedule: StoredSchedule) -> str:
    """A hash of what the model was given: each cue's words, and any feedback, in order."""
    steps = script_of(schedule).steps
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
        about = {"identity": run.identity, "description": run.description, "fitted": run.fitted}
        db.execute(insert(runs), row | about)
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
