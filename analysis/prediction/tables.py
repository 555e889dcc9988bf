"""The models' effects: how they vary over networks, and where the models disagree."""

import numpy as np
import pandas as pd

from analysis.accuracy import MEASURE, NETWORK, measures_in
from analysis.comparisons import all_comparisons
from analysis.contrasts import participant_accuracy
from study.settings import Settings

COMPARISON = ["contrast", "rotation", *MEASURE]


def effects_by_network(trials: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Each network's own estimate of each effect, for the learners that are populations."""
    rows = []
    if NETWORK in trials:
        people = trials[["learner", "participant", NETWORK]].dropna().drop_duplicates()
        each = participant_accuracy(trials, settings).merge(people)
        for (learner, network), own in each.groupby(["learner", NETWORK]):
            means = own.groupby([*MEASURE, "curriculum", "rotation"])["accuracy"].mean().to_dict()
            measures = [measure for measure in measures_in(own) if not measure.rounds]
            for comparison in all_comparisons(settings.design.conditions, measures, settings):
                levels = [means.get(cell, np.nan) for cell in comparison.cells]
                who = {"learner": learner, NETWORK: int(str(network).removesuffix(".0"))}
                estimate = float(np.dot(comparison.weights, levels))
                rows.append(who | comparison.columns | {"estimate": estimate})
    return pd.DataFrame(rows, columns=["learner", NETWORK, *COMPARISON, "estimate"]).dropna()


def disagreements(found: pd.DataFrame) -> pd.DataFrame:
    """For each effect or interaction, the two models furthest apart, the widest gap first."""
    groups = found.groupby(COMPARISON, sort=False)["estimate"]
    low, high = (found.loc[rows].reset_index() for rows in (groups.idxmin(), groups.idxmax()))
    table = low[[*COMPARISON, "curriculum_first", "curriculum_second"]].assign(
        lowest_learner=low["learner"],
        lowest=low["estimate"],
        highest_learner=high["learner"],
        highest=high["estimate"],
        gap=high["estimate"] - low["estimate"],
    )
    return table[table["gap"] > 0].sort_values("gap", ascending=False, kind="stable")
