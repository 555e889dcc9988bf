"""Places in the conditions, and giving a participant one of them with its schedule.

A place is held by a usable finisher, or by somebody who is still there. It reopens when they
close the page, fall silent, withdraw, or finish and are excluded. Whoever comes back may finish
all the same, and then counts, even if that takes their condition past its target.
"""

from collections import Counter
from random import Random
from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select

from server.participants.people import change_person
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
    held, target = _places_held(db, settings, Source.HUMAN), settings.recruitment.per_condition
    free = sum(max(0, target - held[condition]) for condition in settings.design.conditions)
    return free <= held[None, None]


def emptiest_condition(
    db: Connection, settings: Settings, source: Source, rng: Random
) -> Condition:
    """Break ties at random. Call this and `assign` in one exclusive transaction."""
    held, conditions = _places_held(db, settings, source), settings.design.conditions
    return min(rng.sample(conditions, len(conditions)), key=lambda condition: held[condition])


def assign(
    db: Connection, settings: Settings, participant: str, condition: Condition, rng: Random
) -> None:
    design = settings.design
    schedule = design.schedule(condition.curriculum, rng)
    rows = trial_rows(schedule, condition.rotation, design.stimuli)
    db.execute(insert(trials), [row | {"participant": participant} for row in rows])
    change_person(
        db,
        participant,
        status=Status.ACTIVE,
        schedule=rng.randbytes(8).hex(),
        trial_count=len(rows),
        **condition._asdict(),
        **design.model_dump(include={"colours", "animals", "hit_radius", "arena_radius"}),
        **mapping_columns(schedule.mapping),
    )


def _places_held(db: Connection, settings: Settings, source: Source) -> Counter[tuple[Any, Any]]:
    """Count them by condition. People, previews and rehearsals are counted separately."""
    person = participants.c
    counts = db.execute(
        select(person.curriculum, person.rotation, func.count())
        .where(person.source == source, person.design.is_not(None))
        .where(usable(settings.exclusions) | present(settings))
        .group_by(person.curriculum, person.rotation)
    )
    return Counter({(curriculum, rotation): count for curriculum, rotation, count in counts})
