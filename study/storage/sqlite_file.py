"""What SQLite does not guard by itself: a file that is deleted while open, and racing checkpoints.

SQLite goes on committing to a deleted file. And up to version 3.51.2, a checkpoint that races a
write on another connection is reported to lose a commit, rarely (the "WAL-reset bug").
"""

import os
import re
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import psutil
from sqlalchemy import URL, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext

from study.errors import UserError

TIMEOUT_SECONDS = 60
RESTORE_ADVICE = 'Keep the file, and restore a backup: see "Restoring" in docs/deployment.md.'
_WINDOWS_LOCK = Lock()
_PRAGMAS = ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON")
_NETWORK_FILE_SYSTEMS = re.compile(
    r"nfs\d?|cifs|smb\w*|afs|afpfs|webdav|davfs|sshfs|rclone|s3fs|gcsfuse|gvfsd-fuse"
    r"|ceph[\w-]*|glusterfs|lustre|gpfs|beegfs|panfs|wekafs"
)


class StorageError(UserError):
    """The database's file is deleted or damaged, so nothing can be saved."""


class SqliteFile:
    """One database file, as the connections of one engine see it."""

    def __init__(self, path: Path) -> None:
        self.path, self.log = path, Path(f"{path}-wal")
        self.rescued = Path(f"{path}.rescued")
        self._inodes_by_connection: dict[int, tuple[int | None, ...]] = {}

    def create_if_missing(self) -> None:
        """Raise where starting afresh would hide that data has been lost."""
        self.require_no_rescued_copy()
        if self.path.exists() and self.path.stat().st_size:
            return
        with self.write_lock():  # another process may be half-way through creating it
            if not self.path.exists():
                self.path.touch(mode=0o600)  # it will hold recruiters' ids
                with closing(sqlite3.connect(self.path)) as connection:
                    connection.execute("PRAGMA journal_mode=WAL")
            if not self.path.stat().st_size:
                raise StorageError(
                    f"The database {self.path} is empty (0 bytes), as after a failed copy. Put"
                    " the original or a backup's in its place. If the study has no data yet,"
                    " delete it."
                )

    def require_no_rescued_copy(self) -> None:
        if self.rescued.exists():
            raise StorageError(
                f"{self.path} was deleted or replaced while it was being served. Its data is safe"
                f" in {self.rescued.name}. Stop the server, and rename that file to"
                f" {self.path.name}. To do without that data instead, move it elsewhere."
            )

    def discard_orphaned_log(self) -> None:
        """Call this after a rescue. SQLite would apply the log to whatever file took the name."""
        if _inode(self.log) in {log for _, log in self._inodes_by_connection.values()}:
            self.log.unlink(missing_ok=True)
            Path(f"{self.path}-shm").unlink(missing_ok=True)

    def require_in_place(self) -> None:
        """Raise unless the files that are open are still the ones in the folder."""
        if (opened := set(self._inodes_by_connection.values())) and opened != {self._inodes()}:
            raise StorageError(
                f"{self.path} or its log was deleted, moved or replaced while in use, so nothing"
                " can be saved. A server writes what it still holds to"
                f" {self.rescued.name}. Stop it, rename that file to {self.path.name},"
                " and start it again."
            )

    @contextmanager
    def write_lock(self) -> Iterator[None]:
        """Held for every write and every checkpoint, by all processes.

        SQLite's own lock is not enough: a commit releases it before its automatic checkpoint,
        and a checkpoint that cannot get it goes ahead without.
        """
        with _locked(self.path.parent):
            self.require_in_place()
            yield
            self.require_in_place()

    def checkpoint(self, wait_seconds: float = 0) -> bool:
        """Move the log into the database and empty it. False if a reader still needs it.

        Saves are held up for as long as this waits for readers.
        """
        busy, *_ = self._run("PRAGMA wal_checkpoint(TRUNCATE)", wait_seconds)
        return not busy

    def is_open_elsewhere(self) -> bool:
        """Whether any connection is open. Even an idle one keeps others from an exclusive lock."""
        with self.write_lock(), closing(sqlite3.connect(self.path, timeout=0)) as connection:
            try:
                connection.execute("PRAGMA locking_mode=EXCLUSIVE")
                connection.execute("BEGIN EXCLUSIVE")
            except sqlite3.OperationalError as error:
                return error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY
        return False

    def require_local_disk(self) -> None:
        """SQLite's locks and its log's shared memory do not hold over a network."""
        path = self.path.resolve()
        mounts = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
        # Of two mounts at one place, the later hides the earlier.
        mount = max(reversed(mounts), key=lambda each: len(each.mountpoint), default=None)
        if path.drive.startswith("\\\\") or (mount and _is_remote(mount.fstype, mount.opts)):
            raise UserError(
                f"{path} is on a network drive, where SQLite can lose or corrupt answers. Move the"
                " study's folder to a local disk, or use PostgreSQL: see docs/deployment.md."
            )

    def vacuum(self) -> None:
        """Rewrite the database, into its log, from only the rows that it now has."""
        self._run("VACUUM", TIMEOUT_SECONDS)

    def _run(self, statement: str, timeout: float) -> Any:
        with self.write_lock(), closing(sqlite3.connect(self.path, timeout)) as connection:
            return connection.execute(statement).fetchone()

    def _inodes(self) -> tuple[int | None, ...]:
        return tuple(map(_inode, (self.path, self.log)))

    def _opened(self, connection: sqlite3.Connection, _record: Any) -> None:
        connection.isolation_level = None  # `transaction` and `snapshot` issue BEGIN themselves
        for pragma in (*_PRAGMAS, "schema_version"):  # the last is a read, which opens the log
            connection.execute(f"PRAGMA {pragma}").fetchall()
        self._inodes_by_connection[id(connection)] = self._inodes()

    def _closed(self, connection: sqlite3.Connection, _record: Any) -> None:
        self._inodes_by_connection.pop(id(connection), None)

    def _explain_damage(self, context: ExceptionContext) -> None:
        code = getattr(context.original_exception, "sqlite_errorcode", 0) & 0xFF
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            raise self.damaged(str(context.original_exception)) from None

    def damaged(self, cause: str) -> StorageError:
        return StorageError(f"The database {self.path} is damaged ({cause}). {RESTORE_ADVICE}")


