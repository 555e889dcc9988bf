"""`check`'s problems, as they stand for a server that is already running."""

import math
from dataclasses import replace
from time import monotonic

from server.admin.launch_check import problems
from study.folder import SETTINGS_FILE, Study

RECHECK_SECONDS = 60
READ_AT_START = (SETTINGS_FILE, "consent.md", "debrief.md", "words.toml", "animals/*")


class Readiness:
    """Make this when the server starts, so that it knows which files the server read."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._served = self._modified_times()
        self._key = study.secrets.secret_key
        self._found: list[str] = []
        self._checked_at = -math.inf

    def problems(self) -> list[str]:
        """A file that was mended since the start is still a problem, until a restart."""
        if monotonic() - self._checked_at > RECHECK_SECONDS:
            by_heading = problems(self._study, quick=True)
            self._found = [problem for found in by_heading.values() for problem in found]
            self._checked_at = monotonic()
        changed = {name for name, _ in self._served.items() ^ self._modified_times().items()}
        found = self._found + [
            f"{name} has changed, but participants still get the old version. Restart the server."
            for name in sorted(changed)
        ]
        if replace(self._study).secrets.secret_key != self._key:  # a copy reads the file again
            found.append("secret_key has changed since the server started. Run `curriculab check`.")
        return found

    def _modified_times(self) -> dict[str, float]:
        folder = self._study.folder
        paths = (path for pattern in READ_AT_START for path in folder.glob(pattern))
        return {path.relative_to(folder).as_posix(): path.stat().st_mtime for path in paths}
