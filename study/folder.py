"""A study's folder: its settings, texts, secrets and database."""

import os
import secrets
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import Any

from pydantic import Field
from sqlalchemy import URL, Connection, Engine, Executable, insert, select

from study.errors import UserError
from study.files import read_text
from study.settings import Settings
from study.settings.reading import read_settings
from study.settings.section import Section
from study.settings.writing import commented_toml
from study.storage import ownership
from study.storage.database import connect, explaining_failure, migrate, snapshot, transaction
from study.storage.sqlite_file import SqliteFile, sqlite_file
from study.storage.tables import Source, participants, plans, predictions

SETTINGS_FILE = "study.toml"
SECRETS_FILE = "secrets.toml"
DATABASE_FILE = "study.db"
ARCHIVE_FILE = "archive.json"
"""Marks a folder that `archive` wrote."""
MARKER_FILE = "data-is-in-postgresql.txt"
MARKER_TEXT = "This study's data is in the database that DATABASE_URL names, not in study.db.\n"
IN_USE_FILE = "study.db-holds-participants.txt"
IN_USE_TEXT = "While this note is here, a missing study.db is never replaced by an empty one.\n"
GITIGNORE = f"""
# Git cannot forget somebody who withdraws, and an export can have any name. So it is given only
# the files that define the study. To commit another kind, add a line that starts with "!".
*
!*/
!.gitignore
!*.toml
!*.py
!*.R
!/*.md
!/animals/**
!/preregistrations/**
{SECRETS_FILE}
backups/
unfinished-backup-*/
payments/
cache/
"""

_ANY_PERSON = select(participants.c.id).filter_by(source=Source.HUMAN).limit(1)


class Secrets(Section):
    secret_key: str = Field(min_length=1, repr=False)
    """Signs cookies and links."""

    dashboard_password: str = Field(min_length=1, repr=False)
    """Opens the dashboard."""

    study_id: str = ""
    """Keeps two studies out of one database."""

    replaces_key: str = ""
    """Says that secret_key was changed on purpose. `curriculab check` gives the value."""


@dataclass(frozen=True)
class Study:
    folder: Path
    settings: Settings
    database_url: str | URL

    @cached_property
    def engine(self) -> Engine:
        """The database, created or migrated on first use. Another study's is left untouched."""
        engine = connect(self.database_url)
        is_claimed = self.require_own_database(engine)
        migrate(engine)
        if not is_claimed and not self._lies_in_folder(engine):
            with transaction(engine, exclusive=True) as db:
                ownership.claim(db, self.secrets.study_id)
        if engine.name == "postgresql" and not (note := self.folder / MARKER_FILE).exists():
            _carry_plans(self.folder, engine)
            note.write_text(MARKER_TEXT, encoding="utf-8")
        return engine

    def require_own_database(self, engine: Engine) -> bool:
        """Raise unless this study may use the database, and say whether it has claimed it yet.

        A folder that was shared without its secrets can still read its own study.db.
        """
        in_folder, moved = self._lies_in_folder(engine), (self.folder / MARKER_FILE).exists()
        if in_folder and not (self.folder / SECRETS_FILE).exists():
            return False
        with explaining_failure(engine), snapshot(engine) as db:
            ownership.require_owner(db, self.secrets.study_id)
            is_claimed = ownership.owner(db) is not None
            if not is_claimed and not in_folder:
                self._require_likely_owner(db, moved)
        return is_claimed

    def _require_likely_owner(self, db: Connection, moved: bool) -> None:
        """Releases up to 0.2.0 claimed a database only to serve it, but always left the note."""
        note = self.folder / MARKER_FILE
        if moved and not ownership.has_tables(db):
            raise UserError(
                "This study already has a PostgreSQL database, but DATABASE_URL names an empty one."
                f" Set it to the study's own. To start there with no data, delete {note}."
            )
        if not moved and ownership.holds_data(db):
            raise UserError(
                "DATABASE_URL names a database with data in it, which this study has never used."
                f" Unset it or change it. If the data is this study's, create the file {note}."
            )

    def _lies_in_folder(self, engine: Engine) -> bool:
        file = sqlite_file(engine)
        return file is not None and file.path.resolve() == (self.folder / DATABASE_FILE).resolve()

    def note_participants(self) -> None:
        """Leave a note beside the study's own database, so that its loss would be noticed."""
        if self.engine.name == "sqlite" and not (note := self.folder / IN_USE_FILE).exists():
            note.write_text(IN_USE_TEXT, encoding="utf-8")

    @cached_property
    def secrets(self) -> Secrets:
        path = self.folder / SECRETS_FILE
        if not path.exists():
            raise UserError(
                f"{path} is missing. Copy it from the study's original folder, or for a study"
                " that has not started, from a new one made by `curriculab init`."
            )
        return read_settings(path, Secrets)

    def text(self, name: str) -> str:
        """The Markdown of `consent` or `debrief`."""
        return read_text(self.folder / f"{name}.md", max_bytes=200_000)


