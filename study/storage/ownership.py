"""Which study a database belongs to. It stores the `study_id` from that study's secrets.toml."""

from sqlalchemy import Connection, Table, exists, insert, inspect, select

from study.errors import UserError
from study.storage.tables import participants, plans, state

STUDY_ID = "study_id"


def owner(db: Connection) -> str | None:
    """The id of the study that has claimed the database. Any release's tables will do."""
    if not has_tables(db):
        return None
    found: str | None = db.scalar(select(state.c.value).filter_by(name=STUDY_ID))
    return found


def require_owner(db: Connection, study_id: str) -> None:
    """Raise if another study has claimed the database."""
    if (found := owner(db)) not in (None, study_id):
        raise UserError(
            f"The database {db.engine.url.render_as_string()} belongs to another study, whose"
            f' secrets.toml has study_id = "{found}". If DATABASE_URL is still set for that study,'
            " unset it or change it. If this folder is that study, put its secrets.toml here."
        )


def claim(db: Connection, study_id: str) -> None:
    """The first study to claim a database keeps it. Needs an exclusive transaction."""
    require_owner(db, study_id)
    if owner(db) is None:
        db.execute(insert(state).values(name=STUDY_ID, value=study_id))


def has_tables(db: Connection) -> bool:
    return inspect(db).has_table(state.name)


def holds_data(db: Connection) -> bool:
    return _has_rows(db, participants) or _has_rows(db, plans)


def _has_rows(db: Connection, table: Table) -> bool:
    found = inspect(db).has_table(table.name) and db.scalar(select(exists().select_from(table)))
    return bool(found)
