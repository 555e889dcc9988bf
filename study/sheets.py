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
from typing import Literal, TextIO

from study.errors import UserError
from study.files import open_text, require_file

_SEPARATORS = ",;\t"
_HEADER_WITHIN = 50
"""Lines at the top of a file among which its header is looked for."""

_LONGEST_ROW = 1_000_000
"""Characters. With this limit, reading a file takes little memory whatever its size."""

_NOT_CSV = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet file",
    b"\x1f\x8b": "a compressed file",
    b"$FL2": "an SPSS file",
    b"MATLAB ": "a MATLAB file",
}
"""How the other files that people keep tables in begin."""

_BLANKS = {"", "na", "n/a", "nan", "none", "null"}
"""How R, pandas, MATLAB and jsPsych write a missing value."""

_NUMBER = {
    ".": re.compile(r"[+-]?(\d+\.?\d*|\.\d+|[1-9]\d{0,2}([, ']\d{3})+(\.\d*)?)([eE][+-]?\d+)?"),
    ",": re.compile(r"[+-]?(\d+,?\d*|,\d+|[1-9]\d{0,2}([. ']\d{3})+(,\d*)?)([eE][+-]?\d+)?"),
}
"""A number under each decimal mark. The other mark may separate thousands."""

_PLAIN = re.compile(r"-?\d{1,20}(\.(\d\d?|\d{4,}))?")
"""The usual number, which has one meaning and is quick to read."""

# A spreadsheet set to another separator starts a new cell after a semicolon, tab or line break.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@])")
_GUARDED = re.compile(r"(^|[;\t\r\n])'(?=[\s\"]*[=+\-@])")


def safe_cell(text: str) -> str:
    """`text`, with an apostrophe wherever a spreadsheet might start a formula."""
    return _FORMULA.sub(r"\1'", text)


def original_cell(text: str) -> str:
    """`text` without the apostrophes that `safe_cell` adds."""
    return _GUARDED.sub(r"\1", text)


def csv_cell(value: object) -> object:
    """A value as our CSV files hold it. R reads TRUE and FALSE as logical, and True as text."""
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    return safe_cell(value) if isinstance(value, str) else value


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """`rows` as lines of CSV, with no text that a spreadsheet would run."""
    text = io.StringIO()
    csv.writer(UnixRows(text)).writerows(map(csv_cell, row) for row in rows)
    return text.getvalue()


class UnixRows(io.TextIOBase):
    r"""Takes a CSV writer's rows, which must end in \r\n, and ends each in \n.

    A writer quotes only the line breaks that its own ending has. Told to end rows in \n, it would
    leave a \r bare, and R and pandas would start a new row there.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file

    def write(self, row: str, /) -> int:
        return self._file.write(row.removesuffix("\r\n") + "\n")


@dataclass(frozen=True)
class Sheet:
    """A table in a file. Iterating reads its rows one at a time, without the empty ones."""

    path: Path
    max_bytes: int
    separator: str
    header_row: int
    header: list[str]
    columns: dict[str, int]
    """Where each of the columns that were asked for and found is."""
    may_be_text: Sequence[str] = ()
    """Columns that say nothing of the file's decimal mark, as "1,3" there may be a list."""

    @property
    def other_columns(self) -> list[str]:
        used = self.columns.values()
        return [name for index, name in enumerate(self.header) if name and index not in used]

    def __iter__(self) -> Iterator["Row"]:
        length = 0

        def lines() -> Iterator[str]:
            nonlocal length
            for line in islice(self.lines(), self.header_row, None):
                if (length := length + len(line)) >= _LONGEST_ROW:
                    raise csv.Error(f"it is over the limit of {_LONGEST_ROW:,} characters")
                yield line

        records = csv.reader(lines(), delimiter=self.separator, skipinitialspace=True, strict=True)
        named = max(index for index, name in enumerate(self.header) if name) + 1
        number = self.header_row
        try:
            for number, cells in enumerate(records, self.header_row + 1):
                length = 0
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

    def lines(self) -> Iterator[str]:
        return _lines(self.path, self.max_bytes)

    def problem(self, number: int, column: str, complaint: str) -> UserError:
        """`Row.problem` for a row that is no longer in memory."""
        return next(row for row in self if row.number == number).problem(column, complaint)

    @cached_property
    def decimal_mark(self) -> str | None:
        """The mark that the file's unambiguous numbers use, if they agree on one."""
        marks: set[str] = set()
        for row in self:
            for column in self.columns.keys() - self.may_be_text:
                if len(readings := _readings(row.text(column))) == 1:
                    marks.update(readings)
        if not marks and self.separator == ",":
            return None if any('"' in line for line in self.lines()) else "."
        return marks.pop() if len(marks) == 1 else None


