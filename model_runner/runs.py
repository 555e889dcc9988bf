"""Runs in the database: who is still to be done, and storing a model's answers."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Any, Self

import numpy as np
from sqlalchemy import Connection, Engine, Select, delete, exists, func, insert, select, update

from model_runner.identity import CODE_KEYS, identity_of, versions
from model_runner.learner import Answer, Array, Learner, Script, make_script
from model_runner.user_code import reporting_errors
from study.errors import UserError
from study.fingerprint import fingerprint
from study.folder import Study
from study.storage.database import snapshot, transaction
from study.storage.plans import planned_values
from study.storage.records import StoredSchedule, load_schedule
from study.storage.sample import default_source, sessions_finished, usable
from study.storage.tables import (
    Source,
    Status,
    model_answers,
    participants,
    responses,
    runs,
    trials,
    yokings,
)
from study.task.folds import fold
from study.task.grid import Cell, Rotation, is_correct
from study.task.likelihood import nearest_location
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
            values = ", ".join(f"{k} = {v:g}" for k, v in learner.parameter_values().items())
            about = learner.description + (f" Its parameters were {values}." if values else "")
            return cls(
                learner.label, identity_of(learner), about.strip(), False, _settings_used(learner)
            )

    @property
    def fingerprint(self) -> str:
        return fingerprint([self.name, self.identity])

    def without(self, *keys: str) -> Self:
        return replace(self, identity={k: v for k, v in self.identity.items() if k not in keys})


def _settings_used(learner: Learner) -> dict[str, Any]:
    """What a plan says of this learner, with the values that it has in this run."""
    settings = learner.options.study_settings or learner.options.settings
    tables = f"{learner.section}.", *(f"learners.{n}." for n in settings.lineage(learner.label)[0])
    values = planned_values(settings, learner.options.folder)
    return {k: value for k, value in values.items() if k.startswith(tables)} | learner.overrides()


@dataclass(frozen=True)
class Participant:
    """One participant's data. Of this, only `script` is ever given to a learner."""

    script: Script
    folds: Array
    clicks: Array | None = None
    """For a fit: the index of the location nearest each trial's click, or `NO_CLICK`."""


@dataclass(frozen=True)
class Yoking:
    """What a run stores for one participant."""

    answers: list[Answer]
    details: dict[str, Any]
    parameters: dict[str, float] | None = None


@dataclass(frozen=True)
class Sample:
    """One source's finishers, flagged or not: exclusion rules may change after the run."""

    engine: Engine
    source: Source
    everyone: list[str]
    """Taken from each condition in turn, with the excluded ones last."""
    limit: int | None
    """A limit picks the same participants for every model, and however often it is run."""

    @classmethod
    def of(cls, study: Study, source: Source | None, limit: int | None) -> Self:
        person, excluded = participants.c, ~usable(study.settings.exclusions)
        query = _finishers().add_columns(excluded, person.rotation, person.curriculum)
        taken: Counter[tuple[Any, ...]] = Counter()
        turns = {}
        with snapshot(study.engine) as db:
            source = source or default_source(db)
            for participant, is_out, *condition in db.execute(query.filter_by(source=source)):
                taken[group := (is_out, *condition)] += 1
                turns[participant] = is_out, taken[group], condition
        if not turns:
            raise UserError(
                "No person has finished this study yet, so there are no trials to give a model."
                " Wait for one, or pass --simulated to use simulated participants."
                if source is Source.HUMAN
                else "No simulated participant has finished this study, so there are no trials to"
                " give a model. Collect data with `curriculab serve`, or try `curriculab rehearse`."
            )
        return cls(study.engine, source, sorted(turns, key=turns.__getitem__), limit)

    def missing_from(self, run: Run) -> list[str]:
        """Those within the limit whose answers the run lacks."""
        wanted = set(self.everyone[: self.limit])
        with snapshot(self.engine) as db:
            return [who for who in db.scalars(_unfinished(run)) if who in wanted]

    def done_by(self, run: Run) -> int:
        return len(self.everyone) - len(replace(self, limit=None).missing_from(run))

    def stored(self, run: Run) -> Run:
        """`run`, or the same run as release 0.2.0 identified it, if that one lacks nobody."""
        older = run.without("class", "code")
        return run if label(self.engine, run) or self.missing_from(older) else older