def open_study(folder: Path | str = ".") -> Study:
    folder = Path(folder).resolve()
    return Study(folder, _read_study_file(folder), _database_url(folder))


def _read_study_file(folder: Path) -> Settings:
    if not (folder / SETTINGS_FILE).exists():
        raise UserError(
            f"{folder} is not a study: it has no {SETTINGS_FILE}. Go to a study's folder, pass"
            " --study DIR, or make one with `curriculab init DIR`."
        )
    return read_settings(folder / SETTINGS_FILE, Settings)


def _database_url(folder: Path) -> str | URL:
    """Raise if DATABASE_URL has been forgotten, or left set, and so would hide the data."""
    own = _own_url(folder)
    if not (other := os.environ.get("DATABASE_URL")):
        if (folder / MARKER_FILE).exists():
            raise UserError(
                "This study keeps its data in PostgreSQL, but DATABASE_URL is not set. Set it. To"
                f" use {DATABASE_FILE} in its place, delete {folder / MARKER_FILE}."
            )
        if (folder / IN_USE_FILE).exists() and not (folder / DATABASE_FILE).exists():
            SqliteFile(folder / DATABASE_FILE).require_no_rescued_copy()
            raise UserError(
                f"{folder / DATABASE_FILE} held participants, and is missing. Put it back, or"
                f" restore a backup. To start with no data, delete {folder / IN_USE_FILE}."
            )
        return own
    if other != str(own) and _own_rows(folder, _ANY_PERSON):
        raise UserError(
            f"{folder / DATABASE_FILE} holds participants, but DATABASE_URL names another database."
            f" Unset it. To use that database all the same, move {DATABASE_FILE} away."
        )
    return other


def _carry_plans(folder: Path, engine: Engine) -> None:
    """A study that is planned in study.db and launched on PostgreSQL is still held to its plan."""
    planned = {table: _own_rows(folder, select(table)) for table in (plans, predictions)}
    with transaction(engine, exclusive=True) as db:
        for table, rows in planned.items():
            if rows and not db.execute(select(table)).first():
                db.execute(insert(table), rows)


def _own_url(folder: Path) -> URL:
    return URL.create("sqlite", database=str(folder / DATABASE_FILE))


def _own_rows(folder: Path, query: Executable) -> list[dict[str, Any]]:
    """Read study.db, if there is one, whichever database is in use."""
    if not (folder / DATABASE_FILE).exists():
        return []
    engine = connect(_own_url(folder))
    try:
        migrate(engine)
        with engine.connect() as db:
            return [row._asdict() for row in db.execute(query)]
    finally:
        engine.dispose()


def settings_or_defaults(folder: Path | None) -> Settings:
    """For commands that also work without a study: `folder`'s, this folder's, or the defaults."""
    if folder is None and not Path(SETTINGS_FILE).exists():
        return Settings()
    return _read_study_file((folder or Path()).resolve())


def create_study(folder: Path, settings: Settings) -> Study:
    """Write a new study's files. Nothing that is already in the folder is overwritten."""
    starter = files("study") / "starter"
    contents = {
        SETTINGS_FILE: commented_toml(settings),
        "consent.md": (starter / "consent.md").read_text(encoding="utf-8"),
        "debrief.md": (starter / "debrief.md").read_text(encoding="utf-8"),
        SECRETS_FILE: (
            "# Keep this file private, and the same on every server of this study.\n"
            f'secret_key = "{secrets.token_urlsafe(32)}"\n'
            f'dashboard_password = "{secrets.token_urlsafe(15)}"\n'
            f'study_id = "{secrets.token_hex(8)}"\n'
        ),
    }
    if taken := [name for name in [*contents, DATABASE_FILE] if (folder / name).exists()]:
        raise UserError(f"{folder} already holds {taken[0]}. Choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SECRETS_FILE).touch(mode=0o600)
    for name, text in contents.items():
        (folder / name).write_text(text, encoding="utf-8")
    with (folder / ".gitignore").open("a", encoding="utf-8") as ignored:
        ignored.write(GITIGNORE)
    return open_study(folder)
