"""Curriculum effects: in each learner, across rotations, and against the participants' own.

Each function takes a trial table, and the study's settings for its contrasts, hypotheses and
smallest effect. Without settings it takes the usual contrasts, and no hypotheses. A caller that
already has `participant_accuracy` of the same trials and settings saves time by passing it too.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.accuracy import MEASURE, NETWORK, accuracy_by_measure, is_own, measures_in
from analysis.comparisons import Comparison, all_comparisons, hypothesised, hypothesised_measures
from analysis.geometry import Floats, chance
from analysis.inference import contrast, equivalence, hedges_g, holm, quasi_binomial
from analysis.verdicts import Verdict, least_margin, too_few, verdict, why_unjudged
from study.settings import Settings
from study.settings.analysis import Analysis
from study.task.grid import Rotation
from study.task.schedule import Condition

TableRow = dict[Any, Any]

_KEYS = ["learner", "rotation", "cues", "contrast"]
_TEST = ["estimate", "ci_low", "ci_high", "n", "verdict", "hedges_g", "t", "df", "p", "p_holm"]
_GROUPS = ["mean_first", "mean_second", "sd_first", "sd_second", "n_first", "n_second"]
_GLM = ["chi2", "p_chi2"]
_LAST = ["method", "source", "p_equivalent"]
_PAIR = ["curriculum_first", "curriculum_second"]
_PART = ["stage", "rounds"]
COLUMNS = [*_KEYS, *_TEST, *_GLM, *_GROUPS, *_LAST, "exploratory", *_PAIR, *_PART]


def participant_accuracy(trials: pd.DataFrame, settings: Settings | None = None) -> pd.DataFrame:
    """Each learner's and participant's accuracy on every measure that a contrast is taken of."""
    stages = settings.design.all_stages if settings else ()
    return accuracy_by_measure(trials, hypothesised_measures(settings), stages)


def effects(
    trials: pd.DataFrame, settings: Settings | None = None, accuracies: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each contrast for each learner, rotation and measure: the rows of `effects.csv`.

    The estimate is the difference between two groups' means of each participant's accuracy. A
    contrast with an empty group has no row.
    """
    rows = tested_rows(
        trials, settings, lambda comparison: not comparison.is_interaction, accuracies
    )
    return pd.DataFrame([row for row in rows if math.isfinite(row["estimate"])], columns=COLUMNS)


