"""Whether a table that was made again is the one that an archive holds, and where it is not."""

import csv
import math
from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from analysis.archive.records import damaged
from analysis.page import counted
from study.files import open_text

RELATIVE, ABSOLUTE = 1e-6, 1e-9
"""How far two numbers may differ: by this share, or, except for p-values, by this amount."""

MAX_TABLE_BYTES = 500_000_000
_SHOWN = 3


def differences(archived: Path, made: Path) -> list[str]:
    """A phrase for each of the first few cells that differ. The header is row 1."""
    theirs, ours = _rows(archived), _rows(made)
    if (header := next(ours)) != next(theirs, None):
        return [f"its columns should be {', '.join(header)}"]
    said, cells = list[str](), 0
    for number, (old, new) in enumerate(zip_longest(theirs, ours), 2):
        if old == new:
            continue
        if old is None or new is None or len(old) != len(new):
            what = "is missing" if old is None else "should not be there"
            return [*said, f"row {number} {'has other columns' if old and new else what}"]
        for column, was, now in zip(header, old, new, strict=True):
            if not _alike(was, now, column) and (cells := cells + 1) <= _SHOWN:
                shown = f"holds {was!r:.60}, and the data give {now!r:.60}"
                said.append(f"row {number}, column {column} {shown}")
    return said + [f"and {counted(cells - _SHOWN, 'more cell')}"] * (cells > _SHOWN)


def _rows(path: Path) -> Iterator[list[str]]:
    with open_text(path, max_bytes=MAX_TABLE_BYTES) as file:
        try:
            yield from csv.reader(iter(lambda: file.readline(1_000_000), ""))
        except csv.Error as error:
            raise damaged(path, str(error)) from None


def _alike(was: str, now: str, column: str) -> bool:
    is_p = column == "p" or column.startswith("p_")
    try:
        return was == now or math.isclose(
            float(was), float(now), rel_tol=RELATIVE, abs_tol=0 if is_p else ABSOLUTE
        )
    except ValueError:
        return False