def label(engine: Engine, run: Run) -> str | None:
    """The run's name in tables and figures, once it has one."""
    with snapshot(engine) as db:
        found: str | None = db.scalar(select(runs.c.learner).filter_by(fingerprint=run.fingerprint))
    return found


def with_other_code(engine: Engine, run: Run) -> list[Run]:
    """For a new run: stored ones that differ only in code and in lacking some parameters."""
    if label(engine, run):
        return []
    with snapshot(engine) as db:
        stored = db.execute(select(runs).order_by(runs.c.id.desc())).all()
    may_differ, values = (*CODE_KEYS, "parameters"), run.identity.get("parameters", {})
    found = []
    for row in stored:
        earlier = replace(run, identity=row.identity)
        same_name = earlier.fingerprint == row.fingerprint
        same_settings = same_name and earlier.without(*may_differ) == run.without(*may_differ)
        if same_settings and row.identity.get("parameters", {}).items() <= values.items():
            found.append(earlier)
    return found


def carry_on(engine: Engine, earlier: Run, run: Run) -> None:
    """Give an earlier run today's identity, once today's code has repeated all its answers."""
    with transaction(engine, exclusive=True) as db:
        if _run_id(db, run) is None:
            db.execute(update(runs).filter_by(fingerprint=earlier.fingerprint).values(_row(run)))


def yoked(engine: Engine, run: Run) -> list[str]:
    """The participants of a run, in the order in which they were added."""
    with snapshot(engine) as db:
        query = select(yokings.c.participant).filter_by(run=_run_id(db, run))
        return list(db.scalars(query.order_by(yokings.c.finished_at)))


def load(engine: Engine, ids: Sequence[str], with_clicks: bool = False) -> Iterator[Participant]:
    """One at a time, so that memory stays small, and without anyone who has since withdrawn."""
    for participant in ids:
        with snapshot(engine) as db:
            done = db.scalar(select(sessions_finished()).where(participants.c.id == participant))
            if not done:
                continue
            schedule = load_schedule(db, participant, sessions=done)
            clicks = _clicks(db, schedule) if with_clicks else None
        script = make_script(schedule.trials, schedule.rotation, schedule.stimuli, participant)
        yield Participant(script, folds_of(schedule.trials), clicks)


def load_scripts(engine: Engine, ids: Sequence[str]) -> list[Script]:
    return [person.script for person in load(engine, ids)]


def folds_of(schedule: Sequence[Trial]) -> Array:
    return np.array([fold(trial.trial, trial.round) for trial in schedule])


def _clicks(db: Connection, schedule: StoredSchedule) -> Array:
    query = select(*responses.c["trial", "response_x", "response_y"])
    given = {
        n: click for n, *click in db.execute(query.filter_by(participant=schedule.participant))
    }
    points = [given.get(trial.trial, (None, None)) for trial in schedule.trials]
    return nearest_location(np.array(points, float), schedule.rotation)


def store(engine: Engine, run: Run, script: Script, yoking: Yoking) -> bool:
    """Score and save one participant's answers, in place of any to fewer trials.

    It returns False for anyone who has withdrawn meanwhile, or whom another process has done.
    """
    wanted = _unfinished(run).where(participants.c.id == script.key)
    given = [[*script.stimuli.words(step.cue), step.feedback] for step in script.steps]
    record = {"trials_hash": fingerprint(given), "versions": versions(), "finished_at": time.time()}
    record |= {"details": yoking.details or None, "parameters": yoking.parameters}
    with transaction(engine, exclusive=True) as db:
        if db.scalar(wanted.with_for_update(of=participants)) is None:
            return False
        key = {"run": _run_id(db, run) or _add(db, run), "participant": script.key}
        for table in model_answers, yokings:
            db.execute(delete(table).filter_by(**key))
        db.execute(update(runs).filter_by(id=key["run"]).values(settings=run.settings))
        db.execute(insert(yokings), key | record)
        db.execute(insert(model_answers), [key | row for row in rows(db, script, yoking)])
    return True