@dataclass(frozen=True)
class Row:
    sheet: Sheet
    number: int
    """As a spreadsheet shows it."""
    cells: list[str]

    def text(self, column: str, form: Literal["NFC", "NFKC"] = "NFKC") -> str:
        """The cell without the spaces around it. An optional column that is absent gives "".

        Unicode's form NFKC makes full-width letters and the like plain. NFC leaves them as written.
        """
        index = self.sheet.columns.get(column)
        text = "" if index is None else unicodedata.normalize(form, self.cells[index]).strip()
        return text[1:] if text[:1] == "'" and _FORMULA.match(text[1:]) else text

    def is_blank(self, column: str) -> bool:
        return self.text(column).lower() in _BLANKS

    def decimal(self, column: str) -> float | None:
        """The cell as a finite number, or None if it is blank."""
        text = self.text(column)
        if _PLAIN.fullmatch(text):
            return float(text)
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
    require_file(path, max_bytes=max_bytes)
    _refuse_other_formats(path)
    candidates = [
        (number, separator, [cell.strip() for cell in cells])
        for number, line in enumerate(islice(_lines(path, max_bytes), _HEADER_WITHIN), 1)
        if line.strip()
        for separator in _SEPARATORS
        for cells in csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
    ]
    if not candidates:
        raise UserError(f"{path} is empty.")
    needed = set(map(column_key, required))
    number, separator, header = max(
        candidates, key=lambda c: len(needed & set(map(column_key, c[2])))
    )

    keys = [column_key(name) for name in header]
    if missing := [name for name in required if column_key(name) not in keys]:
        if len(missing) == len(required):
            raise UserError(
                f"{path} has no header row naming the columns {', '.join(required)}, with commas,"
                " semicolons or tabs between them."
            )
        raise UserError(
            f"{path}, row {number}: the header has no column {', '.join(missing)}. Add or rename"
            f" it. The header has: {', '.join(header)[:500]}."
        )
    found = [name for name in (*required, *optional) if column_key(name) in keys]
    if twice := [name for name in found if keys.count(column_key(name)) > 1]:
        raise UserError(f"{path}, row {number}: two columns are named {twice[0]}. Remove one.")
    columns = {name: keys.index(column_key(name)) for name in found}
    return Sheet(path, max_bytes, separator, number, header, columns)


def column_key(name: str) -> str:
    """Two names with one key are the same column."""
    return re.sub(r"[\W_]", "", name).casefold()


def _lines(path: Path, max_bytes: int) -> Iterator[str]:
    with open_text(path, max_bytes=max_bytes) as file:
        yield from iter(lambda: file.readline(_LONGEST_ROW), "")


def _refuse_other_formats(path: Path) -> None:
    with path.open("rb") as file:
        start = file.read(8)
    for signature, kind in _NOT_CSV.items():
        if start.startswith(signature):
            raise UserError(
                f'{path} is {kind}, not a CSV file. Save its table as CSV (in Excel, "CSV UTF-8").'
            )


@lru_cache(maxsize=4096)
def _readings(text: str) -> dict[str, float]:
    """What `text` means under each decimal mark that makes it a number."""
    text = text.replace("−", "-")
    return {
        mark: float(re.sub(f"[ '{other}]", "", text).replace(mark, "."))
        for mark, other in ((".", ","), (",", "."))
        if _NUMBER[mark].fullmatch(text)
    }
