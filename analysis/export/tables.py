"""Writing a table as one file."""

from pathlib import Path

import pandas as pd

from study.files import replacing
from study.sheets import UnixRows, csv_cell


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """UTF-8, with every digit of every number, and no text that a spreadsheet would run."""
    cells = {
        str(name): table[name].astype("category").map(csv_cell, na_action="ignore")
        for name in table.select_dtypes(["bool", "boolean", "str"])
    } | {
        str(name): table[name].map(csv_cell, na_action="ignore")
        for name in table.select_dtypes(["category", "object"], exclude="str")
    }
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table.assign(**cells).to_csv(UnixRows(file), index=False, lineterminator="\r\n")


def write_parquet(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as scratch:
        table.to_parquet(scratch, index=False)