def is_stored(engine: Engine, run: Run, script: Script, yoking: Yoking) -> bool:
    """Whether these are the answers that the run holds, apart from rounding."""
    with snapshot(engine) as db:
        key = {"run": _run_id(db, run), "participant": script.key}
        if (kept := db.execute(select(yokings).filter_by(**key)).first()) is None:
            return True  # they have withdrawn meanwhile
        query = select(model_answers).filter_by(**key).order_by(model_answers.c.trial)
        pairs = list(zip(db.execute(query).mappings(), rows(db, script, yoking), strict=False))
    exact = ("response_x", "response_y", "text")
    before, now = (
        np.frombuffer(b"".join(row["probabilities"] or b"" for row in side), "<f4")
        for side in zip(*pairs, strict=True)
    )
    return (
        (kept.parameters, kept.details or {}) == (yoking.parameters, yoking.details)
        and all(old[column] == new[column] for old, new in pairs for column in exact)
        and before.shape == now.shape
        and np.allclose(before, now, rtol=1e-4, atol=1e-7)
    )


def scored(answer: Answer, cell: Cell, rotation: Rotation, hit_radius: float) -> dict[str, Any]:
    point = rotation.point(answer.numbers) if answer.numbers else None
    x, y = point or (None, None)
    correct = is_correct(point, rotation.location(cell), hit_radius)
    return {"response_x": x, "response_y": y, "correct": correct}


def rows(db: Connection, script: Script, yoking: Yoking) -> list[dict[str, Any]]:
    person = db.execute(select(participants).filter_by(id=script.key)).one()
    rotation, hit_radius = Rotation(person.rotation), person.hit_radius
    query = select(*trials.c["trial", "cell_x", "cell_y"]).filter_by(participant=script.key)
    asked = db.execute(query.order_by(trials.c.trial)).all()[: len(script.steps)]
    return [
        scored(answer, Cell(x, y), rotation, hit_radius)
        | {"trial": trial, "text": answer.text}
        | {"probabilities": np.array(answer.probabilities or (), "<f4").tobytes() or None}
        for (trial, x, y), answer in zip(asked, yoking.answers, strict=True)
    ]


def _finishers() -> Select[str]:
    finished = select(participants.c.id).where(participants.c.status == Status.FINISHED)
    return finished.order_by(participants.c.enrolled_at, participants.c.id)


def _unfinished(run: Run) -> Select[str]:
    """The finishers whose last finished session has no answers in this run."""
    answer, person = model_answers.c, participants.c
    this_run = select(runs.c.id).filter_by(fingerprint=run.fingerprint).scalar_subquery()
    last = select(func.max(trials.c.trial)).filter_by(participant=person.id).correlate(participants)
    last = last.where(trials.c.session <= sessions_finished())
    answered = answer.participant == person.id, answer.trial == last.scalar_subquery()
    return _finishers().where(~exists().where(answer.run == this_run, *answered))


def _run_id(db: Connection, run: Run) -> int | None:
    found: int | None = db.scalar(select(runs.c.id).filter_by(fingerprint=run.fingerprint))
    return found


def _add(db: Connection, run: Run) -> int:
    """Add the run's row. A name that other settings have taken gets `#2`."""
    taken = set(db.scalars(select(runs.c.learner)))
    labels = (f"{run.name}#{number}" if number > 1 else run.name for number in count(1))
    new = {"learner": next(name for name in labels if name not in taken), "created_at": time.time()}
    return int(db.execute(insert(runs).returning(runs.c.id), _row(run) | new).scalar_one())


def _row(run: Run) -> dict[str, Any]:
    about = {"identity": run.identity, "description": run.description, "fitted": run.fitted}
    return about | {"fingerprint": run.fingerprint}
