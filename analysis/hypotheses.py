"""The study file's hypotheses, tested on a trial table or on many simulated studies at once."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from analysis.accuracy import is_own
from analysis.comparisons import Comparison, hypothesised
from analysis.contrasts import COLUMNS, tested_rows
from analysis.geometry import Floats
from analysis.inference import holm, welch, welch_equivalence
from analysis.verdicts import Labels, conclusion, design_chance, least_margin, verdict, why_unjudged
from study.settings import Settings
from study.task.measures import Measure
from study.task.schedule import Condition


def hypotheses(
    trials: pd.DataFrame, settings: Settings, accuracies: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A row for each learner and each hypothesis that the design can test.

    `hypothesis` is its number in the study file. After `expect` and `conclusion` come the columns
    of `effects`. A hypothesis with an empty group is undecided, and has no estimate.
    """
    planned = hypothesised(settings)
    tested = tested_rows(trials, settings, lambda comparison: comparison in planned, accuracies)
    rows = [
        row
        | {"hypothesis": settings.analysis.hypotheses.index(each) + 1, "expect": each.expect}
        | {"conclusion": conclusion(each.expect, row["verdict"], row["p_equivalent"]).item()}
        for each in settings.hypotheses
        for row in tested
        if Comparison.of(each, settings).columns.items() <= row.items()
    ]
    return pd.DataFrame(rows, columns=["hypothesis", "expect", "conclusion", *COLUMNS])


def about_participants(tested: pd.DataFrame) -> pd.DataFrame:
    """The rows of `hypotheses.csv` that decide each hypothesis, and not a model's own effects."""
    return tested[is_own(tested) | tested["parameter"].notna()].reset_index(drop=True)


def conclusions(
    accuracies: Mapping[tuple[Measure, Condition], Floats], settings: Settings, others: int = 0
) -> Labels:
    """What `hypotheses` concludes of many studies, as an array of hypotheses by studies.

    `accuracies[measure, condition]` is an array of studies by participants. The tests, correction
    and rules are the report's, except that a contrast in which nobody varies at all is undecided.
    `others` counts further contrasts that are corrected for, each with a p of 1.
    """
    guess, smallest = design_chance(settings.design), settings.analysis.smallest_effect
    planned, tests = hypothesised(settings), []
    for comparison in planned:
        groups = [accuracies[comparison.measure, c] for c in comparison.conditions]
        reason = why_unjudged(groups, guess)
        estimate, error, df, p = welch(groups, comparison.weights, least_margin(groups, reason))
        p_equivalent = welch_equivalence(estimate, error, df, smallest)
        tests.append((reason, estimate, p, p_equivalent))
    reasons, estimates, p_values, p_equivalents = map(np.array, zip(*tests, strict=True))
    family = np.pad(p_values.T, [(0, 0), (0, others)], constant_values=1)
    verdicts = verdict(reasons, estimates, holm(family).T[: len(planned)], p_equivalents)
    rows = [planned.index(Comparison.of(each, settings)) for each in settings.hypotheses]
    return np.array(
        [
            conclusion(each.expect, verdicts[row], p_equivalents[row])
            for each, row in zip(settings.hypotheses, rows, strict=True)
        ]
    )
