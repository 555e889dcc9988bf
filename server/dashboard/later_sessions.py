"""Who is waiting, due, late and done, in a study with several sessions."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, case, func, select

from server.participants.assignment import heard_from
from server.participants.people import Person
from server.participants.sessions import Attendance, LaterSession, attendance
from study.settings import Settings
from study.storage.tables import Source, later_sessions, participants

TAKING_PART, LEFT = "taking part", "left"
STATES = (Attendance.WAITING, Attendance.DUE, TAKING_PART, LEFT, Attendance.LATE, Attendance.DONE)

_later = later_sessions.c


def state(settings: Settings) -> ColumnElement[Any]:
    """One of `STATES`, or NULL, for a row of `later_sessions` joined with its participant's."""
    attends = attendance()
    begun = case((heard_from(settings), TAKING_PART), else_=LEFT)
    return case((attends == Attendance.BEGUN, begun), else_=attends)


def filters(settings: Settings) -> dict[str, ColumnElement[bool]]:
    """Tests on a row of `participants`, under names such as "2: due"."""
    own = select(_later.session).where(_later.participant == participants.c.id)
    return {
        f"{session}: {name}": own.where(_later.session == session, state(settings) == name).exists()
        for session in settings.design.sessions[1:]
        for name in STATES
    }


def count_states(db: Connection, settings: Settings, source: Source) -> dict[int, dict[str, int]]:
    """By session. Somebody counts in one as soon as they have finished the one before it."""
    rows = (
        select(_later.session, state(settings).label("state"))
        .join(participants)
        .where(participants.c.source == source, participants.c.design.is_not(None))
        .subquery()
    )
    counts = db.execute(select(rows, func.count()).group_by(*rows.c))
    found = Counter({(session, name): count for session, name, count in counts})
    return {n: {name: found[n, name] for name in STATES} for n in settings.design.sessions[1:]}


def history(db: Connection, settings: Settings, participant: str) -> Sequence[LaterSession]:
    """List somebody's later sessions, each with its `state`."""
    own = select(later_sessions, state(settings).label("state")).join(participants)
    return db.execute(own.where(_later.participant == participant).order_by(_later.session)).all()


def ids_by_recruiter(people: Sequence[Person]) -> dict[str, list[str]]:
    """Their recruiters' ids, or ours for those who came by a plain link."""
    ids = defaultdict[str, list[str]](list)
    for person in people:
        plain = person.recruiter == "plain"
        ids[person.recruiter].append(person.participant if plain else person.recruiter_id)
    return ids
