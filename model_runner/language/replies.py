"""What an endpoint sends back, and the cache that keeps anything from being paid for twice."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from threading import Lock

from study.errors import UserError


@dataclass(frozen=True)
class Reply:
    text: str = ""
    cut_off: bool = False
    """Whether the reply ran into the limit on its tokens."""
    log_probability: float | None = None
    prompt_tokens: int | None = None
    model: str | None = None
    """What the server says that it ran, which may be more exact than what was asked for."""
    filtered: bool = False
    """Whether the service's content filter withheld any of it."""
    limit: int = 0
    """The most tokens that it was allowed."""


class ReplyCache:
    """Replies by the hash of their request.

    It holds no request and no participant's id, so it cannot be searched for a person. A reply
    may still quote the trials that it was given.
    """

    def __init__(self, folder: Path) -> None:
        self.path = folder / "cache" / "replies-v1.db"
        self._lock = Lock()

    def find(self, keys: list[str]) -> dict[str, Reply]:
        if not self.path.exists():
            return {}
        with self._open() as db:
            query = "SELECT key, reply FROM replies WHERE key IN (SELECT value FROM json_each(?))"
            rows = db.execute(query, [json.dumps(keys)])
            return {key: Reply(**json.loads(reply)) for key, reply in rows}

    def add(self, key: str, reply: Reply, *, overwrite: bool = True) -> None:
        insert = f"INSERT OR {'REPLACE' if overwrite else 'IGNORE'} INTO replies VALUES (?, ?)"
        with self._open() as db:
            db.execute(insert, [key, json.dumps(asdict(reply))])

    def rename(self, keys: list[tuple[str, str]]) -> None:
        """Move replies from old keys to new ones, in order, except where the new key is taken."""
        if keys and self.path.exists():
            with self._open() as db:
                db.executemany(
                    "UPDATE OR IGNORE replies SET key = ? WHERE key = ?",
                    [(new, old) for old, new in keys],
                )

    def forget(self, keys: list[str]) -> None:
        with self._open() as db:
            db.executemany("DELETE FROM replies WHERE key = ?", [[key] for key in keys])

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        """One transaction. Without row ids, the table does not keep the order of its replies."""
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self._lock, closing(sqlite3.connect(self.path, timeout=60)) as db, db:
                db.execute(
                    "CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, reply TEXT NOT NULL)"
                    " WITHOUT ROWID"
                )
                yield db
        except (OSError, sqlite3.Error) as error:
            raise UserError(
                f"The reply cache at {self.path} cannot be used: {error}. Check the disk. If the"
                " file is damaged, delete it; answers already in the study are not asked for again."
            ) from None
