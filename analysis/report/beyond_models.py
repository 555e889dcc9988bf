"""Where the participants' effect lies outside all that a swept model can do."""

from collections.abc import Mapping

import pandas as pd
from scipy import stats

from analysis.accuracy import is_own
from analysis.comparisons import Comparison
from analysis.inference import ALPHA
from analysis.page import interval_in_points, points
from analysis.prediction.sweep import Ranges, main_comparisons, span_in_points
from analysis.prediction.tables import COMPARISON
from analysis.report.phrases import comparison_words
from analysis.verdicts import Verdict
from study.settings import Settings

_OWN = ["estimate", "ci_low", "ci_high"]
_NAMES = [*COMPARISON, "curriculum_first", "curriculum_second"]


def model_reach(
    tables: Mapping[str, pd.DataFrame], ranges: Ranges, settings: Settings
) -> pd.DataFrame:
    """The participants' effect on each main comparison, beside each swept model's reach.

    It is `outside` if its interval, widened for the number of comparisons (Bonferroni's method),
    misses that reach.
    """
    wanted, rows = main_comparisons(settings), []
    widened = stats.norm.isf(ALPHA / 2 / max(len(wanted), 1)) / stats.norm.isf(ALPHA / 2)
    for table in tables["effects"], tables["interactions"]:
        for row in table[is_own(table) & (table["verdict"] != Verdict.TOO_FEW)].to_dict("records"):
            comparison, estimate = Comparison.in_row(row), row["estimate"]
            low, high = (estimate + widened * (row[end] - estimate) for end in _OWN[1:])
            for learner, own in ranges.items():
                if comparison in wanted and comparison in own:
                    least, most = own[comparison].reach
                    rows.append(
                        {"learner": learner}
                        | {key: row[key] for key in _NAMES + _OWN}
                        | {"reach_low": least, "reach_high": most}
                        | {"outside": bool(low > most or high < least)}
                    )
    numbers = [*_OWN, "reach_low", "reach_high"]
    return pd.DataFrame(rows, columns=["learner", *_NAMES, *numbers, "outside"])


def beyond_models(reach: pd.DataFrame) -> list[str]:
    """A sentence for each comparison that some model cannot account for."""
    said = []
    for _, outside in reach[reach["outside"].astype(bool)].groupby(COMPARISON, sort=False):
        row, *_ = rows = outside.to_dict("records")
        models = (
            f"{each['learner']} ({span_in_points(each['reach_low'], each['reach_high'])})"
            for each in rows
        )
        interval = interval_in_points(row["ci_low"], row["ci_high"])
        said.append(
            f"On {comparison_words(Comparison.in_row(row))}, the participants' effect of"
            f" {points(row['estimate'], '+', 0)} {interval}"
            f" lies outside all that was found across the parameters of {', and of '.join(models)}."
        )
    return said
