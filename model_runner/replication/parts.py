"""The parts of a replication. Each is kept in a file of its own, and is not done twice."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from model_runner.jobs import Pool
from model_runner.replication.episodes import Tables
from study.errors import UserError
from study.files import replacing
from study.fingerprint import fingerprint
from study.progress import Progress

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Part:
    folder: Path
    name: str
    inputs: dict[str, Any]
    """All else that decides the rows. Other inputs give another file."""
    work: Callable[[], Tables]

    @property
    def path(self) -> Path:
        return self.folder / f"{self.name}-{fingerprint(self.inputs)}.json"

    def do(self) -> None:
        tables = self.work()
        with replacing(self.path) as scratch:
            scratch.write_text(json.dumps({"checksum": self._checksum(tables), "tables": tables}))

    def saved(self) -> Tables | None:
        if not self.path.exists():
            return None
        try:
            match json.loads(self.path.read_bytes()):
                case {"checksum": checksum, "tables": dict(tables)}:
                    if checksum == self._checksum(tables):
                        return tables
        except ValueError:
            pass
        log.warning("%s is damaged, so that part is being done again.", self.path)
        return None

    def _checksum(self, tables: Tables) -> str:
        return fingerprint([self.path.name, tables])


def complete(parts: Sequence[Part], pool: Pool, progress: Progress) -> Tables:
    """Do the parts that are missing, and join all their rows in the order of `parts`."""
    missing = [part for part in parts if part.saved() is None]
    finished = len(parts) - len(missing)

    def count(_part: Part, _nothing: None) -> None:
        nonlocal finished
        finished += 1
        progress("Replication jobs", finished, len(parts))

    progress("Replication jobs", finished, len(parts))
    pool.run(Part.do, missing, count)
    joined: Tables = {}
    for part in parts:
        if (tables := part.saved()) is None:
            raise UserError(
                f"A job ended, but {part.path} is not here. On a cluster, --out must be a folder"
                " that every node shares. Run the command again to carry on."
            )
        for name, rows in tables.items():
            joined.setdefault(name, []).extend(rows)
    return joined
