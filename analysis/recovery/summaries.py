"""How well planted parameters come back, and how often the generating model wins."""

import math
from collections.abc import Callable
from enum import StrEnum

import numpy as np
import pandas as pd

from analysis.page import listed, number, percent
from study.task.likelihood import Response

GOOD, ROUGH = 0.8, 0.5
"""Rank correlations that count as recovery, and as rough recovery. The first is also the share of
its own participants that a model must win."""

FEW = 30
"""With fewer simulated participants than this, the verdicts come with a caution."""


class Recovered(StrEnum):
    YES = "recovered"
    ROUGHLY = "roughly recovered"
    NO = "not identified"


def rank_correlation(rows: pd.DataFrame) -> float:
    """Spearman's, of planted with fitted values. NaN for under four, or if either is constant."""
    if len(rows) < 4 or min(rows["planted"].nunique(), rows["fitted"].nunique()) < 2:
        return math.nan
    return float(rows["planted"].corr(rows["fitted"], method="spearman"))


def recovery(parameters: pd.DataFrame) -> pd.DataFrame:
    """A row for each parameter, with a 95% interval by Fisher's z and Bonett and Wright's error."""
    rows = []
    for (learner, parameter), own in parameters.groupby(["learner", "parameter"], sort=False):
        rho, low, high = rank_correlation(own), math.nan, math.nan
        if abs(rho) < 1:
            error = math.sqrt((1 + rho**2 / 2) / (len(own) - 3))
            low, high = np.tanh(math.atanh(rho) + 1.96 * error * np.array([-1, 1]))
        verdict = Recovered.NO
        if rho >= ROUGH and not low <= 0:
            verdict = Recovered.YES if rho >= GOOD else Recovered.ROUGHLY
        rows.append(
            {"learner": learner, "parameter": parameter, "participants": len(own)}
            | {"rank_correlation": rho, "ci_low": low, "ci_high": high}
            | {"verdict": verdict.value}
        )
    return pd.DataFrame(rows)


def wins(fits: pd.DataFrame) -> pd.Series:
    """For each row: 1 if that model best predicts that participant, or its share of a tie."""
    person = [fits["generating"], fits["participant"]]
    best = fits["log_likelihood"] >= fits["log_likelihood"].groupby(person).transform("max") - 1e-6
    return best / best.groupby(person).transform("sum")


def confusion(fits: pd.DataFrame) -> pd.DataFrame:
    """The share of each generating model's participants whom each fitted model predicts best."""
    pairs = fits.assign(win=wins(fits)).groupby(["generating", "fitted"], sort=False)
    table = pairs.agg(participants=("win", "size"), wins=("win", "sum")).reset_index()
    order = {name: at for at, name in enumerate(fits["generating"].unique())}
    table = table.sort_values(["generating", "fitted"], key=lambda names: names.map(order))
    return table.assign(share=table["wins"] / table["participants"]).reset_index(drop=True)


def by_rotation(
    summary: Callable[[pd.DataFrame], pd.DataFrame], rows: pd.DataFrame
) -> pd.DataFrame:
    """A summary of each rotation apart, as a model may be clear in one and lost in another."""
    parts = {rotation: summary(own) for rotation, own in rows.groupby("rotation", sort=False)}
    return pd.concat(parts, names=["rotation"]).reset_index(0).reset_index(drop=True)


def about_parameters(recovered: pd.DataFrame) -> list[str]:
    """Scatter and lapse are left to the table: they are no part of any model's theory."""
    own, said = recovered[~recovered["parameter"].isin(Response._fields)], []
    for verdict, verb in {
        Recovered.YES: "recovers",
        Recovered.ROUGHLY: "only roughly recovers",
        Recovered.NO: "cannot identify",
    }.items():
        names = [
            f"{row['learner']}’s {row['parameter']} ({number(row['rank_correlation'])})"
            for row in own[own["verdict"] == verdict].to_dict("records")
        ]
        if names:
            said.append(f"This design {verb} {listed(names)}.")
    return said


def about_models(confused: pd.DataFrame) -> list[str]:
    """From the confusions of each rotation."""
    if confused["fitted"].nunique() < 2:
        return ["Name two models or more to see whether this design tells them apart."]
    parts = confused.groupby("rotation", sort=False)
    return [f"On the {name} task, {said}" for name, own in parts for said in _confusions(own)]


def _confusions(confused: pd.DataFrame) -> list[str]:
    is_own = confused["generating"] == confused["fitted"]
    said = []
    for own in confused[is_own & (confused["share"] < GOOD)].to_dict("records"):
        others = confused[~is_own & (confused["generating"] == own["generating"])]
        rivals = others[others["share"] > 0].sort_values("share", ascending=False)
        taken_for = [
            f"{name} ({percent(share)})" for name, share in rivals[["fitted", "share"]].values
        ]
        said.append(
            f"this design cannot reliably pick out {own['generating']}: it wins for"
            f" {percent(own['share'])} of its own participants, and is confused with"
            f" {listed(taken_for)}."
        )
    lowest = percent(confused["share"][is_own].min())
    return said or [
        "this design tells the models apart. The hardest to pick out wins for"
        f" {lowest} of its own participants."
    ]
