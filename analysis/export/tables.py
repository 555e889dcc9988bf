"""Writing a table as one file."""

from pathlib import Path

import pandas as pd

from study.files import replacing
from study.sheets import UnixRows, csv_cell


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """UTF-8, with every digit of every number, and no text that a spreadsheet would run."""
    not_numbers = table.select_dtypes(["bool", "boolean", "category", "str", "object"])
    cells = {}
    for name, column in not_numbers.items():
        # A category is converted only once. Objects stay as they are, since some are lists.
        distinct = column if column.dtype == object else column.astype("category")
        cells[str(name)] = distinct.map(csv_cell, na_action="ignore")
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table.assign(**cells).to_csv(UnixRows(file), index=False, lineterminator="\r\n")


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        table.to_parquet(scratch, index=False)
