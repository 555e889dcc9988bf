"""What each worker does for the database in the background."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event, Thread

from sqlalchemy import Connection, Engine
from sqlalchemy.exc import DatabaseError

from server.health import cause_of
from server.participants.withdrawal import finish_erasure_if_due
from study.files import replacing
from study.storage.sqlite_file import SqliteFile, StorageError, sqlite_file

INTERVAL_SECONDS = 2

_log = logging.getLogger(__name__)


class Upkeep:
    """Keeps study.db up to date, finishes erasures, and rescues a database that is deleted."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._file = engine, sqlite_file(engine)
        # A deleted file can be read only through a connection that was open already.
        self._held = engine.connect() if self._file else None
        self._rescued, self._last_error = False, ""

    def step(self) -> None:
        try:
            if self._file and self._held:
                self._look_after(self._file, self._held)
            finish_erasure_if_due(self._engine)
            self._last_error = ""
        except (DatabaseError, StorageError, sqlite3.Error, OSError) as error:
            if (cause := cause_of(error)) != self._last_error:
                _log.error("%s", cause)
            self._last_error = cause

    def close(self) -> None:
        if self._held:
            self._held.close()

    def _look_after(self, file: SqliteFile, held: Connection) -> None:
        try:
            file.require_in_place()
        except StorageError:
            if not self._rescued:
                _rescue(file, held)
            self._rescued = True
            raise
        self._rescued = False
        if file.log.stat().st_size:
            file.checkpoint()


@contextmanager
def running_upkeep(engine: Engine) -> Iterator[None]:
    upkeep, stopped = Upkeep(engine), Event()

    def repeat() -> None:
        while not stopped.wait(INTERVAL_SECONDS):
            upkeep.step()
        upkeep.step()

    thread = Thread(target=repeat, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
        upkeep.close()
        engine.dispose()  # the last connection to close removes SQLite's log


def _rescue(file: SqliteFile, held: Connection) -> None:
    with replacing(file.rescued) as scratch:
        scratch.touch(mode=0o600)
        held.exec_driver_sql("VACUUM INTO ?", (str(scratch),))
    file.discard_orphaned_log()
