"""Connections to SQLite or PostgreSQL, migrations, and the transactions that write."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.resources import files

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError

from study.errors import UserError
from study.storage.sqlite_file import sqlite_engine, sqlite_file

_STUDY_LOCK = 0x6375_7272
"""The PostgreSQL advisory lock behind `transaction(exclusive=True)`."""


def connect(address: str | URL) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    # Parameters are hidden because a logged error could otherwise hold a recruiter's id.
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
        return create_engine(url, hide_parameters=True, pool_pre_ping=True, pool_size=8)
    if url.get_backend_name() != "sqlite":
        raise UserError("DATABASE_URL should look like postgresql://USER:PASSWORD@HOST/NAME.")
    return sqlite_engine(url)


@contextmanager
def transaction(engine: Engine, *, exclusive: bool = False) -> Iterator[Connection]:
    """Every write goes through here; it is on disk when the block ends.

    Blocks that are `exclusive` run one at a time across all processes and servers.
    """
    file = sqlite_file(engine)
    with engine.connect() as db, file.write_lock() if file else nullcontext(), db.begin():
        if file:
            db.exec_driver_sql("BEGIN IMMEDIATE")
        elif exclusive:
            db.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_STUDY_LOCK})")
        yield db


@contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    """A connection whose reads all see the database as it was at one moment."""
    with engine.connect() as db:
        if engine.name == "sqlite":
            db.exec_driver_sql("BEGIN")
        else:
            db.execution_options(isolation_level="REPEATABLE READ")
        yield db


def migrate(engine: Engine, revision: str = "head") -> None:
    """Create the tables, or bring them up to date, in one transaction."""
    from alembic import command
    from alembic.config import Config

    if not pending_migrations(engine):
        return
    engine = connect(engine.url)
    if engine.name == "sqlite":
        # SQLite alters a table by copying and dropping it. With foreign keys on, dropping `trials`
        # would delete every answer.
        event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA foreign_keys=OFF"))
    try:
        with transaction(engine, exclusive=True) as db:
            config = Config(attributes={"connection": db})
            config.set_main_option("script_location", _scripts().replace("%", "%%"))
            command.upgrade(config, revision)
    finally:
        engine.dispose()


def pending_migrations(engine: Engine) -> list[str]:
    from alembic.runtime.migration import MigrationContext
    from alembic.script import ScriptDirectory

    where = engine.url.render_as_string(hide_password=True)
    try:
        if file := sqlite_file(engine):
            file.create_if_missing()
        with engine.connect() as db:
            current = MigrationContext.configure(db).get_current_revision()
    except (DatabaseError, sqlite3.Error, OSError) as error:
        cause = getattr(error, "orig", error)
        raise UserError(f"Cannot open the database {where}: {cause}") from None
    history = [None, *reversed([r.revision for r in ScriptDirectory(_scripts()).walk_revisions()])]
    if current not in history:
        raise UserError(f"{where} was written by a newer curriculab. Upgrade to open it.")
    return [str(revision) for revision in history[history.index(current) + 1 :]]


def _scripts() -> str:
    return str(files("migrations"))
