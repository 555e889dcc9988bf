"""What each learner's clicks on novel cues say about the rule that they have found."""

import math
from enum import StrEnum

import numpy as np
import pandas as pd
from statsmodels.stats.proportion import proportion_confint

from analysis.accuracy import WHO, measured
from analysis.geometry import Floats, on_grid
from analysis.inference import ALPHA
from study.task.grid import ROTATIONS_WITH_A_RULE

SPREADS = (0.1, 0.15, 0.2, 0.3, 0.4)
"""The standard deviations, in arena units, among which each account's Gaussian is fitted. A wider
one would cover neighbouring locations, and make generalisers of those who know one axis."""

LAPSE = 0.05
"""The share of clicks that every account leaves to a uniform guess."""

FEWEST_CLICKS = 8
ACQUIRED = math.log(1000)
"""The log-likelihood ratio over guessing at which an axis counts as acquired."""


class Strategy(StrEnum):
    GUESSING = "guessing"
    COLOUR_AXIS = "colour_axis"
    ANIMAL_AXIS = "animal_axis"
    BOTH_AXES = "both_axes"


def novel_clicks(trials: pd.DataFrame) -> pd.DataFrame:
    """Each click on a novel cue, with its target."""
    place = ["target_x", "target_y", "response_x", "response_y", "arena_radius"]
    rows = measured(trials, ["round", "colour_sets_x", *place])
    return rows[(rows["cues"] == "novel") & rows["response_x"].notna()]


def click_errors(trials: pd.DataFrame) -> pd.DataFrame:
    """`novel_clicks`, with their errors along each feature's axis. Scrambled tasks have no axes."""
    rows = novel_clicks(trials)
    rows = rows[rows["rotation"].isin(ROTATIONS_WITH_A_RULE)]
    target = on_grid(rows, "target")
    error = on_grid(rows, "response") - target
    swap = ~rows["colour_sets_x"].to_numpy(dtype=bool)
    target[swap], error[swap] = target[swap, ::-1], error[swap, ::-1]
    return rows.assign(
        colour_target=target[:, 0],
        animal_target=target[:, 1],
        colour_error=error[:, 0],
        animal_error=error[:, 1],
    )


def strategies(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each learner and participant with a rule to find, and enough novel clicks.

    `strategy` is the account with the best BIC on the second half of the rounds, and a
    `generaliser` is better explained there by both axes than by guessing. `colour_round` and
    `animal_round` are the likeliest round from which that axis was right; empty if it never was.
    """
    clicks = click_errors(trials)
    units = clicks.groupby(WHO)
    table, unit = units["round"].agg(last="max").reset_index(), units.ngroup().to_numpy()
    rounds = np.arange(1, max(table["last"], default=1) + 1)
    cell = unit * len(rounds) + clicks["round"].to_numpy() - 1

    def by_round(values: Floats) -> Floats:
        sums = np.bincount(cell, values, minlength=len(table) * len(rounds))
        return sums.reshape(len(table), len(rounds)).astype(float)

    # Indexed by spread, account (colour, animal, both), row of the table, and round.
    evidence = np.array([[by_round(r) for r in _log_ratios(clicks, sd)] for sd in SPREADS])
    late = rounds > table.pop("last").to_numpy()[:, None] // 2
    count = (by_round(np.ones(len(clicks))) * late).sum(axis=1)
    fitted = (evidence * late).sum(axis=3).max(axis=0) - np.log(count) / 2
    best = np.vstack([np.zeros(len(table)), fitted]).argmax(axis=0)
    table["strategy"] = pd.Categorical.from_codes(best, pd.Index([s.value for s in Strategy]))
    table["generaliser"] = fitted[2] > 0

    from_then_on = evidence[..., ::-1].cumsum(axis=3)[..., ::-1].max(axis=0)
    for axis, gain in zip(("colour", "animal"), from_then_on, strict=False):
        first = pd.Series(rounds[gain.argmax(axis=1)], dtype="Int64")
        table[f"{axis}_round"] = first.where(gain.max(axis=1) > ACQUIRED)
    table["clicks"] = count.astype(int)
    return table[table["clicks"] >= FEWEST_CLICKS].reset_index(drop=True)


def strategy_shares(table: pd.DataFrame) -> pd.DataFrame:
    """Sum up `strategies(trials)` by condition. Rounds are medians of the `_acquired` count."""
    chosen = {s.value: table["strategy"] == s for s in Strategy}
    shares = (
        table.assign(**chosen)
        .astype({"colour_round": float, "animal_round": float})
        .groupby(["learner", "source", "rotation", "curriculum"])
        .agg(
            n=("strategy", "size"),
            **{name: (name, "mean") for name in chosen},
            colour_round=("colour_round", "median"),
            colour_acquired=("colour_round", "count"),
            animal_round=("animal_round", "median"),
            animal_acquired=("animal_round", "count"),
            generalisers=("generaliser", "mean"),
        )
    )
    successes = (shares["generalisers"] * shares["n"]).round()
    low, high = proportion_confint(successes, shares["n"], ALPHA, method="beta")  # Clopper-Pearson
    return shares.assign(ci_low=low, ci_high=high).reset_index()


def _log_ratios(clicks: pd.DataFrame, spread: float) -> list[Floats]:
    """Each click's density under the colour's axis, the animal's, and both, over a guess's."""
    radius = clicks["arena_radius"].to_numpy()
    along, across = [], []
    for axis in "colour", "animal":
        z = clicks[f"{axis}_error"].to_numpy() / spread
        along.append(np.exp(-(z**2) / 2) / (spread * math.sqrt(2 * math.pi)))
        across.append(1 / (2 * np.sqrt(radius**2 - clicks[f"{axis}_target"].to_numpy() ** 2)))
    densities = along[0] * across[0], along[1] * across[1], along[0] * along[1]
    return [np.log(LAPSE + (1 - LAPSE) * density * math.pi * radius**2) for density in densities]
