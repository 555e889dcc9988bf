"""Small values that every worker and server shares, such as whether enrolment is paused."""

from typing import Any

from sqlalchemy import Connection, delete, insert, select

from study.storage.tables import state

PAUSED = "paused"
FAILED_LOGINS = "failed_logins"
BACKED_UP_AT = "backed_up_at"
"""Set in a backup only."""
STUDY_ID = "study_id"


def get_state(db: Connection, name: str) -> Any:
    return db.scalar(select(state.c.value).where(state.c.name == name))


def set_state(db: Connection, name: str, value: Any) -> None:
    """Call this in a transaction that is `exclusive`."""
    db.execute(delete(state).where(state.c.name == name))
    db.execute(insert(state).values(name=name, value=value))
