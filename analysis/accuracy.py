"""Which trials measure what, and each participant's accuracy on them."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from analysis.inference import accuracy_interval, mean
from study.errors import UserError
from study.storage.tables import Source
from study.task.measures import GROUPS, LAST, Measure
from study.task.schedule import Group, Phase
from study.task.stages import Cues, Stage

CUES = tuple(kind.value for kind in Cues)
MEASURE = list(Measure._fields)
WHO = ["learner", "source", "participant", "curriculum", "rotation"]
NETWORK = "network_seed"
"""The column that says which of a population's networks answered."""


def is_own(table: pd.DataFrame) -> pd.Series:
    """Whether each row is a participant's own, and not a model's."""
    return table["learner"].isin([Source.HUMAN, Source.SIMULATED])


def is_staged(trials: pd.DataFrame) -> bool:
    return "stage" in trials and trials["stage"].nunique() > 1


def cue_kinds(trials: pd.DataFrame) -> pd.Series:
    """Whether each trial's cue is a novel, study or extra one."""
    rows, groups = pd.factorize(trials["group"], use_na_sentinel=False)
    codes = np.asarray(sum(code * groups.isin(kind.groups) for code, kind in enumerate(Cues)))
    return pd.Series(pd.Categorical.from_codes(codes[rows], pd.Index(CUES)), trials.index)


def measured(trials: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """`WHO`, `cues` and `columns`, for the trials that every statistic here rests on.

    Those are the test trials. Where a participant was never tested on the study cues, or on the
    extra cues, those cues' trials with feedback take their place. With `stage` among the `columns`,
    that is decided for each stage.
    """
    if trials["source"].nunique() > 1:
        raise UserError("This table mixes people with simulated participants. Keep one `source`.")
    rows = trials[[*WHO, *columns]].assign(cues=cue_kinds(trials))
    tested = trials["phase"] == Phase.TEST
    within = ["participant", "cues", *({"stage"} & set(columns))]
    return rows[tested | ~tested.groupby([rows[key] for key in within]).transform("any")]


def accuracy(trials: pd.DataFrame, by: str | Sequence[str] = ()) -> pd.DataFrame:
    """`correct`, `total` and `accuracy` for each learner, participant and kind of cue.

    `by` names more columns to split on, such as `round`. A missing answer counts as wrong.
    """
    by = [by] if isinstance(by, str) else by
    answers = measured(trials, [*by, "correct"]).groupby([*WHO, "cues", *by])["correct"]
    table = answers.agg(correct="sum", total="size").reset_index()
    return table.assign(accuracy=table["correct"] / table["total"])


def accuracy_with_groups(trials: pd.DataFrame) -> pd.DataFrame:
    """`accuracy`, and rows whose `cues` are a group, A to D, wherever that group was tested."""
    probes = trials[(trials["phase"] == Phase.TEST) & (trials["group"] != Group.NOVEL)]
    table = accuracy(trials)
    if len(probes):
        by_group = accuracy(probes, "group").drop(columns="cues").rename(columns={"group": "cues"})
        table = pd.concat([table, by_group], ignore_index=True)
    return table.assign(cues=pd.Categorical(table["cues"].astype("str"), [*CUES, *GROUPS]))


def accuracy_by_measure(
    trials: pd.DataFrame, wanted: Iterable[Measure] = (), design: Sequence[Stage] = ()
) -> pd.DataFrame:
    """`accuracy_with_groups` for the whole task, and for parts that `stage` and `rounds` name.

    The parts are each stage, for cues that more than one stage asks, and any that are `wanted`.
    Somebody has a row only if they did every session that its part of the `design` reaches into.
    """
    trials = trials.filter([*WHO, "phase", "group", "correct", "round", "stage", "session"])
    tables = [accuracy_with_groups(trials).assign(stage="", rounds="")]
    if is_staged(trials):
        in_order = trials.groupby("stage")["round"].min().sort_values().index
        stages = pd.concat(
            accuracy_with_groups(trials[trials["stage"] == name]).assign(stage=name, rounds="")
            for name in in_order
        )
        tables.append(stages[stages.groupby("cues")["stage"].transform("nunique") > 1])
    done = {measure for table in tables for measure in measures_in(table)}
    tables += [_in_part(trials, each) for each in dict.fromkeys(wanted) if each not in done]
    table = pd.concat(tables, ignore_index=True).astype({"stage": "str", "rounds": "str"})
    return _with_every_session(table, trials, design) if "session" in trials else table


def _with_every_session(
    table: pd.DataFrame, trials: pd.DataFrame, design: Sequence[Stage]
) -> pd.DataFrame:
    """Otherwise those who came back and those who did not would be measured on different trials."""
    if trials["session"].eq(1).all() and all(stage.session == 1 for stage in design):
        return table
    reached = trials.groupby(["learner", "participant"])["session"].max().rename("reached")
    table, kept = table.join(reached, on=["learner", "participant"]), []
    for measure in measures_in(table):
        asked = measured(_trials_in(trials, measure), ["session"])["session"]
        needed = max([asked.max(), *(s.session for s in measure.rounds_in(design).values())])
        kept += list(rows_of(table[table["reached"] >= needed], [measure]).index)
    return table.loc[sorted(kept)].drop(columns="reached").reset_index(drop=True)


def measures_in(table: pd.DataFrame) -> list[Measure]:
    """The measures that a table has rows for: the whole task's, and then its parts' in order."""
    found = table[MEASURE].drop_duplicates()
    found = found.assign(part=found.groupby(["stage", "rounds"], sort=False).ngroup())
    return [Measure(*row) for row in found.sort_values(["part", "cues"])[MEASURE].to_numpy()]


def rows_of(table: pd.DataFrame, measures: Iterable[Measure]) -> pd.DataFrame:
    return table[pd.MultiIndex.from_frame(table[MEASURE]).isin(list(measures))]


def _trials_in(trials: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    rows = trials[trials["group"].isin(measure.kind.groups)]
    if measure.stage:
        rows = rows[rows["stage"] == measure.stage]
    if measure.round_numbers:
        rows = rows[rows["round"].isin(measure.round_numbers)]
    if measure.rounds == LAST:
        last = measured(rows, ["round"]).groupby("participant")["round"].max()
        rows = rows[rows["round"].to_numpy() == last.reindex(rows["participant"]).to_numpy()]
    return rows


def _in_part(trials: pd.DataFrame, measure: Measure) -> pd.DataFrame:
    table = accuracy_with_groups(_trials_in(trials, measure))
    return table[table["cues"] == measure.cues].assign(stage=measure.stage, rounds=measure.rounds)


def learning_curve(trials: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """`mean_accuracy` in each round. A staged task's rounds are measured as their stage allows."""
    return mean_accuracy(trials, [*by, "round", *(["stage"] if is_staged(trials) else [])])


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
