"""What keeps a running study from being green: `check`'s problems, edited files and backups."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from time import monotonic

from sqlalchemy import Connection, exists, select

from server.admin.backup import last_backup
from server.admin.launch_check import problems
from server.dashboard.formatting import duration
from study.folder import SECRETS_FILE, SETTINGS_FILE, Study
from study.storage.tables import Source, participants

RECHECK_SECONDS = 60
OLDEST_BACKUP_SECONDS = 25 * 3600
"""A little over a day, so that a daily backup is always in time."""
READ_AT_START = (SETTINGS_FILE, "consent.md", "debrief.md", "words.toml", "animals/*")


class Readiness:
    """Make this when the server starts, so that it knows which files the server read."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._served = self._modified_times()
        self._secrets = study.secrets
        self._found: list[str] = []
        self._checked_at = -math.inf

    def problems(self) -> list[str]:
        """A file that was mended since the start is still a problem, until a restart."""
        if monotonic() - self._checked_at > RECHECK_SECONDS:
            by_heading = problems(self._study, quick=True)
            self._found = list(dict.fromkeys(chain(*by_heading.values())))
            self._checked_at = monotonic()
        changed = {name for name, _ in self._served.items() ^ self._modified_times().items()}
        found = self._found + [
            f"{name} has changed, but participants still get the old version. Restart the server."
            for name in sorted(changed)
        ]
        return [*self._changed_secrets(), *found]

    def _changed_secrets(self) -> Iterator[str]:
        now = replace(self._study).secrets  # a copy reads the file again
        if now.secret_key != self._secrets.secret_key:
            yield (
                "secret_key has changed since the server started. Put the old one back in"
                f" {SECRETS_FILE} before you restart, or nobody under way can save their answers."
                " Backups hold it. If it is lost or has leaked, `curriculab check` says what to do."
            )
        if now.study_id != self._secrets.study_id:
            yield (
                "study_id has changed since the server started. Put the old one back in"
                f" {SECRETS_FILE}, or the study will no longer open its database. Backups hold it."
            )

    def _modified_times(self) -> dict[str, float]:
        folder = self._study.folder
        paths = (path for pattern in READ_AT_START for path in folder.glob(pattern))
        return {path.relative_to(folder).as_posix(): path.stat().st_mtime for path in paths}


def backup_problems(db: Connection, now: float) -> Iterator[str]:
    """A study needs backups from its first real participant on."""
    if not db.scalar(select(exists().where(participants.c.source == Source.HUMAN))):
        return
    advice = "Run `curriculab backup` every day, and keep a copy on another machine."
    if (last := last_backup(db)) is None:
        yield f"The study has participants, and no backup. {advice}"
    elif now - last > OLDEST_BACKUP_SECONDS:
        yield f"The last backup is {duration(now - last)} old. {advice}"
