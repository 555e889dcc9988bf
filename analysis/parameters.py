"""Fitted parameters: which values the clicks determined, and how they differ between conditions."""

import math
from collections.abc import Iterable
from enum import StrEnum

import numpy as np
import pandas as pd

from analysis.comparisons import Comparison, all_comparisons
from analysis.contrasts import COLUMNS, TableRow, correct_together, group_summaries
from analysis.inference import Estimate, contrast, hedges_g
from analysis.provenance import FittedValues, RunSummary
from analysis.verdicts import Verdict, conclusion, too_few
from study.settings import Settings
from study.settings.analysis import Hypothesis
from study.task.grid import Rotation
from study.task.measures import Measure
from study.task.schedule import Condition

ON_LOGARITHMS = " on log10"
"""Ends the `method` of a contrast of a parameter that is searched on a logarithmic scale."""

_NO_MEASURE = Measure("")
_UNTESTED: TableRow = {"estimate": 0, "p": 1, "p_equivalent": math.nan, "unjudged": ""}


class Status(StrEnum):
    """How far a participant's clicks determined a value."""

    ESTIMATED = "estimated"
    AT_LIMIT = "at limit"
    """It lies on an end of the range that was searched, so the truth may lie beyond."""
    FLAT = "flat"
    """Every value in the range fits about as well, so none is given."""
    UNCHECKED = "unchecked"
    """The fit is from a release that did not record this."""


def parameters(runs: Iterable[RunSummary]) -> pd.DataFrame:
    """The rows of `parameters.csv`: each fitted participant's values, with a `Status` for each."""
    rows = [
        (run.learner, participant, name, value, _status(name, fit), name in fit.logarithmic)
        for run in runs
        for participant, fit in run.fits.items()
        for name, value in fit.values.items()
    ]
    types = {"learner": "str", "participant": "str", "parameter": "str", "value": "float"}
    types |= {"status": "str", "log": "bool"}
    table = pd.DataFrame(rows, columns=list(types)).astype(types)
    return table.assign(value=table["value"].mask(table["status"] == Status.FLAT))


def _status(name: str, fit: FittedValues) -> str:
    """Beside a lapse of 1, every click is a guess, and no other parameter has any effect."""
    if name in fit.flat or (name != "lapse" and fit.values.get("lapse") == 1):
        return Status.FLAT.value
    if not fit.checked:
        return Status.UNCHECKED.value
    return (Status.AT_LIMIT if name in fit.at_limit else Status.ESTIMATED).value


def with_conditions(values: pd.DataFrame, people: pd.DataFrame) -> pd.DataFrame:
    """The rows of `parameters`, each with its participant's condition."""
    return values.merge(
        people[["participant", "source", "rotation", "curriculum"]].drop_duplicates()
    )


def parameters_by_condition(values: pd.DataFrame) -> pd.DataFrame:
    """Medians and quartiles of `with_conditions`. `n` counts those at a limit, but not the flat."""
    keys = ["learner", "source", "parameter", "rotation", "curriculum"]
    marked = values.assign(
        flat=values["status"] == Status.FLAT, at_limit=values["status"] == Status.AT_LIMIT
    ).groupby(keys)
    groups = marked["value"]
    quartiles = {"lower_quartile": groups.quantile(0.25), "upper_quartile": groups.quantile(0.75)}
    table = pd.DataFrame({"n": groups.count(), "median": groups.median(), **quartiles})
    return table.join(marked[["flat", "at_limit"]].sum()).reset_index()


