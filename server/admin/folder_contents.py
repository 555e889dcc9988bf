"""The files that a researcher keeps in a study's folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from server.payments.home import NOTE_PREFIX
from study.folder import DATABASE_FILE, SETTINGS_FILE

_DATABASE_FILES = {DATABASE_FILE + ending for ending in ("", "-wal", "-shm")}
_TOOLS_FOLDERS = (".git", "__pycache__", "node_modules")
_MAY_BE_LINKS = ("animals", "backups", "payments")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def users_files(folder: Path, *, other_studies: bool) -> Iterator[Path]:
    """All but the study's own database and its note, version control and Python environments.

    The database is left out because closing any handle on it would drop this process's locks.
    `other_studies` says whether to enter a folder that is a study itself, as a backup is.
    """
    marks = _ENVIRONMENT_MARKS if other_studies else (*_ENVIRONMENT_MARKS, SETTINGS_FILE)
    own = [folder / name for name in _DATABASE_FILES]
    for path in _walk(folder, marks, is_top=True):
        if path.name.startswith(NOTE_PREFIX):
            continue
        if path not in own and not any(_same_file(path, other) for other in own):
            yield path


def _walk(folder: Path, marks: tuple[str, ...], *, is_top: bool = False) -> Iterator[Path]:
    """Links to folders lead out of the study, so only those that it uses itself are followed."""
    for path in sorted(folder.glob("*")):
        if path.is_file():
            yield path
        elif path.is_symlink() and not (is_top and path.name in _MAY_BE_LINKS):
            continue
        elif not os.access(path, os.R_OK | os.X_OK):
            yield path  # so that the caller can name it
        elif path.name not in _TOOLS_FOLDERS and not any(os.path.lexists(path / m) for m in marks):
            yield from _walk(path, marks)


def _same_file(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except FileNotFoundError:
        return False
