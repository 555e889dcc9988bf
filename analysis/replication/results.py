"""A replication's folder as tables, and accuracy for each seed or episode."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import pandas as pd

from analysis.inference import Estimate, contrast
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
        return cls(about, {name: _read(folder / f"{name}.csv") for name in about["tables"]})

    @property
    def controls(self) -> "ReplicationResults | None":
        """The controls, if they were run, as a replication of their own."""
        names = ("results", "curves", "metalearning")
        if "control-results" not in self.tables:
            return None
        return replace(self, tables={name: self.tables[f"control-{name}"] for name in names})

    @property
    def finetuning(self) -> dict[str, Any]:
        """The rule of the fine-tuning stage, where there was one."""
        return dict(self.about.get("finetuning") or self.about["settings"]["finetuning"])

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

    def distinct(self, column: str, **where: object) -> list[str]:
        """A column's values in `results.csv`, in the order that they were run."""
        rows = self.rows("results", **where) if where else self.tables["results"]
        return list(rows[column].unique())

    def rows(self, table: str, **where: object) -> pd.DataFrame:
        rows = self.tables[table]
        return rows[rows[list(where)].eq(pd.Series(where)).all(axis="columns")]

    def by_unit(self, table: str, **where: object) -> "pd.Series[float]":
        """Accuracy for each unit. Conditions share their units, so differences are paired."""
        return accuracy(self.rows(table, **where), self.unit_columns)

    def cell(self, cell: ResultKey) -> "pd.Series[float]":
        return self.by_unit("results", **cell._asdict())

    def level(self, **where: object) -> Estimate:
        """Mean accuracy over units. Where all score the same, the interval counts their answers."""
        units = self.by_unit("results", **where)
        answers = int(self.rows("results", **where)["total"].sum()) // len(units)
        return contrast([units], [1], answers=answers)


def accuracy(rows: pd.DataFrame, keys: list[str]) -> "pd.Series[float]":
    sums = rows.groupby(keys)[["correct", "total"]].sum()
    return sums["correct"] / sums["total"]


def _read(path: Path) -> pd.DataFrame:
    """A curriculum's name is text, even if it looks like a number or a missing value."""
    return pd.read_csv(path, converters={"curriculum": str})
