"""Finding a participant's row, changing it, and logging their events."""

from http import HTTPStatus
from time import time
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from server.refusal import Refusal
from study.errors import UserError
from study.storage.records import imported_id
from study.storage.tables import Status, events, identities, participants

MAX_EVENTS = 100
"""Of one kind for one participant. A browser stuck in a loop cannot fill the disk."""

Person = Row[*tuple[Any, ...]]
"""A row of `participants`."""


def load_person(db: Connection, participant: str, *, to_change: bool = False) -> Person:
    query = select(participants).where(participants.c.id == participant)
    person = db.execute(query.with_for_update() if to_change else query).first()
    if person is None:
        raise unknown_participant()
    return person


def unknown_participant() -> Refusal:
    return Refusal(HTTPStatus.NOT_FOUND, "refusals.no_record")


def change_person(db: Connection, participant: str, **values: Any) -> None:
    db.execute(update(participants).where(participants.c.id == participant).values(values))


def search(db: Connection, any_id: str) -> list[str]:
    """The participants with this anonymous, recruiter's or imported id, in any letter case."""
    wanted = any_id.strip().lower()
    if not wanted.isprintable():
        return []
    person, identity = participants.c, identities.c
    matches = (person.id == wanted) | (func.lower(identity.recruiter_id) == wanted)
    matches |= (identity.recruiter == "import") & (identity.recruiter_id == imported_id(wanted))
    return list(db.scalars(select(person.id).outerjoin(identities).where(matches)))


def find_one(db: Connection, any_id: str) -> str:
    found = search(db, any_id)
    if not found:
        raise UserError(f"No participant has the id {any_id!r}.")
    if len(found) > 1:
        raise UserError(f"{any_id!r} could be {' or '.join(found)}. Give one of those ids.")
    return found[0]


def withdrawn(db: Connection) -> frozenset[str]:
    return frozenset(db.scalars(select(participants.c.id).filter_by(status=Status.WITHDRAWN)))


def log_event(db: Connection, participant: str, kind: str, detail: str) -> None:
    event = {"participant": participant, "kind": kind}
    if db.scalars(select(func.count()).select_from(events).filter_by(**event)).one() < MAX_EVENTS:
        db.execute(insert(events).values(**event, detail=detail, at=time()))
