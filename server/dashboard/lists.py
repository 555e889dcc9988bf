"""The lists of participants and of their comments, a page at a time and newest first."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, func, select

from server.dashboard import later_sessions
from server.dashboard.standing import TROUBLES, Standing, participant_query, standing
from study.settings import Settings
from study.storage.tables import Source, Status, events, participants
from study.storage.trial_query import Query

PAGE_SIZE = 50

_person = participants.c


@dataclass(frozen=True)
class ListPage:
    rows: Sequence[Any]
    number: int
    last: int
    total: int
    """The rows on all pages together."""


def filter_choices(settings: Settings) -> dict[str, Sequence[str]]:
    design = settings.design
    sessions = list(later_sessions.filters(settings))
    return {
        "standing": list(Standing),
        **({"session": sessions} if sessions else {}),
        "curriculum": design.curricula,
        "rotation": design.rotations,
        "trouble": list(TROUBLES),
    }


def participant_list(
    db: Connection,
    settings: Settings,
    source: Source,
    filters: Mapping[str, str],
    error: str | None,
    number: int,
) -> ListPage:
    """List those who match `filters`, taken from `filter_choices`, and who met any `error`."""
    query = participant_query(settings).where(_person.source == source)
    columns = {"standing": standing(settings), **_person}
    tests = {"trouble": TROUBLES, "session": later_sessions.filters(settings)}
    for name, value in filters.items():
        query = query.where(tests[name][value] if name in tests else columns[name] == value)
    if error is not None:
        met_it = select(events.c.participant).filter_by(kind="error", detail=error)
        query = query.where(_person.id.in_(met_it))
    total = _count(db, query)
    number, last = _page_numbers(number, total)
    rows = db.execute(
        query.add_columns(*(test.label(name) for name, test in TROUBLES.items()))
        .order_by(_person.enrolled_at.desc(), _person.id)
        .limit(PAGE_SIZE)
        .offset((number - 1) * PAGE_SIZE)
    ).all()
    return ListPage(rows, number, last, total)


def comment_list(db: Connection, settings: Settings, source: Source, number: int) -> ListPage:
    """List each person who wrote any free text, with that text by question."""
    finishers = db.execute(
        select(*_person["id", "finished_at", "questionnaire"])
        .where(_person.source == source, _person.status == Status.FINISHED)
        .order_by(_person.finished_at.desc())
    )
    rows = [
        (person, comments)
        for person in finishers
        if (comments := settings.questionnaire.comments(person.questionnaire or {}))
    ]
    number, last = _page_numbers(number, len(rows))
    return ListPage(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, last, len(rows))


def count_troubles(db: Connection, settings: Settings, source: Source) -> dict[str, int]:
    everyone = participant_query(settings).where(_person.source == source)
    return {name: _count(db, everyone.where(test)) for name, test in TROUBLES.items()}


def _count(db: Connection, query: Query) -> int:
    return db.execute(select(func.count()).select_from(query.subquery())).scalar_one()


def _page_numbers(wanted: int, total: int) -> tuple[int, int]:
    """Find the nearest page that exists, and the last one."""
    last = max(1, math.ceil(total / PAGE_SIZE))
    return min(max(wanted, 1), last), last
