"""Telling the database that people took part in from any copy of it, which must not pay them.

A database records its home: something about where it is stored that copying does not carry over.

- For PostgreSQL, that is the ids of its cluster, database and ledger table. Restoring a dump
  changes at least one.
- For SQLite, it is the inode and change time of a note beside the file. Renaming the folder keeps
  both, and no program that copies files can. Each payment replaces the note, so an older file that
  is put back over the live one is noticed too.
"""

import math
import secrets
from dataclasses import asdict, dataclass
from pathlib import Path
from time import time
from typing import Any

from sqlalchemy import Connection, text

from server.state import BACKED_UP_AT, get_state, set_state
from study.errors import UserError
from study.folder import DATABASE_FILE
from study.storage.sqlite_file import sqlite_file

HOME = "payments_home"
TAKEOVER = "payments_takeover"
NOTE_PREFIX = f"{DATABASE_FILE}-pays-"
NOTE_TEXT = "Leave this note as it is. It tells the study that pays people from any copy of it.\n"

_POSTGRESQL_IDS = text(
    "SELECT concat_ws('-', system_identifier, d.oid, 'ledger'::regclass::oid)"
    " FROM pg_control_system(), pg_database d WHERE d.datname = current_database()"
)


@dataclass(frozen=True)
class Takeover:
    """What a copy must allow for once it has taken the place of the original."""

    wait_until: float = 0
    """Until then, a bonus that the original sent may not show on Prolific."""
    unchecked: bool = False
    """The researcher has yet to say whom the original paid, where Prolific cannot be asked."""

    @property
    def minutes_to_wait(self) -> int:
        return max(0, math.ceil((self.wait_until - time()) / 60))


def why_not_home(db: Connection) -> str | None:
    if taken := get_state(db, BACKED_UP_AT):
        return f"This is a backup from {taken}"
    home = get_state(db, HOME)
    if home and home["identity"] != _identity(db, home):
        return "This study has been copied, restored or moved to another disk"
    return None


def require_home(db: Connection) -> None:
    if reason := why_not_home(db):
        raise not_the_payer(reason)


def not_the_payer(reason: str) -> UserError:
    return UserError(
        f"{reason}, so it could pay people twice. Use the live study. If this copy has taken its"
        " place, say so with `curriculab prolific pay --restored` or `curriculab payments"
        " --restored`."
    )


def may_lack_answers(db: Connection) -> bool:
    """Whether people may have taken part in another copy after this one was made."""
    return bool(why_not_home(db) or get_state(db, TAKEOVER))


def settle_if_new(db: Connection) -> None:
    """A study can be copied freely until somebody enrols. Use an exclusive transaction."""
    if not get_state(db, HOME) and not get_state(db, BACKED_UP_AT):
        settle(db)


def settle(db: Connection) -> list[Path]:
    """Make this the database's home, and return the notes to delete once that is committed."""
    home, earlier = {"family": secrets.token_hex(4)} | (get_state(db, HOME) or {}), []
    if file := sqlite_file(db.engine):
        folder = file.path.resolve().parent
        earlier = _notes_in(folder, home)
        note = folder / f"{NOTE_PREFIX}{home['family']}-{secrets.token_hex(4)}.txt"
        note.write_text(NOTE_TEXT, encoding="utf-8")
        home["note"] = str(note)
    set_state(db, HOME, home | {"identity": _identity(db, home)})
    set_state(db, BACKED_UP_AT, None)
    return earlier


def original_notes(db: Connection) -> list[Path]:
    """The notes of the study that this is a copy of, if that is still in its place."""
    home, file = get_state(db, HOME) or {}, sqlite_file(db.engine)
    if "note" not in home:
        return []
    folder = Path(home["note"]).parent
    return [] if file and file.path.resolve().parent == folder else _notes_in(folder, home)


def original_has_paid_nothing_since(db: Connection) -> bool:
    """False wherever that cannot be seen."""
    stamps = [_stamp(note) for note in original_notes(db)]
    return bool(stamps) and stamps == [get_state(db, HOME)["identity"]]


def stored_takeover(db: Connection) -> Takeover:
    return Takeover(**get_state(db, TAKEOVER) or {})


def store_takeover(db: Connection, takeover: Takeover) -> None:
    set_state(db, TAKEOVER, asdict(takeover))


def _identity(db: Connection, home: dict[str, Any]) -> str | None:
    if file := sqlite_file(db.engine):
        return _stamp(file.path.resolve().parent / Path(home.get("note", "none")).name)
    return str(db.scalar(_POSTGRESQL_IDS))


def _notes_in(folder: Path, home: dict[str, Any]) -> list[Path]:
    """A study and its copies share a `family`, so another study's note is never among these."""
    return list(folder.glob(f"{NOTE_PREFIX}{home['family']}-*.txt"))


def _stamp(note: Path) -> str | None:
    if not note.exists():
        return None
    found = note.stat()
    return f"{found.st_ino}-{found.st_ctime_ns}"
