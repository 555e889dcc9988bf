"""Who and what the analysis rests on: the flow of participants, and each learner's coverage."""

import pandas as pd

from study.storage.tables import Status

LEFT_EARLY = {
    Status.CONSENTED: "did not start the task",
    Status.FAILED_CHECK: "failed the comprehension check",
    Status.WITHDRAWN: "withdrew",
    Status.ACTIVE: "did not finish",
}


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
