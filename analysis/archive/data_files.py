"""Writing a typed CSV file, and reading one that a stranger sent. Both go a part at a time."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pyarrow import compute, csv

from analysis.archive.records import damaged
from study.files import require_file
from study.sheets import original_cell, safe_cell

MAX_TEXT = 2000


@dataclass(frozen=True)
class Column:
    kind: Any
    """Its type in Arrow."""
    meaning: str = ""
    optional: bool = False
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    def means(self, meaning: str) -> Self:
        return replace(self, meaning=meaning)

    def rules(self, cells: Any) -> Iterator[tuple[Any, str]]:
        """Whether each cell keeps a rule, and what to say of one that does not."""
        if not self.optional:
            yield cells.is_valid(), "is empty"
        if self.limits:
            low, high = self.limits
            within = compute.greater_equal(cells, low), compute.less_equal(cells, high)
            yield compute.and_(*within), f"should be from {low:g} to {high:g}"
        if self.choices:
            known = compute.is_in(cells, pa.array([*map(str, self.choices), None]))
            yield known, f"should be one of {', '.join(self.choices)}"
        if self.kind == pa.string():
            short = compute.less_equal(compute.utf8_length(cells), MAX_TEXT)
            yield short, f"is over the limit of {MAX_TEXT} characters"


@dataclass(frozen=True)
class DataFile:
    name: str
    about: str
    max_bytes: int
    columns: dict[str, Column]

    def write(self, archive: Path, parts: Iterable[Mapping[str, Any]]) -> None:
        """Each part gives some rows, as a list or an array for each column. Others are ignored."""
        (path := archive / self.name).parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(f"{','.join(self.columns)}\n".encode())
            for part in parts:
                cells = {name: _for_csv(part[name], c.kind) for name, c in self.columns.items()}
                csv.write_csv(pa.table(cells), file, csv.WriteOptions(include_header=False))

    def write_rows(self, archive: Path, rows: Iterable[Mapping[Any, Any]]) -> None:
        held = list(rows)
        self.write(archive, [{name: [row[name] for row in held] for name in self.columns}])

    def read(self, archive: Path) -> Iterator[Any]:
        """Checked batches of rows."""
        require_file(path := archive / self.name, max_bytes=self.max_bytes)
        kinds, row = {name: column.kind for name, column in self.columns.items()}, 2
        try:
            with csv.open_csv(
                path,
                csv.ReadOptions(use_threads=False),
                csv.ParseOptions(newlines_in_values=True),
                csv.ConvertOptions(
                    column_types=kinds,
                    include_columns=list(kinds),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ) as batches:
                for batch in batches:
                    self._check(batch, path, row)
                    row += len(batch)
                    yield batch
        except pa.ArrowException as error:
            raise damaged(path, repr(str(error))[1:-1][:200]) from None

    def rows(self, archive: Path) -> Iterator[dict[str, Any]]:
        for batch in self.read(archive):
            cells = zip(*map(python_values, batch.columns), strict=True)
            yield from (dict(zip(self.columns, row, strict=True)) for row in cells)

    def _check(self, batch: Any, path: Path, first_row: int) -> None:
        for name, column in self.columns.items():
            for kept, complaint in column.rules(batch[name]):
                if (at := compute.index(kept, False).as_py()) >= 0:
                    raise damaged(path, f"row {first_row + at}, column {name} {complaint}")


def python_values(cells: Any) -> list[Any]:
    """A column of a batch, with its texts as they were before they were written."""
    if cells.type == pa.string():
        cells = _edited(cells, original_cell)
    return list(cells.to_pylist())


def _for_csv(values: Any, kind: Any) -> Any:
    """As in our other CSV files: TRUE and FALSE, and no text that a spreadsheet would run."""
    cells = pa.array(values, kind, from_pandas=True)
    if kind == pa.bool_():
        return compute.if_else(cells, "TRUE", "FALSE")
    return _edited(cells, safe_cell) if kind == pa.string() else cells


def _edited(texts: Any, edit: Any) -> Any:
    coded = texts.dictionary_encode()
    return pa.array(map(edit, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)
