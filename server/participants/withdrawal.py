"""Erasing a participant's answers, and every model's answers and fits to their trials.

Deleted rows linger in a database's files. A withdrawal therefore leaves a note, and
`finish_erasure` rewrites the files as soon as the database allows.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from time import time

from sqlalchemy import Connection, Engine, delete

from server.api.messages import Click
from server.keys import Ticket
from server.participants.answers import save_answers
from server.participants.people import change_person, load_person
from server.payments.earnings import note_early_exit
from server.refusal import Refusal
from server.state import ERASURE_PENDING, MAYBE_IN_COPIES, NEXT_ERASURE_AT, get_state, set_state
from study.storage.database import snapshot, transaction
from study.storage.maintenance import purge_deleted_rows
from study.storage.sqlite_file import sqlite_file
from study.storage.tables import (
    Status,
    events,
    kept_columns,
    later_sessions,
    model_answers,
    participants,
    responses,
    trials,
    yokings,
)

ERASED_TABLES = (responses, model_answers, trials, yokings, events, kept_columns, later_sessions)
ERASED_COLUMNS = {
    **dict.fromkeys(("device", "questionnaire", "mapping", "colour_sets_x")),
    **dict.fromkeys(("median_rt_ms", "same_spot", "focus_lost", "excluded_elsewhere")),
    **dict.fromkeys(("filler_accuracy", "first_sight")),
    "answered": 0,
    "automated": False,
}
RETRY_SECONDS = 10
REST_FACTOR = 20
"""Rewriting holds up saves, so a server does it for at most a twentieth of the time."""


def withdraw(engine: Engine, participant: str) -> None:
    with _erasing(engine) as db:
        _erase(db, participant)


def withdraw_from_browser(engine: Engine, ticket: Ticket, clicks: Sequence[Click]) -> None:
    """Answers that had not arrived are paid for too. One transaction adds and erases them."""
    with _erasing(engine) as db:
        with suppress(Refusal):  # nothing that is wrong with an answer may prevent a withdrawal
            save_answers(db, ticket, clicks)
        _erase(db, ticket.participant)


@contextmanager
def _erasing(engine: Engine) -> Iterator[Connection]:
    with transaction(engine, exclusive=True) as db:
        yield db
    if file := sqlite_file(engine):
        file.checkpoint(wait_seconds=0.2)


def _erase(db: Connection, participant: str) -> None:
    """What stays is that they took part, and what is needed to pay them and refuse a repeat."""
    note_early_exit(db, person := load_person(db, participant, to_change=True))
    if person.answered:
        set_state(db, MAYBE_IN_COPIES, [*(get_state(db, MAYBE_IN_COPIES) or []), participant])
    for table in ERASED_TABLES:
        db.execute(delete(table).filter_by(participant=participant))
    change_person(db, participant, status=Status.WITHDRAWN, **ERASED_COLUMNS)
    set_state(db, ERASURE_PENDING, time())


def finish_erasure(engine: Engine) -> str | None:
    """Remove what withdrawals left in the files. Returns why that must wait, or None."""
    with snapshot(engine) as db:
        pending = get_state(db, ERASURE_PENDING)
    if not pending:
        return None
    if reason := purge_deleted_rows(engine, (participants, *ERASED_TABLES)):
        return reason
    with transaction(engine, exclusive=True) as db:
        if get_state(db, ERASURE_PENDING) == pending:  # nobody else has withdrawn meanwhile
            set_state(db, ERASURE_PENDING, None)
    return None


def finish_erasure_if_due(engine: Engine) -> None:
    """For servers, whose workers all call this every few seconds."""
    with snapshot(engine) as db:
        if not get_state(db, ERASURE_PENDING):
            return
    with transaction(engine, exclusive=True) as db:
        if (start := time()) < (get_state(db, NEXT_ERASURE_AT) or 0):
            return
        set_state(db, NEXT_ERASURE_AT, start + 60)  # keeps the other workers off
    finish_erasure(engine)
    with transaction(engine, exclusive=True) as db:
        set_state(db, NEXT_ERASURE_AT, start + max(RETRY_SECONDS, REST_FACTOR * (time() - start)))