def parameter_effects(values: pd.DataFrame, settings: Settings | None = None) -> pd.DataFrame:
    """Each contrast and interaction of each parameter in `with_conditions`, as in `effects`.

    Flat values are left out, and those at a limit are kept. The hypotheses about parameters are
    corrected together. Any other row is corrected with all the effects, or all the interactions,
    of its model. No difference between parameters is declared too small to matter.
    """
    present = values.groupby(["curriculum", "rotation"]).size().index
    conditions = [Condition(curriculum, Rotation(rotation)) for curriculum, rotation in present]
    planned = {_subject(h, settings) for h in settings.parameter_hypotheses} if settings else set()
    usual = [c for c in all_comparisons(conditions, [_NO_MEASURE], settings) if not c.measure.cues]
    rows: dict[tuple[str, str, Comparison], TableRow] = {}
    for (learner, source, parameter), own in values.groupby(["learner", "source", "parameter"]):
        asked = [c for *about, c in planned if about == [learner, parameter]]
        turned = [c._replace(rotations=c.rotations[::-1]) for c in asked if c.is_interaction]
        for comparison in dict.fromkeys([*(c for c in usual if c not in turned), *asked]):
            if row := _contrast_row(comparison, own):
                who = {"learner": learner, "source": source, "parameter": parameter}
                key = str(learner), str(parameter), comparison
                rows[key] = who | row | {"exploratory": key not in planned}
    for kind in {(learner, comparison.is_interaction) for learner, _, comparison in rows}:
        correct_together(
            [r for (name, _, c), r in rows.items() if (name, c.is_interaction) == kind]
        )
    # A hypothesis that cannot be tested yet still counts, or fitting one model first would help it.
    tested = [rows[key] for key in planned & rows.keys() if math.isfinite(rows[key]["p"])]
    correct_together(tested + [dict(_UNTESTED) for _ in range(len(planned) - len(tested))])
    return pd.DataFrame(list(rows.values()), columns=[*COLUMNS, "parameter"])


def parameter_hypotheses(effects: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A row for each hypothesis about a parameter, as `hypotheses` gives for the others.

    `effects` is what `parameter_effects` returned. A hypothesis with no row there is undecided.
    """
    rows = []
    for each in settings.parameter_hypotheses:
        learner, parameter, comparison = _subject(each, settings)
        where = comparison.columns | {"learner": learner, "parameter": parameter}
        found = (row for row in effects.to_dict("records") if where.items() <= row.items())
        row = next(found, where | {"n": 0, "verdict": Verdict.TOO_FEW.value, "exploratory": False})
        decided = conclusion(each.expect, str(row["verdict"]), math.nan).item()
        number = settings.analysis.hypotheses.index(each) + 1
        rows.append(row | {"hypothesis": number, "expect": each.expect, "conclusion": decided})
    return pd.DataFrame(rows, columns=["hypothesis", "expect", "conclusion", *COLUMNS, "parameter"])


def _subject(hypothesis: Hypothesis, settings: Settings) -> tuple[str, str, Comparison]:
    return str(hypothesis.model), str(hypothesis.parameter), Comparison.of(hypothesis, settings)


def _contrast_row(comparison: Comparison, rows: pd.DataFrame) -> TableRow | None:
    """`rows` are those of one parameter of one model. None if a group has no value."""
    rows, is_log = rows.dropna(subset="value"), rows["log"].any()
    values = np.log10(rows["value"]) if is_log else rows["value"]
    groups = [
        values[(rows["curriculum"] == curriculum) & (rows["rotation"] == rotation)].to_numpy()
        for curriculum, rotation in comparison.conditions
    ]
    if not all(sizes := [len(group) for group in groups]):
        return None
    if any(np.ptp(group) > 1e-9 for group in groups):
        found = contrast(groups, comparison.weights, (-math.inf, math.inf))
    elif np.ptp(values) > 0:  # on a coarse grid, everybody in a group can get the same value
        found = contrast(groups, comparison.weights, (values.min(), values.max()))
    else:
        found = Estimate(0)
    return {
        **comparison.columns,
        **found._asdict(),
        **({} if comparison.is_interaction else group_summaries(groups)),
        "method": found.method + ON_LOGARITHMS * bool(is_log),
        "n": sum(sizes),
        "hedges_g": hedges_g(groups, comparison.weights),
        "p_equivalent": math.nan,
        "unjudged": Verdict.TOO_FEW.value if too_few(sizes) else "",
    }
