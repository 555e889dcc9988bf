"""Erasing a participant's answers, and every model's answers to their trials."""

import sqlite3
from contextlib import closing

from sqlalchemy import Engine, delete

from server.participants.people import change_person, load_person
from study.storage.database import transaction
from study.storage.tables import Status, events, trials, yokings


def withdraw(engine: Engine, participant: str) -> None:
    """What stays is that they took part, and what is needed to pay them and refuse a repeat."""
    with transaction(engine) as db:
        load_person(db, participant, to_change=True)
        for table in trials, yokings, events:  # answers go with their trials
            db.execute(delete(table).where(table.c.participant == participant))
        measures = ("device", "questionnaire", "median_rt_ms", "same_spot", "focus_lost")
        erased = dict.fromkeys(measures) | {"answered": 0, "automated": False}
        change_person(db, participant, status=Status.WITHDRAWN, **erased)
    if engine.name == "sqlite":
        # The write-ahead log still holds the erased rows. Emptying it holds up every save until
        # all readers are done, so after a moment this leaves the rows for later saves to overwrite.
        with closing(sqlite3.connect(str(engine.url.database), timeout=0.2)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
