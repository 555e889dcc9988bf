"""Places in the conditions, and giving a participant one of them with its schedule.

A place is held by a usable finisher, or by somebody who is still there. It reopens when they
close the page, fall silent, withdraw, or finish and are excluded. Whoever comes back may finish
all the same, and then counts, even if that takes their condition past its target. One browser
holds one place at a time, however many ids it enrols under.
"""

from collections import Counter
from random import Random
from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, func, insert, select

from server.participants.links import PLAIN_LINKS
from server.participants.people import Person, change_person
from server.participants.sessions import hold_back
from study.settings import Settings
from study.storage.records import mapping_columns, trial_rows
from study.storage.sample import usable
from study.storage.tables import Source, Status, identities, participants, trials
from study.task.schedule import Condition

MOST_HELD_BY_RECRUITED = 50
"""Unfinished people from recruiters keep newcomers out of at most this many places.

Their ids could be made up, and a crowd of those must not close the study. A real crowd cannot
overfill it far, because a recruiter sends only as many people as the researcher has ordered.
"""

ByCondition = Counter[tuple[Any, Any]]
"""People by curriculum and rotation. Those who have no condition yet are under (None, None)."""


def present(settings: Settings) -> ColumnElement[bool]:
    """Whether a row of `participants` is somebody who is taking their first session right now."""
    return participants.c.status.in_([Status.CONSENTED, Status.ACTIVE]) & heard_from(settings)


def heard_from(settings: Settings) -> ColumnElement[bool]:
    """Whether a row of `participants` is somebody whose page is open, and has not fallen silent."""
    filler_s = max(stage.pause_s for stage in settings.design.all_stages)  # nothing is sent then
    lately = time() - 60 * settings.recruitment.abandoned_after_minutes - filler_s
    return ~participants.c.page_closed & (participants.c.last_seen_at > lately)


def places_wanted(db: Connection, settings: Settings) -> int:
    """Count the usable people still needed. One condition's surplus does not fill another."""
    return _shortfall(settings, _usable_by_condition(db, settings, Source.HUMAN))


def open_places(db: Connection, settings: Settings) -> int:
    """Count the places still wanted that nobody under way is holding."""
    held = _places_held(db, settings, Source.HUMAN)
    return max(0, _shortfall(settings, held) - held[None, None])


def is_full(db: Connection, settings: Settings) -> bool:
    """Whether every place is held, or promised to somebody who is reading the instructions."""
    if open_places(db, settings):
        return False
    holders = _under_way(db, settings, Source.HUMAN)
    recruited = sum(holder.recruiter not in PLAIN_LINKS for holder in holders)
    unproven = max(0, recruited - MOST_HELD_BY_RECRUITED)
    return places_wanted(db, settings) <= len(holders) - unproven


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
    schedule = design.schedule(condition.curriculum, rng, condition.rotation)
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
    hold_back(db, design, participant, schedule)


def _shortfall(settings: Settings, counts: ByCondition) -> int:
    target = settings.recruitment.per_condition
    return sum(max(0, target - counts[condition]) for condition in settings.design.conditions)


def _places_held(db: Connection, settings: Settings, source: Source) -> ByCondition:
    """People, previews and rehearsals are counted separately."""
    holders = Counter((p.curriculum, p.rotation) for p in _under_way(db, settings, source))
    return _usable_by_condition(db, settings, source) + holders


def _usable_by_condition(db: Connection, settings: Settings, source: Source) -> ByCondition:
    person = participants.c
    counts = db.execute(
        select(person.curriculum, person.rotation, func.count())
        .where(person.source == source, person.design.is_not(None), usable(settings.exclusions))
        .group_by(person.curriculum, person.rotation)
    )
    return Counter({(curriculum, rotation): count for curriculum, rotation, count in counts})


def _under_way(db: Connection, settings: Settings, source: Source) -> list[Person]:
    """List who holds a place without having finished: the newest run in each browser."""
    person = participants.c
    runs = db.execute(
        select(person.curriculum, person.rotation, *identities.c["recruiter", "browser_hash"])
        .join(identities)
        .where(person.source == source, person.design.is_not(None), present(settings))
        .order_by(person.enrolled_at)
    )
    return list({run.browser_hash: run for run in runs}.values())
