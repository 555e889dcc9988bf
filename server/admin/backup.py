"""A consistent copy of a live study, on either database, as a study folder of its own."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from time import time

from filelock import FileLock, Timeout
from sqlalchemy import JSON, URL, Connection, Table, func, insert, select
from sqlalchemy.exc import DatabaseError

from server.admin.copies import erase_in_backup
from server.admin.folder_contents import users_files
from server.participants.people import withdrawn
from server.state import BACKED_UP_AT, LAST_BACKUP_AT, get_state, set_state
from study.errors import UserError
from study.folder import DATABASE_FILE, IN_USE_FILE, MARKER_FILE, Study
from study.model_files import model_files
from study.progress import Progress, silent
from study.storage.database import connect, migrate, snapshot, transaction
from study.storage.maintenance import require_undamaged
from study.storage.sqlite_file import StorageError
from study.storage.tables import Record, Source, participants

BACKUPS = "backups"
SUFFIXES = (".toml", ".md", ".py")
"""Of the files that are copied wherever in the study they lie."""
WHOLE = ("animals", "payments", "preregistrations", ".gitignore")
"""Copied whatever they hold."""
_UNFINISHED = "unfinished-backup-"


@dataclass(frozen=True)
class Backup:
    people: int
    """Real participants."""
    left_out: list[str]
    """Names in the study's folder that were not copied, or not whole."""


def back_up(study: Study, out: Path, progress: Progress = silent) -> Backup:
    """`out` appears only once it is complete, and only its owner can open it."""
    if out.exists():
        raise UserError(f"{out} already exists. A backup never overwrites: choose another --out.")
    require_undamaged(study.engine)
    started, (copied, left_out) = time(), _choose_files(study)
    with _scratch_beside(out) as folder:
        people = _copy_database(study, folder / DATABASE_FILE, progress)
        for name, path in copied.items():  # last, so that half a copy never opens as a study
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, folder / name)
        folder.rename(out)
    # A withdrawal's search cannot see a backup that is still being written, so check afterwards.
    with snapshot(study.engine) as db:
        gone = withdrawn(db)
    erase_in_backup(out / DATABASE_FILE, gone)
    # A backup to another disk must succeed even when the study's own is full.
    with suppress(DatabaseError, StorageError), transaction(study.engine, exclusive=True) as db:
        set_state(db, LAST_BACKUP_AT, started)
    return Backup(people, left_out)


def last_backup(db: Connection) -> float | None:
    """When the last complete backup began, in seconds since 1970."""
    moment: float | None = get_state(db, LAST_BACKUP_AT)
    return moment


def _choose_files(study: Study) -> tuple[dict[str, Path], list[str]]:
    copied, left_out = {}, set()
    for path in users_files(study.folder, other_studies=False):
        name = path.relative_to(study.folder)
        if name.parts[0] in (BACKUPS, MARKER_FILE, IN_USE_FILE) or name.parts[0].startswith(
            _UNFINISHED
        ):
            continue
        if name.parts[0] in WHOLE or name.suffix.lower() in SUFFIXES:
            copied[name.as_posix()] = path
        else:
            left_out.add(name.parts[0])
    return copied | model_files(study), sorted(left_out)


@contextmanager
def _scratch_beside(out: Path) -> Iterator[Path]:
    """An empty folder that is removed afterwards or, after a kill, by the next backup there."""
    out.parent.mkdir(parents=True, exist_ok=True)
    for leftover in [*out.parent.glob(f"{_UNFINISHED}*/"), *out.parent.glob(".unfinished-*/")]:
        with suppress(Timeout, OSError):
            with FileLock(leftover / "lock", timeout=0):
                pass  # nobody is still writing it
            shutil.rmtree(leftover)
    with TemporaryDirectory(dir=out.parent, prefix=_UNFINISHED) as scratch:
        folder = Path(scratch, "study")
        with FileLock(Path(scratch, "lock")):
            folder.mkdir(mode=0o700)
            yield folder


def _copy_database(study: Study, path: Path, progress: Progress) -> int:
    copy, tables = connect(URL.create("sqlite", database=str(path))), Record.metadata.sorted_tables
    try:
        migrate(copy)
        with snapshot(study.engine) as source, transaction(copy) as target:
            for done, table in enumerate(tables, 1):
                _copy_table(table, source, target)
                progress("Copying tables", done, len(tables))
            earlier = get_state(target, BACKED_UP_AT)  # a copy of a backup is no newer than it
            set_state(target, BACKED_UP_AT, earlier or f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC")
            real = select(func.count()).where(participants.c.source == Source.HUMAN)
            return target.scalars(real).one()
    finally:
        copy.dispose()


def _copy_table(table: Table, source: Connection, target: Connection) -> None:
    """Only JSON needs converting. Other rows go straight to SQLite, which is far quicker."""
    has_json = any(isinstance(column.type, JSON) for column in table.c)
    for batch in source.execute(select(table).execution_options(yield_per=5000)).partitions():
        if has_json:
            target.execute(insert(table), [row._asdict() for row in batch])
        else:
            target.exec_driver_sql(str(insert(table).compile(target)), list(map(tuple, batch)))
