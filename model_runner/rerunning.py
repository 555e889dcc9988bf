"""Running a stored run's model again, to see whether it gives the stored answers."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sqlalchemy import select

from model_runner import fitting, runs, yoking
from model_runner.engine import Jobs, Runner
from model_runner.identity import versions
from model_runner.jobs import Local
from model_runner.learner import Learner, Options
from model_runner.registry import load_learner
from study.folder import Study
from study.model_files import name_of_run, rerun_kind
from study.progress import Progress
from study.settings import Settings
from study.settings.reading import checked_settings
from study.storage.database import snapshot
from study.storage.tables import model_answers, yokings
from study.task.likelihood import Array

TOLERANCE = 1e-3
"""How far a probability may move, and a fitted value as a share of itself."""

NEURAL_SHARE = 0.1
"""The share of a network's or language model's answers that may move further. Learning amplifies
a processor's rounding, and a near tie can then fall the other way."""


@dataclass
class Rerun:
    allowed_share: float
    participants: int = 0
    answers: int = 0
    moved: int = 0
    """Answers whose choice, probabilities or fitted values are beyond the tolerance."""
    first: str = ""
    """Where the first of those lies."""
    other_software: Sequence[str] = ()
    """What it was first run with, where that is not the version in use, such as "torch 2.9"."""

    @property
    def matches(self) -> bool:
        return self.moved <= self.allowed_share * self.answers


def rerun(study: Study, run: Any, progress: Progress, compare_choices: bool = True) -> Rerun:
    """`run` is a row of `runs`. Nothing is stored."""
    learner = _learner(study, run)
    found = Rerun(NEURAL_SHARE if learner.section else 0)
    with snapshot(study.engine) as db:
        yoked = db.execute(select(yokings).filter_by(run=run.id).order_by("participant")).all()
    fits = {row.participant: row.parameters for row in yoked}
    then = {pair for row in yoked for pair in row.versions.items()} - versions().items()
    found.other_software = sorted(f"{name} {number}" for name, number in then)

    def compare(person: runs.Participant, now: runs.Yoking) -> None:
        who = person.script.key
        with snapshot(study.engine) as db:
            stored = select(model_answers).filter_by(run=run.id, participant=who).order_by("trial")
            before, after = db.execute(stored).mappings().all(), runs.rows(db, person.script, now)
        if run.fitted and len(before) < len(after):  # it was fitted before a later session
            return
        moved_value = _moved_value(fits[who] or {}, now.parameters or {})
        found.participants += 1
        found.answers += len(before)
        for old, new in zip(before, after, strict=False):
            if place := moved_value or _moved_answer(old, new, compare_choices):
                found.moved += 1
                found.first = found.first or f"for participant {who!r}, {place}"

    if run.fitted:
        work, jobs = fitting.fit_each, Jobs(fitting.default_pool([learner]), progress)
    else:
        work, jobs = yoking.answer_each, Jobs(Local(learner.workers), progress, learner.batch_size)
    people = runs.load(study.engine, list(fits), run.fitted)
    jobs.run(run.learner, partial(work, Runner(learner, progress)), people, len(fits), compare)
    return found


def _learner(study: Study, run: Any) -> Learner:
    """The model with the settings that it had then, which the study file may have left since."""
    used, name = dict(run.settings or {}), name_of_run(run.learner, run.identity)
    values = study.settings.model_dump(mode="json")
    for table in (key.removesuffix(".kind") for key in used if key.endswith(".kind")):
        own = {k.removeprefix(f"{table}."): v for k, v in used.items() if k.startswith(f"{table}.")}
        own.pop("source", None)
        values["learners"][table.removeprefix("learners.")] = _with_keys({}, own)
    _with_keys(values, {k: v for k, v in used.items() if k.startswith(("network.", "language."))})

    kind = str(rerun_kind(run.learner, run.identity, study.folder))
    if kind.startswith("hf:"):
        kind = f"{kind.partition('@')[0]}@{run.identity['revision']}"
    named = checked_settings(values, Settings, run.learner).lineage(name)[0]
    if named:
        values["learners"][list(named)[-1]]["kind"] = kind
    elif re.fullmatch(r"\w+", name) and kind != name:  # a class keeps its name, which seeds a fit
        values["learners"][name] = {"kind": kind}
    else:
        name = kind
    settings = checked_settings(values, Settings, run.learner)
    options = Options(settings, used.get("--seed"), "auto", None, study.folder)
    return load_learner(name, options)


def _with_keys(values: dict[str, Any], flat: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in flat.items():
        *tables, last = key.split(".")
        inner = values
        for table in tables:
            inner = inner.setdefault(table, {})
        inner[last] = value
    return values


def _moved_answer(old: Mapping[Any, Any], new: Mapping[Any, Any], compare_choices: bool) -> str:
    if (gap := np.abs(_probabilities(old) - _probabilities(new)).max()) > TOLERANCE:
        return f"a probability on trial {old['trial']} moved by {gap:.2g}"
    is_other = compare_choices and not _same_choice(old, new)
    return f"the answer to trial {old['trial']} is another" if is_other else ""


def _probabilities(row: Mapping[Any, Any]) -> Array:
    return np.frombuffer(row["probabilities"] or bytes(4), "<f4")


def _same_choice(old: Mapping[Any, Any], new: Mapping[Any, Any]) -> bool:
    points = np.array([[row["response_x"], row["response_y"]] for row in (old, new)], float)
    return old["correct"] == new["correct"] and np.allclose(points[0], points[1], equal_nan=True)


def _moved_value(before: Mapping[str, float], now: Mapping[str, float]) -> str:
    if before.keys() != now.keys():
        return f"the parameters were {list(before)} and are {list(now)}"
    for name, was in before.items():
        value = now[name]
        if not math.isclose(was, value, rel_tol=TOLERANCE, abs_tol=1e-12):
            return f"the parameter {name!r} was {was:g} and is {value:g}"
    return ""
