"""Another lab's own columns, which `import --keep` carries through to the trial table."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, insert, select

from analysis.trials import COLUMNS, PROBABILITY_COLUMNS, REPLY_COLUMN
from study.errors import UserError
from study.sheets import Row, Sheet, column_key
from study.storage.tables import kept_columns

MAX_COLUMNS = 100
MAX_LENGTH = 1000
_OURS = {column_key(name) for name in (*COLUMNS, *PROBABILITY_COLUMNS, *REPLY_COLUMN, "cues")}
_NUMBER = re.compile(r"[+−-]?(0|[1-9]\d{0,14})?([.,]\d+)?([eE][+-]?\d{1,2})?")
"""Not a code such as 007, nor one too long to survive as a number."""


class KeptCell(NamedTuple):
    """Both are None for an empty cell. Only a column of nothing but numbers is kept as numbers."""

    text: str | None
    number: float | None


def kept_names(given: str | Sequence[str]) -> list[str]:
    """From a list, or from text such as "site,age"."""
    names = [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]
    names = list({column_key(name): name for name in names if name}.values())
    if len(names) > MAX_COLUMNS:
        raise UserError(f"--keep names more than the limit of {MAX_COLUMNS} columns.")
    for name in names:
        if column_key(name) in _OURS:
            raise UserError(
                f"--keep names {name!r}, and the trial table has such a column of its own. To keep"
                " yours as well, rename it in the file."
            )
        if not re.fullmatch(r"[^\W\d_][\w .()-]{0,59}", name):
            raise UserError(
                f"--keep names {name!r:.80}. Write up to 60 letters, digits and underscores,"
                " beginning with a letter. Punctuation in the file's header need not match."
            )
    return names


def read_kept(row: Row, name: str) -> KeptCell:
    text = row.text(name, "NFC")
    if len(text) > MAX_LENGTH:
        raise row.problem(name, f"is over the limit of {MAX_LENGTH} characters")
    if text.lower() in ("", "na", "nan"):  # "none" may well be a value
        return KeptCell(None, None)
    return KeptCell(text, row.decimal(name) if _is_number(text, row.sheet) else None)


def _is_number(text: str, sheet: Sheet) -> bool:
    """In a file that writes 1.5 and has commas between cells, "1,3" may be two ticked options."""
    if not (_NUMBER.fullmatch(text) and re.match(r"\W{0,2}\d", text)):
        return False
    return "," not in text or sheet.separator != "," or sheet.decimal_mark == ","


def store_kept(
    db: Connection,
    sheet: Sheet,
    participant: str,
    cells: dict[tuple[int, int], dict[str, KeptCell]],
    textual: Collection[str],
) -> None:
    """`cells` are by the file's row and the trial. Somebody imported earlier can gain a column."""
    own = select(*kept_columns.c["name", "cells"]).filter_by(participant=participant)
    stored = {column_key(name): dict(pairs) for name, pairs in db.execute(own)}
    for name in next(iter(cells.values())):
        values = {
            place: each[name].text if name in textual else each[name].number
            for place, each in cells.items()
        }
        if (before := stored.get(column_key(name))) is None:
            pairs = [(trial, value) for (_, trial), value in values.items()]
            db.execute(insert(kept_columns).values(participant=participant, name=name, cells=pairs))
            continue
        for (row, trial), each in cells.items():
            now = each[name]
            if before[trial] != (now.number if isinstance(before[trial], float) else now.text):
                complaint = f"differs from the study's {before[trial]!r}, which never changes"
                raise sheet.problem(row, name, complaint)
