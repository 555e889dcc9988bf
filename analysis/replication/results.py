"""A replication's folder as tables, and accuracy for each seed or episode."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from analysis.replication.published import ResultKey
from study.errors import UserError

FORMAT = 1


@dataclass(frozen=True)
class ReplicationResults:
    about: dict[str, Any]
    """The contents of `replication.json`."""
    tables: dict[str, pd.DataFrame]

    @classmethod
    def load(cls, folder: Path) -> Self:
        about = json.loads((folder / "replication.json").read_text(encoding="utf-8"))
        if about["format"] > FORMAT:
            raise UserError(f"{folder} was written by a newer curriculab. Upgrade to open it.")
        return cls(about, {name: pd.read_csv(folder / f"{name}.csv") for name in about["tables"]})

    @property
    def model(self) -> str:
        return str(self.about["model"])

    @property
    def is_network(self) -> bool:
        return self.model.startswith("network")

    @property
    def unit(self) -> str:
        """What intervals generalise over. One network, or one language model, has only episodes."""
        return "seed" if self.is_network and len(self.about["seeds"]) > 1 else "episode"

    @property
    def unit_columns(self) -> list[str]:
        return ["seed"] if self.unit == "seed" else ["seed", "episode"]

    def rows(self, table: str, **where: object) -> pd.DataFrame:
        rows = self.tables[table]
        return rows[rows[list(where)].eq(pd.Series(where)).all(axis="columns")]

    def by_unit(self, table: str, **where: object) -> "pd.Series[float]":
        """Accuracy for each unit. Conditions share their units, so differences are paired."""
        return accuracy(self.rows(table, **where), self.unit_columns)

    def cell(self, cell: ResultKey) -> "pd.Series[float]":
        return self.by_unit("results", **cell._asdict())


def accuracy(rows: pd.DataFrame, keys: list[str]) -> "pd.Series[float]":
    sums = rows.groupby(keys)[["correct", "total"]].sum()
    return sums["correct"] / sums["total"]
