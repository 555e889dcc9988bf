"""Reading users' text files, and writing ours so that an interruption leaves no half file."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from study.errors import UserError


def read_text(path: Path, *, max_bytes: int) -> str:
    with open_text(path, max_bytes=max_bytes) as file:
        return file.read()


@contextmanager
def open_text(path: Path, *, max_bytes: int) -> Iterator[TextIO]:
    """Open a user's UTF-8 file, to read it a line at a time."""
    require_file(path, max_bytes=max_bytes)
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise UserError(
            f'{path} is not UTF-8 text. Save it again as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def require_file(path: Path, *, max_bytes: int) -> None:
    if not path.is_file():
        raise UserError(f"There is no file at {path}.")
    if path.stat().st_size > max_bytes:
        raise UserError(f"{path} is over the limit of {max_bytes / 1e6:g} MB for such a file.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes `path`'s place only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
