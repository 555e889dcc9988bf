"""Small values that every worker and server shares, such as whether enrolment is paused."""

from typing import Any

from sqlalchemy import Connection, Engine, delete, insert, select

from study.storage.database import transaction
from study.storage.tables import state

PAUSED = "paused"
FAILED_LOGINS = "failed_logins"
BACKED_UP_AT = "backed_up_at"
"""Set in a backup only."""
LAST_BACKUP_AT = "last_backup_at"
SECRET_KEY_DIGEST = "secret_key_digest"
PICTURES = "pictures"
"""With a design's id after a colon: the hash of each of its own pictures."""
ERASURE_PENDING = "erasure_pending"
"""The time of the last withdrawal, while its rows may linger in the database's files."""
NEXT_ERASURE_AT = "next_erasure_at"
MAYBE_IN_COPIES = "maybe_in_copies"
"""People who withdrew, until no backup or export in the study's folder is seen to hold them."""


def get_state(db: Connection, name: str) -> Any:
    return db.scalar(select(state.c.value).where(state.c.name == name))


def set_state(db: Connection, name: str, value: Any) -> None:
    """Call this in a transaction that is `exclusive`."""
    db.execute(delete(state).where(state.c.name == name))
    db.execute(insert(state).values(name=name, value=value))


def set_paused(engine: Engine, paused: bool) -> None:
    with transaction(engine, exclusive=True) as db:
        set_state(db, PAUSED, paused)
