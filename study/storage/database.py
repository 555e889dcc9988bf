"""Connections to SQLite or PostgreSQL, migrations, and the transactions that write."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.resources import files
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError

from study.errors import UserError
from study.storage.sqlite_file import sqlite_engine, sqlite_file

_STUDY_LOCK = 0x6375_7272
"""The PostgreSQL advisory lock behind `transaction(exclusive=True)`."""

PATIENCE_SECONDS = 3
"""How long a migration waits for other programs to close the database."""

_OTHER_RELEASES = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
    " AND usename = current_user AND backend_type = 'client backend'"
    " AND application_name <> current_setting('application_name')"
    " AND (application_name = '' OR application_name LIKE 'curriculab %')"
)
"""Connections carry the name of their release's last migration. Up to 0.2.0 they had no name."""


def connect(address: str | URL) -> Engine:
    try:
        url = make_url(address)
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    # Parameters are hidden because a logged error could otherwise hold a recruiter's id.
    if url.get_backend_name() in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
        return create_engine(
            url,
            hide_parameters=True,
            pool_pre_ping=True,
            pool_size=8,
            connect_args={"application_name": f"curriculab {_script_names()[-1]}"},
        )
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
    if not pending_migrations(engine):
        return
    from alembic import command  # late, so that opening a study is quick
    from alembic.config import Config

    _wait_until_unused(engine)
    engine.dispose()  # its idle connection would look like another program's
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


def _wait_until_unused(engine: Engine) -> None:
    """An older server would go on running on tables that it can no longer write."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    # Asking in this order lets a migration that another command has begun run to its end.
    while _revision(engine) and _is_in_use(engine) and pending_migrations(engine):
        engine.dispose()
        if time.monotonic() > deadline:
            raise UserError(
                f"This version of curriculab must upgrade {engine.url.render_as_string()}, but"
                " another program has it open, such as a server of an older version. Stop that"
                " program first, or run this command with the older version. Nothing was changed."
            )
        time.sleep(0.1)


def _is_in_use(engine: Engine) -> bool:
    engine.dispose()
    if file := sqlite_file(engine):
        return file.is_open_elsewhere()
    with engine.connect() as db:
        return bool(db.scalar(_OTHER_RELEASES))


@contextmanager
def explaining_failure(engine: Engine) -> Iterator[None]:
    """For the first read of a database. It makes a SQLite file that is not there yet."""
    try:
        if file := sqlite_file(engine):
            file.create_if_missing()
        yield
    except (DatabaseError, sqlite3.Error, OSError) as error:
        where, cause = engine.url.render_as_string(), getattr(error, "orig", error)
        raise UserError(f"Cannot open the database {where}: {cause}") from None


def stored_revision(db: Connection) -> str:
    """The last migration that was applied."""
    return str(db.scalar(text("SELECT version_num FROM alembic_version")))


def _revision(engine: Engine) -> str | None:
    """None for a database with no tables yet."""
    with explaining_failure(engine), engine.connect() as db:
        return stored_revision(db) if inspect(db).has_table("alembic_version") else None


def pending_migrations(engine: Engine) -> list[str]:
    where, current = engine.url.render_as_string(), _revision(engine)
    history = [None, *(name.partition("_")[0] for name in _script_names())]
    if current not in history:
        raise UserError(f"{where} was written by a newer curriculab. Upgrade to open it.")
    return [str(revision) for revision in history[history.index(current) + 1 :]]


def _script_names() -> list[str]:
    """The migrations in order. Each name begins with its revision, as in 0002_mappings."""
    return sorted(script.stem for script in Path(_scripts(), "versions").glob("[!_]*.py"))


def _scripts() -> str:
    return str(files("migrations"))
