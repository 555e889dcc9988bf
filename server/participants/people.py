"""Finding a participant's row, changing it, and logging their events."""

import re
import unicodedata
from http import HTTPStatus
from time import time
from typing import Any

from sqlalchemy import Connection, Row, func, insert, select, update

from server.refusal import Refusal
from study.errors import UserError
from study.storage.records import PARTICIPANT_ID, imported_id
from study.storage.tables import Status, events, identities, participants

MAX_EVENTS = 100
"""Of one kind for one participant. A browser stuck in a loop cannot fill the disk."""

MAX_QUOTED_IDS = 20
_AROUND_AN_ID = " \t\r\n.,;:\"'“”„«»<>()[]"
_QUOTED_ID = re.compile(
    rf"\b(?:{PARTICIPANT_ID}\b|[0-9a-f]{{24,64}}\b|[\w-]{{1,64}}(?=@email\.prolific\.co))", re.ASCII
)
"""Only ids that cannot be mistaken: a word or a short number in a sentence names nobody."""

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
    """The participants with this anonymous, recruiter's or imported id, in any letter case.

    If nobody has the whole text as their id, it is taken for a pasted message that quotes one.
    """
    if found := _with_id(db, any_id.strip().lower()):
        return found
    plain = unicodedata.normalize("NFKC", any_id).lower()
    text = "".join(c for c in plain if unicodedata.category(c) != "Cf")  # invisible marks
    quoted = {text.strip(_AROUND_AN_ID), *_QUOTED_ID.findall(text)[:MAX_QUOTED_IDS]}
    return sorted({participant for wanted in quoted for participant in _with_id(db, wanted)})


def _with_id(db: Connection, wanted: str) -> list[str]:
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
