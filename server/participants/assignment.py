"""Places in the conditions, and giving a participant one of them with its schedule.

A place is held by a usable finisher, or by somebody who is still there. It reopens when they
close the page, fall silent, withdraw, or finish and are excluded. Whoever comes back may finish
all the same, and then counts, even if that takes their condition past its target.
"""

from random import Random
from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select, update

from study.settings import Settings
from study.storage.records import mapping_columns, trial_rows
from study.storage.sample import usable
from study.storage.tables import Source, Status, participants, trials
from study.task.schedule import Condition


def present(settings: Settings) -> ColumnElement[bool]:
    """Whether a row of `participants` is somebody who is taking part right now."""
    lately = time() - 60 * settings.recruitment.abandoned_after_minutes
    person = participants.c
    under_way = person.status.in_([Status.CONSENTED, Status.ACTIVE])
    return under_way & ~person.page_closed & (person.last_seen_at > lately)


def is_full(db: Connection, settings: Settings) -> bool:
    """Whether every place is held, or promised to somebody who is reading the instructions."""
    held = _held(db, settings, Source.HUMAN)
    target = settings.recruitment.per_condition
    free = sum(max(0, target - held.get(condition, 0)) for condition in settings.design.conditions)
    return free <= held.get((None, None), 0)


def emptiest_condition(
    db: Connection, settings: Settings, source: Source, rng: Random
) -> Condition:
    """Call this and `assign` in one transaction that is `exclusive`. Ties are broken at random."""
    held, conditions = _held(db, settings, source), settings.design.conditions
    fewest = min(held.get(condition, 0) for condition in conditions)
    return rng.choice([c for c in conditions if held.get(c, 0) == fewest])


def assign(
    db: Connection, settings: Settings, participant: str, condition: Condition, rng: Random
) -> None:
    design = settings.design
    schedule = design.schedule(condition.curriculum, rng)
    rows = trial_rows(schedule, condition.rotation, design.stimuli)
    db.execute(insert(trials), [row | {"participant": participant} for row in rows])
    db.execute(
        update(participants)
        .where(participants.c.id == participant)
        .values(
            status=Status.ACTIVE,
            schedule=rng.randbytes(8).hex(),
            curriculum=condition.curriculum,
            rotation=condition.rotation,
            colours=design.colours,
            animals=design.animals,
            hit_radius=design.hit_radius,
            arena_radius=design.arena_radius,
            trial_count=len(rows),
            **mapping_columns(schedule.mapping),
        )
    )


def _held(db: Connection, settings: Settings, source: Source) -> dict[tuple[Any, Any], int]:
    """Places held in each condition. People, previews and rehearsals are counted apart."""
    person = participants.c
    counts = db.execute(
        select(person.curriculum, person.rotation, func.count())
        .where(person.source == source, person.design.is_not(None))
        .where(usable(settings.exclusions) | present(settings))
        .group_by(person.curriculum, person.rotation)
    )
    return {(curriculum, rotation): count for curriculum, rotation, count in counts}
