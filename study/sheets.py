"""Reading CSV files as people really save them, and writing cells that a spreadsheet won't run."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from study.errors import UserError
from study.files import read_text

_SEPARATORS = ",;\t"
_HEADER_WITHIN = 50
"""Lines at the top of a file among which its header is looked for."""

_BLANKS = {"", "na", "n/a", "nan", "none", "null"}
"""How R, pandas, MATLAB and jsPsych write a missing value."""

_NUMBER = {
    ".": re.compile(r"[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?)([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d+,?\d*|,\d+|[1-9]\d{0,2}([. ']\d{3})+(,\d*)?)([eE][+-]?\d+)?"),
}
"""A number under each decimal mark. The other mark may separate thousands."""

# A spreadsheet set to another separator starts a new cell after a semicolon, tab or line break.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")


def safe_cell(text: str) -> str:
    """`text`, with an apostrophe wherever a spreadsheet might start a formula."""
    return _FORMULA.sub(r"\1'", text)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """`rows` as lines of CSV, with no text that a spreadsheet would run."""
    text = io.StringIO()
    cells = ([safe_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    csv.writer(text, lineterminator="\n").writerows(cells)
    return text.getvalue()


@dataclass(frozen=True)
class Sheet:
    """A table in a file. Iterating gives its rows, without the empty ones."""

    path: Path
    content: str
    separator: str
    header_row: int
    header: list[str]
    columns: dict[str, int]
    """Where each of the columns that were asked for and found is."""

    @property
    def other_columns(self) -> list[str]:
        used = self.columns.values()
        return [name for index, name in enumerate(self.header) if name and index not in used]

    def __iter__(self) -> Iterator["Row"]:
        lines = islice(_lines(self.content), self.header_row, None)
        records = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        named = max(index for index, name in enumerate(self.header) if name) + 1
        number = self.header_row
        try:
            for number, cells in enumerate(records, self.header_row + 1):
                if not "".join(cells).strip():
                    continue
                if not named <= len(cells) <= len(self.header):
                    raise UserError(
                        f"{self.path}, row {number}: the header has {named} cells, and this row"
                        f" {len(cells)}. Delete the row if it is not data, or else look for a"
                        f" missing cell, or a value that holds {self.separator!r} and needs quotes."
                    )
                yield Row(self, number, cells)
        except csv.Error as error:
            raise UserError(
                f"{self.path}, row {number + 1}: {error}. Look for a stray quotation mark."
            ) from None

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that the file's unambiguous numbers use, if they agree on one."""
        marks: set[str] = set()
        for row in self:
            for column in self.columns:
                if len(readings := _readings(row.text(column))) == 1:
                    marks.update(readings)
        if not marks and self.separator == ",":
            return "." if '"' not in self.content else None
        return marks.pop() if len(marks) == 1 else None


@dataclass(frozen=True)
class Row:
    sheet: Sheet
    number: int
    """As a spreadsheet shows it."""
    cells: list[str]

    def text(self, column: str) -> str:
        """The cell without the spaces around it. An optional column that is absent gives ""."""
        index = self.sheet.columns.get(column)
        text = "" if index is None else unicodedata.normalize("NFKC", self.cells[index]).strip()
        return text[1:] if text[:1] == "'" and _FORMULA.match(text[1:]) else text

    def is_blank(self, column: str) -> bool:
        return self.text(column).lower() in _BLANKS

    def decimal(self, column: str) -> float | None:
        """The cell as a finite number, or None if it is blank."""
        text = self.text(column)
        if text.lower() in _BLANKS:
            return None
        readings = _readings(text)
        values = set(readings.values())
        if not values or not all(map(math.isfinite, values)):
            raise self.problem(column, "is not a number. Write digits alone, as in -1.5")
        if len(values) == 1:
            return values.pop()
        if self.sheet.decimal_mark is None:
            meanings = " or ".join(f"{value:g}" for value in sorted(values))
            advice = "Leave out thousands separators, or write a fourth decimal"
            raise self.problem(column, f"could mean {meanings}. {advice}")
        return readings[self.sheet.decimal_mark]

    def problem(self, column: str, complaint: str) -> UserError:
        """An error that names the file, row, column and value, and goes on with `complaint`."""
        value = repr(self.text(column)[:60]) if self.text(column) else "the empty cell"
        return UserError(
            f"{self.sheet.path}, row {self.number}, column {column}: {value} {complaint}."
        )


def read_sheet(
    path: Path, required: Sequence[str], optional: Sequence[str] = (), *, max_bytes: int
) -> Sheet:
    """Find the header that names the `required` columns, in any order, case and punctuation."""
    content = read_text(path, max_bytes=max_bytes)
    candidates = [
        (number, separator, [cell.strip() for cell in cells])
        for number, line in enumerate(islice(_lines(content), _HEADER_WITHIN), 1)
        if line.strip()
        for separator in _SEPARATORS
        for cells in csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
    ]
    if not candidates:
        raise UserError(f"{path} is empty.")
    needed = set(map(_key, required))
    number, separator, header = max(candidates, key=lambda c: len(needed & set(map(_key, c[2]))))

    keys = [_key(name) for name in header]
    if missing := [name for name in required if _key(name) not in keys]:
        if len(missing) == len(required):
            raise UserError(
                f"{path} has no header row naming the columns {', '.join(required)}, with commas,"
                " semicolons or tabs between them."
            )
        raise UserError(
            f"{path}, row {number}: the header has no column {', '.join(missing)}. Add or rename"
            f" it. The header has: {', '.join(header)[:500]}."
        )
    found = [name for name in (*required, *optional) if _key(name) in keys]
    if twice := [name for name in found if keys.count(_key(name)) > 1]:
        raise UserError(f"{path}, row {number}: two columns are named {twice[0]}. Remove one.")
    columns = {name: keys.index(_key(name)) for name in found}
    return Sheet(path, content, separator, number, header, columns)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _lines(content: str) -> Iterator[str]:
    """One line at a time, so that a large file is in memory only once."""
    return (match[0] for match in re.finditer(r".*\n|.+", content))


@lru_cache(maxsize=4096)
def _readings(text: str) -> dict[str, float]:
    """What `text` means under each decimal mark that makes it a number."""
    text = text.replace("−", "-")
    return {
        mark: float(re.sub(f"[ '{other}]", "", text).replace(mark, "."))
        for mark, other in ((".", ","), (",", "."))
        if _NUMBER[mark].fullmatch(text)
    }
