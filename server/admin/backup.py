"""A consistent copy of a live study, on either database, as a study folder of its own."""

import shutil
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import URL, insert, select

from server.state import BACKED_UP_AT, get_state, set_state
from study.errors import UserError
from study.folder import DATABASE_FILE, SECRETS_FILE, SETTINGS_FILE, Study
from study.progress import Progress, silent
from study.storage.database import connect, migrate, snapshot, transaction
from study.storage.tables import Record

FILES = (SETTINGS_FILE, SECRETS_FILE, "consent.md", "debrief.md", ".gitignore", "animals")


def back_up(study: Study, out: Path, progress: Progress = silent) -> None:
    """`out` appears only once it is complete, and only its owner can open it."""
    if out.exists():
        raise UserError(f"{out} already exists. A backup never overwrites: choose another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".unfinished-") as scratch:
        folder = Path(scratch, "study")
        folder.mkdir(mode=0o700)
        for name in FILES:
            if (path := study.folder / name).exists():
                (shutil.copytree if path.is_dir() else shutil.copy2)(path, folder / name)
        _copy_database(study, folder / DATABASE_FILE, progress)
        folder.rename(out)


def _copy_database(study: Study, path: Path, progress: Progress) -> None:
    copy, tables = connect(URL.create("sqlite", database=str(path))), Record.metadata.sorted_tables
    try:
        migrate(copy)
        with snapshot(study.engine) as source, transaction(copy) as target:
            for done, table in enumerate(tables, 1):
                rows = source.execute(select(table).execution_options(yield_per=5000))
                for batch in rows.mappings().partitions():
                    target.execute(insert(table), [dict(row) for row in batch])
                progress("Copying tables", done, len(tables))
            earlier = get_state(target, BACKED_UP_AT)  # a copy of a backup is no newer than it
            set_state(target, BACKED_UP_AT, earlier or f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC")
    finally:
        copy.dispose()
