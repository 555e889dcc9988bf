"""What a model can predict: its effects at every point of a sweep, and the range that they span."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from random import Random
from typing import Any

import numpy as np
import pandas as pd

from analysis.comparisons import Comparison, all_comparisons, hypothesised
from analysis.contrasts import COLUMNS, TableRow, tested_rows
from analysis.geometry import Floats
from analysis.page import points
from analysis.prediction.tables import COMPARISON
from study.progress import Progress
from study.settings import Settings
from study.settings.design import Design
from study.storage.tables import Source
from study.task.measures import GROUPS
from study.task.trial_sets import TrialSet, trial_sets

LEAST_KEPT = 0.5
"""People lapse, and their clicks stray. That is taken to shrink an effect by up to half."""

MOST_SEPARATORS = 3
POINT = ["estimate", "ci_low", "ci_high"]


def sets_of(design: Design) -> dict[TrialSet, int]:
    return trial_sets(design.schedule(design.curricula[0], Random(0)))


def sweep_table(learner: str, swept: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The report's effects and interactions at each `point`, from 1, with its `values` as JSON.

    `swept` is a table from `Sweeper.sweep`.
    """
    design, sizes = settings.design, sets_of(settings.design)
    trials = pd.DataFrame(list(sizes)).astype(dict.fromkeys(["stage", "phase", "group"], str))
    place = np.repeat(np.arange(len(sizes)), list(sizes.values()))
    person = swept[["curriculum", "rotation"]].assign(
        learner=swept["point"] + 1,
        source=Source.SIMULATED.value,
        participant=swept.groupby(["curriculum", "rotation", "schedule"]).ngroup(),
    )
    rows = []
    for _, some in person.groupby(swept["point"] // 16):  # a few points at a time, to save memory
        table = some.merge(trials.iloc[place], how="cross").assign(
            correct=np.stack(list(swept["accuracy"][some.index]))[:, place].ravel(),
            hit_radius=design.hit_radius,
            arena_radius=design.arena_radius,
        )
        rows += tested_rows(table, settings, lambda _: True)
    found = pd.DataFrame(rows, columns=COLUMNS)
    values = dict(zip(person["learner"], map(json.dumps, swept["values"]), strict=True))
    return found.assign(
        learner=learner, point=found["learner"], values=found["learner"].map(values)
    )


@dataclass(frozen=True)
class Range:
    """One model's effects on one comparison."""

    points: Floats
    """A row for each point: the estimate, and the two ends of its interval over schedules."""

    @property
    def lowest(self) -> float:
        return float(self.points[:, 0].min())

    @property
    def highest(self) -> float:
        return float(self.points[:, 0].max())

    @property
    def reach(self) -> tuple[float, float]:
        """The least and most that people who follow the model could show, on average."""
        low, high = float(self.points[:, 1].min()), float(self.points[:, 2].max())
        return min(low, LEAST_KEPT * low), max(high, LEAST_KEPT * high)

    def predicting(self, expect: str, smallest: float) -> int:
        """The points with a clear effect of that sign that matters, or with none that matters."""
        estimate, low, high = self.points.T
        agree = {
            "positive": (estimate >= smallest) & (low > 0),
            "negative": (estimate <= -smallest) & (high < 0),
            "none": abs(estimate) < smallest,
        }
        return int(agree[expect].sum())

    def where(self, expect: str, smallest: float) -> str:
        count = self.predicting(expect, smallest)
        return "everywhere" if count == len(self.points) else "somewhere" if count else "nowhere"

    def share_beyond(self, other: "Range", smallest: float) -> float:
        """The share of points that lie clearly outside another's reach, by enough to matter."""
        (estimate, low, high), (least, most) = self.points.T, other.reach
        above = (low > most) & (estimate >= other.highest + smallest)
        below = (high < least) & (estimate <= other.lowest - smallest)
        return float(np.mean(above | below))

    def __str__(self) -> str:
        return span_in_points(self.lowest, self.highest)

    @property
    def against(self) -> str:
        """The results that would count against the model."""
        low, high = (points(end, "+", 0) for end in self.reach)
        return f"below {low} or above {high}"


def span_in_points(low: float, high: float) -> str:
    return " to ".join(dict.fromkeys(points(end, "+", 0) for end in (low, high)))


Ranges = Mapping[str, Mapping[Comparison, Range]]
"""For each model that was swept."""


def whole_sweep(
    found: pd.DataFrame, swept: Mapping[str, pd.DataFrame], settings: Settings, progress: Progress
) -> pd.DataFrame:
    """The rows of `sweep.csv`. Point 0 is a model's own values, whose effects are in `found`."""
    tables = []
    for done, (learner, table) in enumerate(swept.items(), 1):
        tables.append(found[found["learner"] == learner].assign(point=0, values="{}"))
        tables += [] if table.empty else [sweep_table(learner, table, settings)]
        progress("Testing each point's effects", done, len(swept))
    return pd.concat(tables, ignore_index=True)[[*COLUMNS, "point", "values"]]


def values_in_words(sweep: pd.DataFrame) -> dict[str, list[str]]:
    """For each model, each point's values."""
    found: dict[str, list[str]] = {}
    for learner, _, text in sweep[["learner", "point", "values"]].drop_duplicates().to_numpy():
        words = ", ".join(f"{name} {value:.3g}" for name, value in json.loads(text).items())
        found.setdefault(learner, []).append(words or "its own values")
    return found


def ranges_of(sweep: pd.DataFrame) -> Ranges:
    """From the rows of `sweep.csv`."""
    ranges: dict[str, dict[Comparison, Range]] = {}
    for (learner, *_), rows in sweep.groupby(["learner", *COMPARISON], sort=False):
        own = Range(rows[POINT].to_numpy(dtype=float).round(5))
        ranges.setdefault(str(learner), {})[Comparison.in_row(dict(rows.iloc[0]))] = own
    return ranges


def to_store(ranges: Mapping[Comparison, Range]) -> list[TableRow]:
    return [each.columns | {"points": own.points.tolist()} for each, own in ranges.items()]


def stored_ranges(predictions: Sequence[dict[str, Any]]) -> Ranges:
    """From what `load_predictions` returned."""
    return {
        each["learner"]: {Comparison.in_row(row): Range(np.array(row["points"])) for row in rows}
        for each in predictions
        if (rows := each.get("sweep"))
    }


def main_comparisons(settings: Settings) -> list[Comparison]:
    """The hypotheses' comparisons, or without any, those on each kind of cue in the whole task."""
    kinds = [measure for measure in settings.design.measures if measure.cues not in GROUPS]
    return hypothesised(settings) or all_comparisons(settings.design.conditions, kinds, settings)


@dataclass(frozen=True)
class Separator:
    """A comparison on which one model of a pair can do what the other cannot."""

    comparison: Comparison
    ranges: dict[str, Range]
    beyond: dict[str, float]
    """The share of each model's points that lie outside the other's reach."""


def separators(ranges: Ranges, smallest: float) -> dict[tuple[str, str], list[Separator]]:
    """For each pair of models, the best few, which include the best for each of the two."""
    found = {}
    for first, second in combinations(ranges, 2):
        every = []
        for comparison in (each for each in ranges[first] if each in ranges[second]):
            a, b = ranges[first][comparison], ranges[second][comparison]
            beyond = {first: a.share_beyond(b, smallest), second: b.share_beyond(a, smallest)}
            if any(beyond.values()):
                every.append(Separator(comparison, {first: a, second: b}, beyond))
        every.sort(key=lambda each: -sum(each.beyond.values()))
        best = [
            max(own, key=lambda each: each.beyond[name])
            for name in (first, second)
            if (own := [each for each in every if each.beyond[name]])
        ]
        chosen = {each.comparison: each for each in best + every}
        found[first, second] = list(chosen.values())[:MOST_SEPARATORS]
    return found


def separator_table(found: Mapping[tuple[str, str], list[Separator]]) -> pd.DataFrame:
    rows = [
        {"learner": name, "other": other, **each.comparison.columns}
        | {"lowest": each.ranges[name].lowest, "highest": each.ranges[name].highest}
        | {"beyond_other": each.beyond[name]}
        for pair, own in found.items()
        for each in own
        for name, other in (pair, pair[::-1])
    ]
    numbers = ["lowest", "highest", "beyond_other"]
    return pd.DataFrame(rows, columns=["learner", "other", *COMPARISON, *numbers])