def sqlite_engine(url: URL) -> Engine:
    file = SqliteFile(Path(str(url.database).removeprefix("file:")))
    engine = create_engine(
        url,
        hide_parameters=True,
        pool_size=8,
        connect_args={"timeout": TIMEOUT_SECONDS},
        execution_options={"sqlite_file": file},
    )
    event.listen(engine, "do_connect", lambda *_: file.require_in_place())
    event.listen(engine, "connect", file._opened)
    event.listen(engine, "close", file._closed)
    event.listen(engine, "handle_error", file._explain_damage)
    return engine


def sqlite_file(engine: Engine) -> SqliteFile | None:
    """None for PostgreSQL."""
    return engine.get_execution_options().get("sqlite_file")


def _is_remote(kind: str, options: str) -> bool:
    """Windows marks a network drive in its options."""
    known = _NETWORK_FILE_SYSTEMS.fullmatch(kind.removeprefix("fuse."))
    return known is not None or "remote" in options.split(",")


def _inode(path: Path) -> int | None:
    try:
        return path.stat().st_ino
    except FileNotFoundError:
        return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """A lock on the folder itself needs no file, which could be deleted or be another user's."""
    if sys.platform == "win32":  # which has no such lock, and whose server is one process
        with _WINDOWS_LOCK:
            yield
        return
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise StorageError(f"Cannot open the database's folder: {error}") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing would not do it, had a child inherited it
        os.close(descriptor)
