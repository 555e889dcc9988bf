"""The controls' two summaries of when blocks cause forgetting, and when they do not."""

import pandas as pd

from analysis.inference import mean
from analysis.replication.results import ReplicationResults, accuracy

PAPER, ALL = "paper", "all"
"""The numbers that the networks metalearned with, as `[network.yoked]` names them."""

SOURCES = (
    ("results", PAPER, "study"),
    ("control-paper", PAPER, "study"),
    ("control-results", ALL, "study"),
    ("control-extra", ALL, "extra"),
)
"""A table, its networks' numbers, and the cues that they were fine-tuned on."""


def causes(results: ReplicationResults) -> pd.DataFrame:
    """For each kind of network and task: accuracy on the cues that it is fine-tuned on, before
    blocked fine-tuning and after each order, and interleaved minus blocked with its interval."""
    found = []
    for table, numbers, cues in (source for source in SOURCES if source[0] in results.tables):
        rows = results.rows(table, learner="network", cues=cues)
        at = accuracy(rows, ["rotation", "stage", "curriculum", *results.unit_columns])
        for task in rows["rotation"].unique():
            blocked, interleaved = (at[task, "finetuned", c] for c in ("blocked", "interleaved"))
            found.append(
                {"numbers": numbers, "cues": cues, "task": task}
                | {"before": at[task, "few-shot", "blocked"].mean()}
                | {"blocked": blocked.mean(), "interleaved": interleaved.mean()}
                | _interval(interleaved - blocked)
            )
    return pd.DataFrame(found)


def rules(results: ReplicationResults) -> pd.DataFrame:
    """For each fine-tuning rule: interleaved minus blocked on study cues, with a rule and without,
    and then how much larger it is without, with its interval."""
    found = []
    rows = results.rows("control-sweep", cues="study")
    for (epsilon, rate), swept in rows.groupby(["epsilon", "rate"]):
        at = accuracy(swept, ["rotation", "curriculum", *results.unit_columns])
        unrotated, scrambled = (
            pd.Series(at[task, "interleaved"] - at[task, "blocked"])
            for task in ("unrotated", "scrambled")
        )
        found.append(
            {"epsilon": epsilon, "rate": rate}
            | {"unrotated": unrotated.mean(), "scrambled": scrambled.mean()}
            | _interval(scrambled - unrotated, widest=2)
        )
    return pd.DataFrame(found)


def _interval(differences: "pd.Series[float]", widest: int = 1) -> dict[str, float]:
    found = mean(differences, (-widest, widest))
    return {"estimate": found.estimate, "ci_low": found.ci_low, "ci_high": found.ci_high}
