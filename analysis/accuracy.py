"""Which trials measure what, and each participant's accuracy on them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.inference import accuracy_interval, mean
from study.errors import UserError
from study.storage.tables import Source
from study.task.schedule import Group, Phase

CUES = ("novel", "study")
GROUPS = (Group.A.value, Group.B.value)
WHO = ["learner", "source", "participant", "curriculum", "rotation"]


def is_own(table: pd.DataFrame) -> pd.Series:
    """Whether each row is a participant's own, and not a model's."""
    return table["learner"].isin([Source.HUMAN, Source.SIMULATED])


def measured(trials: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """`WHO`, `cues` and `columns`, for the trials that every statistic here rests on.

    For novel cues, those are the test trials. For study cues, they are a participant's probes, or
    the study trials if there were no probes.
    """
    if trials["source"].nunique() > 1:
        raise UserError("This table mixes people with simulated participants. Keep one `source`.")
    novel = trials["group"] == Group.NOVEL
    tested = trials["phase"] == Phase.TEST
    probed = trials["participant"].isin(trials["participant"][tested & ~novel].unique())
    cues = pd.Categorical.from_codes(np.where(novel, 0, 1), pd.Index(CUES))
    return trials[[*WHO, *columns]].assign(cues=cues)[tested | ~probed]


def accuracy(trials: pd.DataFrame, by: str | Sequence[str] = ()) -> pd.DataFrame:
    """`correct`, `total` and `accuracy` for each learner, participant and kind of cue.

    `by` names more columns to split on, such as `round`. A missing answer counts as wrong.
    """
    by = [by] if isinstance(by, str) else by
    answers = measured(trials, [*by, "correct"]).groupby([*WHO, "cues", *by])["correct"]
    table = answers.agg(correct="sum", total="size").reset_index()
    return table.assign(accuracy=table["correct"] / table["total"])


def accuracy_with_groups(trials: pd.DataFrame) -> pd.DataFrame:
    """`accuracy`, and rows whose `cues` are A and B for each participant who had probes."""
    probes = trials[(trials["phase"] == Phase.TEST) & (trials["group"] != Group.NOVEL)]
    table = accuracy(trials)
    if len(probes):
        by_group = accuracy(probes, "group").drop(columns="cues").rename(columns={"group": "cues"})
        table = pd.concat([table, by_group], ignore_index=True)
    return table.assign(cues=pd.Categorical(table["cues"].astype("str"), [*CUES, *GROUPS]))


def mean_accuracy(trials: pd.DataFrame, by: str | Sequence[str] = ()) -> pd.DataFrame:
    """Each learner's accuracy in each condition, averaged over participants, with its interval.

    `by=["round"]` gives learning curves, and `by=["group", "round"]` the retention of A and B.
    """
    return condition_means(accuracy(trials, by))


def condition_means(each: pd.DataFrame) -> pd.DataFrame:
    """Average a table from `accuracy` over the participants of each condition."""
    splits = each.columns.drop([*WHO, "correct", "total", "accuracy"])
    table = each.groupby(["learner", "source", "rotation", "curriculum", *splits]).agg(
        accuracy=("accuracy", "mean"),
        variance=("accuracy", "var"),
        n=("accuracy", "size"),
        answers=("total", "sum"),
    )
    low, high = accuracy_interval(*table.to_numpy(dtype=float).T)
    method = np.where(table["n"] > 1, "korn-graubard", "none")
    table = table.assign(ci_low=low, ci_high=high, method=method)
    return table[["accuracy", "ci_low", "ci_high", "n", "method"]].reset_index()


def means(
    table: pd.DataFrame, keys: list[str], column: str, span: tuple[float, float] = (0, 1)
) -> pd.DataFrame:
    """The mean of a column that has one value for each participant, with its interval and n."""
    rows = []
    for key, values in table.dropna(subset=column).groupby(keys)[column]:
        found = mean(values, span)
        rows.append((*key, found.estimate, found.ci_low, found.ci_high, len(values), found.method))
    return pd.DataFrame(rows, columns=[*keys, column, "ci_low", "ci_high", "n", "method"])
