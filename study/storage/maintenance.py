"""Finding damage in a database, and removing deleted rows from its files."""

import sqlite3
from collections.abc import Sequence
from time import sleep

from sqlalchemy import Connection, Engine, Table, func, select, text
from sqlalchemy.exc import DatabaseError

from study.storage.sqlite_file import SqliteFile, sqlite_file
from study.storage.tables import participants, responses, trials

_READER = "another program is reading the database"


def require_undamaged(engine: Engine) -> None:
    """Read every page of a SQLite file. PostgreSQL has no such check without an extension."""
    if file := sqlite_file(engine):
        with engine.connect() as db:
            verdict = db.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()
        if verdict != "ok":
            raise file.damaged(verdict.splitlines()[-1])


def participants_with_lost_rows(db: Connection) -> list[str]:
    """Those with fewer trials or answers than were stored for them, on either database."""
    person = participants.c
    trial_rows, response_rows = (
        select(func.count()).where(table.c.participant == person.id).scalar_subquery()
        for table in (trials, responses)
    )
    lost = (response_rows < person.answered) | (trial_rows < person.trial_count)
    return list(db.scalars(select(person.id).where(person.answered > 0, lost)))


def purge_deleted_rows(engine: Engine, tables: Sequence[Table]) -> str | None:
    """Rewrite the files that hold `tables`. Returns why that was not possible, or None."""
    try:
        file = sqlite_file(engine)
        return _purge_sqlite(file) if file else _purge_postgresql(engine, tables)
    except (DatabaseError, sqlite3.Error) as error:
        return str(getattr(error, "orig", error)).splitlines()[0]


def _purge_sqlite(file: SqliteFile) -> str | None:
    """`secure_delete` zeroes a deleted row, but not the copies left by moving it between pages."""
    if not file.checkpoint(wait_seconds=0.2):
        return _READER
    file.vacuum()
    return None if file.checkpoint(wait_seconds=1) else _READER


def _purge_postgresql(engine: Engine, tables: Sequence[Table]) -> str | None:
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as db:
        db.detach()  # so that the setting below does not outlive this block
        db.execute(text("SET lock_timeout = '500ms'"))  # saves queue behind a waiting VACUUM
        now = db.scalar(text("SELECT pg_current_xact_id()::xid::text"))
        # Trying a table that nobody uses finds an older transaction without holding up a save.
        for _ in range(10):
            if _rewrite(db, "alembic_version", now):
                break
            sleep(0.1)
        else:
            return f"{_READER}, or this user does not own its tables"
        for table in tables:
            if not _rewrite(db, table.name, now):
                return f"the table {table.name} could not be rewritten"
    return None


def _rewrite(db: Connection, table: str, transaction_id: str) -> bool:
    """Whether the new file lacks all rows deleted before that transaction.

    VACUUM silently keeps what an older transaction can still see, and skips others' tables.
    """
    db.execute(text(f'VACUUM (FULL, ANALYZE) "{table}"'))
    rewritten = text(
        "SELECT age(relfrozenxid) <= age(CAST(:id AS xid)) FROM pg_class"
        " WHERE oid = CAST(:table AS regclass)"
    )
    return bool(db.scalar(rewritten, {"id": transaction_id, "table": table}))
