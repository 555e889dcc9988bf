"""A learner's answers on freshly drawn schedules of a design, with no participants or database."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from random import Random
from typing import Any

import pandas as pd

from model_runner.checks import (
    check_before_running,
    check_identity,
    checked_answers,
    checked_details,
    prepare,
)
from model_runner.jobs import Local, Pool, Slurm
from model_runner.learner import Learner, Script, make_script
from model_runner.runs import Run
from model_runner.yoking import CLUSTER_JOB
from study.fingerprint import fingerprint
from study.progress import Progress, silent
from study.settings.design import Design
from study.storage.records import trial_rows
from study.storage.tables import Source
from study.task.grid import CELLS, is_correct
from study.task.schedule import Condition, Schedule

KEYS_TRIED = 100


@dataclass(frozen=True)
class DrawnParticipant:
    """The trials that a participant might be given."""

    id: str
    condition: Condition
    schedule: Schedule
    script: Script


def draw_participants(design: Design, seed: int = 0) -> Iterator[DrawnParticipant]:
    """From each condition in turn, without end. Asking for more changes none of the first."""
    for number in count(1):
        for condition in design.conditions:
            curriculum, rotation = condition
            name = f"drawn-{seed}-{curriculum}-{rotation}-{number}"
            schedule = design.schedule(curriculum, Random(name), rotation)
            script = make_script(schedule, rotation, design.stimuli, _key(name))
            yield DrawnParticipant(name, condition, schedule, script)


def _key(name: str, attempt: int = 0) -> str:
    """A learner reads this, so it must neither name the condition nor seed the schedule."""
    return fingerprint(["script", name, attempt])


def _balanced(learner: Learner, people: Iterable[DrawnParticipant]) -> Iterator[DrawnParticipant]:
    """Change the scripts' keys, so that each condition meets each network about equally often."""
    met: Counter[tuple[Condition, str]] = Counter()
    for person in people:
        if checked_details(learner, person.script):
            scripts = [replace(person.script, key=_key(person.id, n)) for n in range(KEYS_TRIED)]
            kinds = {(person.condition, str(checked_details(learner, s))): s for s in scripts}
            rarest = min(kinds, key=met.__getitem__)
            met[rarest] += 1
            person = replace(person, script=kinds[rarest])
        yield person


def simulate(
    learner: Learner,
    design: Design,
    per_condition: int,
    *,
    seed: int = 0,
    progress: Progress = silent,
    pool: Pool | None = None,
) -> pd.DataFrame:
    """A trial table of the learner's answers, with a column for each of its `details`.

    One seed gives every learner the same schedules. A learner that learns by chance makes one
    draw for each, as a person would.
    """
    total = per_condition * len(design.conditions)
    prepare(learner, progress)
    scripts = (person.script for person in draw_participants(design, seed))
    check_before_running(learner, islice(scripts, total))
    people = _balanced(learner, islice(draw_participants(design, seed), total))
    size = CLUSTER_JOB if isinstance(pool, Slurm) else learner.batch_size
    tables: dict[int, pd.DataFrame] = {}

    def keep(job: tuple[int, list[DrawnParticipant]], table: pd.DataFrame) -> None:
        tables[job[0]] = table
        progress(learner.label, min(len(tables) * size, total), total)

    progress(learner.label, 0, total)
    work = partial(_answer, learner, Run.of(learner).identity, design)
    jobs = enumerate(iter(lambda: list(islice(people, size)), []))
    (pool or Local(learner.workers)).run(work, jobs, keep)
    return pd.concat([tables[number] for number in sorted(tables)], ignore_index=True)


def _answer(
    learner: Learner,
    identity: dict[str, Any],
    design: Design,
    job: tuple[int, list[DrawnParticipant]],
) -> pd.DataFrame:
    check_identity(learner, identity)
    _, people = job
    scripts = [person.script for person in people]
    given = checked_answers(learner.with_values(draws=1), scripts)
    rows = []
    for person, answers in zip(people, given, strict=True):
        (curriculum, rotation), schedule = person.condition, person.schedule
        constant = checked_details(learner, person.script) | {
            "learner": learner.label,
            "participant": person.id,
            "source": Source.SIMULATED.value,
            "curriculum": curriculum,
            "rotation": rotation.value,
            "finished": True,
            "hit_radius": design.hit_radius,
            "arena_radius": design.arena_radius,
            "colour_sets_x": schedule.mapping.colour_sets_x,
        }
        asked = trial_rows(schedule, rotation, design.stimuli)
        for trial, row, answer in zip(schedule, asked, answers, strict=True):
            point = rotation.point(answer.numbers) if answer.numbers else None
            chances = answer.probabilities
            scored = {
                "response_x": point.x if point else math.nan,
                "response_y": point.y if point else math.nan,
                "correct": is_correct(point, rotation.location(trial.cell), design.hit_radius),
                "p_target": chances[CELLS.index(trial.cell)] if chances else math.nan,
                "p_invalid": max(0, 1 - sum(chances)) if chances else math.nan,
            }
            rows.append(constant | row | scored)
    return pd.DataFrame(rows)
