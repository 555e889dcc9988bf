"""Whether answers can be saved just now. While they cannot, nobody is let into the task."""

import mmap
import secrets
import shutil
import struct
from http import HTTPStatus
from time import time

from flask import Blueprint, Response, current_app, request
from sqlalchemy import Engine, delete, insert
from sqlalchemy.exc import DatabaseError

from study.errors import UserError
from study.storage.database import snapshot, stored_revision, transaction
from study.storage.sqlite_file import StorageError, sqlite_file
from study.storage.tables import state

FULL_DISK_BYTES = 1_000_000
FAILURE_SECONDS = 20
"""How long a failed save counts, unless a later one succeeds. Browsers retry within 15 s."""

_FAILURE = struct.Struct("d1000s")
"""When a save last failed, and why."""

blueprint = Blueprint("health", __name__)


class Health:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        with snapshot(engine) as db:
            self._revision = stored_revision(db)
        # In memory that the workers share, because a full disk could not hold it.
        self._failure = mmap.mmap(-1, _FAILURE.size)

    def problem(self) -> str | None:
        """Why answers cannot be saved, or None. It tries a write: call it outside a transaction."""
        try:
            with transaction(self._engine) as db:
                if stored_revision(db) != self._revision:
                    return "Another version has upgraded the database. Restart this server with it."
                name = f"test write {secrets.token_hex(8)}"
                db.execute(insert(state).values(name=name, value=0))
                db.execute(delete(state).filter_by(name=name))
        except (DatabaseError, StorageError) as error:
            return f"Answers cannot be saved: {cause_of(error)}"
        file = sqlite_file(self._engine)
        if file and shutil.disk_usage(file.path).free < FULL_DISK_BYTES:
            return f"The disk that holds {file.path} is full. Make room on it."
        at, cause = _FAILURE.unpack(self._failure)
        if time() - at < FAILURE_SECONDS:
            return "The last save failed: " + str(cause.rstrip(b"\0"), "utf-8", "ignore")
        return None

    def note_failure(self, error: Exception) -> None:
        self._failure[:] = _FAILURE.pack(time(), cause_of(error).encode(errors="replace"))

    def note_success(self) -> None:
        self._failure[:] = _FAILURE.pack(0, b"")


def current_health() -> Health:
    health: Health = current_app.config["HEALTH"]
    return health


def cause_of(error: Exception) -> str:
    """The first line only, as PostgreSQL's later ones can quote a row."""
    return str(getattr(error, "orig", error)).partition("\n")[0]


@blueprint.get("/health")
def status() -> dict[str, str]:
    """200 if this server can save answers, and 503 if not."""
    _require_health()
    return {"status": "ok"}


@blueprint.before_app_request
def turn_away_arrivals() -> None:
    if request.endpoint in ("api.arrive", "api.enrol"):
        _require_health()


@blueprint.after_app_request
def note_saved_answers(response: Response) -> Response:
    if request.endpoint == "api.answers" and response.status_code == HTTPStatus.OK:
        current_health().note_success()
    return response


def _require_health() -> None:
    if problem := current_health().problem():
        raise UserError(problem)
