"""Who and what the analysis rests on: the flow of participants, and each learner's coverage."""

import math

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from study.storage.tables import Status

LEFT_EARLY = {
    Status.CONSENTED: "did not start the task",
    Status.FAILED_CHECK: "failed the comprehension check",
    Status.WITHDRAWN: "withdrew",
    Status.ACTIVE: "did not finish",
}
SHUFFLES = 19_999


def participant_flow(participants: pd.DataFrame) -> pd.DataFrame:
    """Count `load_participants(study)` by outcome and condition. Everyone is counted once.

    The condition is empty for those who left before they were given one.
    """
    excluded = "excluded: " + participants["excluded"]
    left = participants["status"].map(LEFT_EARLY).astype("str")
    outcome = left.fillna(excluded).fillna("analysed")
    order = [*LEFT_EARLY.values(), *sorted(excluded.dropna().unique()), "analysed"]
    rows = participants.assign(outcome=pd.Categorical(outcome, order))
    keys = ["outcome", "source", "rotation", "curriculum"]
    return rows.groupby(keys, dropna=False).size().reset_index(name="n")


def loss_by_condition(participants: pd.DataFrame) -> pd.DataFrame:
    """How many of those who were given each condition are not analysed, for whatever reason.

    `p` is the same in every row. It tests that all conditions lose the same share of people.
    """
    conditions = participants.groupby(["source", "rotation", "curriculum"])["usable"]
    table = conditions.agg(assigned="size", analysed="sum").reset_index()
    table["lost"] = table["assigned"] - table["analysed"]
    return table.assign(p=equal_shares_p(table[["lost", "analysed"]].to_numpy(dtype=int)))


def equal_shares_p(counts: NDArray[np.int_]) -> float:
    """Pearson's test that conditions lost one share, from a row of lost and kept for each.

    It shuffles who was lost, as counts are often too small for χ² itself.
    """
    counts = counts[counts.sum(axis=1) > 0]
    lost, assigned = counts[:, 0], counts.sum(axis=1)
    if len(counts) < 2 or not 0 < lost.sum() < assigned.sum():
        return math.nan
    shuffles = np.random.default_rng(1).multivariate_hypergeometric(assigned, lost.sum(), SHUFFLES)
    # Given the totals, Pearson's statistic rises with this sum.
    observed, shuffled = ((each**2 / assigned).sum(axis=-1) for each in (lost, shuffles))
    return float(1 + np.sum(shuffled >= observed - 1e-9)) / (1 + SHUFFLES)


def coverage(trials: pd.DataFrame) -> pd.DataFrame:
    """For each learner: the participants it covers, and how many of its answers are usable.

    `invalid` is the share of answers that were missed or could not be parsed. `invalid_mass` is
    the mean probability that a model gave to anything but the 25 locations.
    """
    rows = trials[["learner", "source", "participant", "correct", "p_invalid"]].assign(
        invalid=trials["response_x"].isna(), scored=trials["p_invalid"].notna()
    )
    table = rows.groupby(["learner", "source"]).agg(
        participants=("participant", "nunique"),
        answers=("correct", "size"),
        invalid=("invalid", "mean"),
        with_probabilities=("scored", "mean"),
        invalid_mass=("p_invalid", "mean"),
    )
    return table.reset_index()