def interactions(
    trials: pd.DataFrame, settings: Settings | None = None, accuracies: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Curriculum × rotation: each effect in one rotation, minus the same effect in another."""
    rows = tested_rows(trials, settings, lambda comparison: comparison.is_interaction, accuracies)
    table = pd.DataFrame([row for row in rows if math.isfinite(row["estimate"])], columns=COLUMNS)
    return table.drop(columns=_GROUPS)


def tested_rows(
    trials: pd.DataFrame,
    settings: Settings | None,
    wanted: Callable[[Comparison], bool],
    accuracies: pd.DataFrame | None = None,
) -> list[TableRow]:
    """A row for each learner and wanted comparison, even if one of its groups is empty.

    A hypothesis is corrected with the other hypotheses alone. Any other row is corrected with all
    of its kind, so it is the same whatever the hypotheses are.
    """
    table = participant_accuracy(trials, settings) if accuracies is None else accuracies
    planned, guess = hypothesised(settings), chance(trials)
    chosen = [c for c in _comparisons(table, settings) if wanted(c) or c in planned]
    rows = []
    for who, groups_of in _learners(table):
        own = {c: who | _accuracy_row(c, groups_of(c), guess, settings) for c in chosen}
        _correct_by_kind(own)
        correct_together([own[comparison] for comparison in planned])
        rows += [row | {"exploratory": c not in planned} for c, row in own.items() if wanted(c)]
    return rows


def differences(
    trials: pd.DataFrame, settings: Settings | None = None, accuracies: pd.DataFrame | None = None
) -> pd.DataFrame:
    """The participants' effect minus each model's, among the participants that it was yoked to.

    The contrast is taken of each participant's accuracy minus their own model's, so whatever made
    a schedule hard for both cancels out. An interaction has a row only if it is a hypothesis.
    Where a model is a population, its networks count as a sample of all that could be trained.
    """
    table = _paired(trials, settings, accuracies)
    planned, guess = hypothesised(settings), chance(trials)
    chosen = [c for c in _comparisons(table, settings) if not c.is_interaction or c in planned]
    rows: list[TableRow] = []
    for who, groups_of in _learners(table):
        own = {
            c: who | _difference_row(c, groups, guess, settings)
            for c in chosen
            if all(map(len, groups := groups_of(c)))
        }
        _correct_by_kind(own)
        rows += own.values()
    sides = ["participants_effect", "model_effect"]
    return pd.DataFrame(rows, columns=[*_KEYS, *_TEST, *sides, *_LAST, *_PAIR, *_PART])


def levels(
    trials: pd.DataFrame, settings: Settings | None = None, accuracies: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Each participant's accuracy minus their model's, averaged over a rotation's curricula.

    A model can have the participants' effects and still be far more or less accurate than they.
    """
    rows, guess, paired = [], chance(trials), _paired(trials, settings, accuracies)
    for (learner, source), table in paired.groupby(["learner", "source"]):
        own = [
            {"learner": learner, "source": source}
            | dict(zip(["rotation", *MEASURE], key, strict=True))
            | _gap_test([group], [1], guess, settings)
            | {"unjudged": Verdict.TOO_FEW if too_few([len(group)]) else ""}
            | {"participants_accuracy": group["own"].mean()}
            | {"model_accuracy": group["accuracy"].mean()}
            for key, group in table.groupby(["rotation", *MEASURE])
        ]
        for whole_task in True, False:
            correct_together(
                [row for row in own if (row["stage"] == row["rounds"] == "") is whole_task]
            )
        rows += own
    sides = ["participants_accuracy", "model_accuracy"]
    columns = ["learner", "rotation", "cues", *_TEST, *sides, *_LAST, *_PART]
    return pd.DataFrame(rows, columns=columns)


def _paired(
    trials: pd.DataFrame, settings: Settings | None, accuracies: pd.DataFrame | None
) -> pd.DataFrame:
    """The models' accuracies, each with its participant's as `own`, and `gap` between the two."""
    table = participant_accuracy(trials, settings) if accuracies is None else accuracies
    own = table.loc[is_own(table), ["participant", *MEASURE, "accuracy"]]
    paired = table[~is_own(table)].merge(own.rename(columns={"accuracy": "own"}))
    if NETWORK in trials:
        networks = trials[["learner", "participant", NETWORK]].dropna().drop_duplicates()
        paired = paired.merge(networks, how="left")
    return paired.assign(gap=paired["own"] - paired["accuracy"])


def _comparisons(table: pd.DataFrame, settings: Settings | None) -> list[Comparison]:
    present = table.groupby(["curriculum", "rotation"]).size().index
    conditions = [Condition(curriculum, Rotation(rotation)) for curriculum, rotation in present]
    return all_comparisons(conditions, measures_in(table), settings)


def _learners(
    table: pd.DataFrame,
) -> Iterator[tuple[TableRow, Callable[[Comparison], list[pd.DataFrame]]]]:
    """Each learner's columns, and a function that gives its rows in a comparison's groups."""
    nobody = table[:0]
    for (learner, source), rows in table.groupby(["learner", "source"]):
        cells = dict(list(rows.groupby([*MEASURE, "curriculum", "rotation"])))

        def groups_of(comparison: Comparison, cells: Any = cells) -> list[pd.DataFrame]:
            return [cells.get(cell, nobody) for cell in comparison.cells]

        yield {"learner": learner, "source": source}, groups_of


def _accuracy_row(
    comparison: Comparison, groups: list[pd.DataFrame], guess: float, settings: Settings | None
) -> TableRow:
    row: TableRow = {**comparison.columns, "n": sum(map(len, groups))}
    accuracies = _values(groups, "accuracy")
    row["unjudged"] = why_unjudged(accuracies, guess).item()
    if not all(map(len, groups)):
        return row | dict.fromkeys(["estimate", "p", "p_equivalent"], math.nan)
    counts = _values(groups, "correct"), _values(groups, "total")
    row["chi2"], row["p_chi2"] = quasi_binomial(*counts, comparison.weights)
    if not comparison.is_interaction:
        row |= group_summaries(accuracies)
    margin = least_margin(accuracies, row["unjudged"]).item() if is_own(groups[0]).all() else 0
    return row | _test(groups, "accuracy", comparison.weights, settings, least_margin=margin)


def group_summaries(groups: Sequence[Floats]) -> TableRow:
    """The mean, standard deviation and size of an effect's first and second groups."""
    row: TableRow = {}
    for side, group in zip(("first", "second"), map(pd.Series, groups), strict=True):
        row |= {f"mean_{side}": group.mean(), f"sd_{side}": group.std(), f"n_{side}": len(group)}
    return row


def _difference_row(
    comparison: Comparison, groups: list[pd.DataFrame], guess: float, settings: Settings | None
) -> TableRow:
    own, models = _values(groups, "own"), _values(groups, "accuracy")
    return _gap_test(groups, comparison.weights, guess, settings) | {
        **comparison.columns,
        "participants_effect": np.dot(comparison.weights, [each.mean() for each in own]),
        "model_effect": np.dot(comparison.weights, [each.mean() for each in models]),
    }


def _gap_test(
    groups: list[pd.DataFrame], weights: Sequence[int], guess: float, settings: Settings | None
) -> TableRow:
    own = _values(groups, "own")
    reason = why_unjudged(own + _values(groups, "accuracy"), guess).item()
    known = all(NETWORK in group and group[NETWORK].notna().all() for group in groups)
    networks, margin = _values(groups, NETWORK) if known else (), least_margin(own, reason).item()
    found = _test(groups, "gap", weights, settings, least_margin=margin, networks=networks)
    return found | {"unjudged": reason}


def _values(groups: list[pd.DataFrame], column: str) -> list[Floats]:
    return [group[column].to_numpy(dtype=float) for group in groups]


def _test(
    groups: list[pd.DataFrame],
    column: str,
    weights: Sequence[int],
    settings: Settings | None,
    **options: Any,
) -> TableRow:
    """`options` are those of `contrast`."""
    values, span = _values(groups, column), (-1, 1) if column == "gap" else (0, 1)
    smallest = (settings.analysis if settings else Analysis()).smallest_effect
    options["answers"] = int(min(total.min() for total in _values(groups, "total")))
    return {
        **contrast(values, weights, span, **options)._asdict(),
        "p_equivalent": equivalence(values, weights, smallest, span, **options),
        "hedges_g": hedges_g(values, weights),
        "n": sum(map(len, values)),
    }


def _correct_by_kind(rows: dict[Comparison, TableRow]) -> None:
    families = defaultdict(list)
    for comparison, row in rows.items():
        families[comparison.family].append(row)
    for family in families.values():
        correct_together(family)


def correct_together(family: list[TableRow]) -> None:
    """Add Holm's p and the verdicts that rest on it.

    A family lies within one learner, so running another model changes nothing about the people.
    """
    for row, p in zip(family, holm([row["p"] for row in family]), strict=True):
        found = verdict(row["unjudged"], row["estimate"], p, row["p_equivalent"])
        row.update(p_holm=p, verdict=found.item())
