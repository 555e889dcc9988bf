"""What the page says of fitted parameters: their contrasts, and the values left undetermined."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from analysis.comparisons import Comparison
from analysis.contrasts import TableRow
from analysis.page import ABSENT, listed, significant
from analysis.parameters import ON_LOGARITHMS, Status, with_conditions
from analysis.report.phrases import comparison_words, corrected_p, parameter_claim
from analysis.verdicts import Verdict, status
from study.task.grid import Rotation
from study.task.measures import Measure

Tables = Mapping[str, pd.DataFrame]


class ParameterLine(NamedTuple):
    """One contrast of one parameter, in words."""

    hypothesis: int | None
    unplanned: str
    claim: str
    subject: str
    status: str
    remark: str
    estimate: str
    interval: str
    n: int
    undetermined: str
    """How many of its participants' values are flat, or at a limit."""


def hypothesised_parameter_lines(tables: Tables) -> list[ParameterLine]:
    tested = tables["hypotheses"]
    return _lines(tested[tested["parameter"].notna()], tables) if "parameter" in tested else []


def exploratory_parameter_lines(tables: Tables) -> list[ParameterLine]:
    found = tables["parameter_effects"]
    return _lines(found[found["exploratory"].astype(bool)], tables)


def undetermined(parameters: pd.DataFrame) -> list[str]:
    """A sentence for each model and each `Status` that a reader must be told of."""
    beginnings = {
        Status.FLAT: "the likelihood is flat, and no value is given, for",
        Status.AT_LIMIT: "the estimate lies on an end of its range for",
    }
    said = []
    for learner, own in parameters.groupby("learner", sort=False):
        for kind, words in beginnings.items():
            counts = [
                f"{name} in {count} of {len(statuses)}"
                for name, statuses in own.groupby("parameter", sort=False)["status"]
                if (count := (statuses == kind).sum())
            ]
            said += [f"In {learner}, {words} {listed(counts)} participants."] if counts else []
        if (own["status"] == Status.UNCHECKED).any():
            said.append(
                f"{learner} is from a release that did not check whether the clicks determine its"
                " values. Fit it again before you quote them."
            )
    return said


def _lines(rows: pd.DataFrame, tables: Tables) -> list[ParameterLine]:
    if rows.empty:
        return []
    values = with_conditions(tables["parameters"], tables["participant_accuracy"])
    return [
        _line(row, values[values["learner"] == row["learner"]]) for row in rows.to_dict("records")
    ]


def _line(row: TableRow, fits: pd.DataFrame) -> ParameterLine:
    """`fits` are the rows of `with_conditions` for the row's model."""
    pair, rotations = (
        (row["curriculum_first"], row["curriculum_second"]),
        row["rotation"].split("-"),
    )
    comparison = Comparison(pair, tuple(map(Rotation, rotations)), Measure(""))
    own = fits[fits["parameter"] == row["parameter"]]
    own = own[own["curriculum"].isin(pair) & own["rotation"].isin(rotations)]
    counts = {kind: (own["status"] == kind).sum() for kind in (Status.FLAT, Status.AT_LIMIT)}
    judged = row["verdict"] != Verdict.TOO_FEW and math.isfinite(row["p"])
    scale = ", on log10" if str(row["method"]).endswith(ON_LOGARITHMS) else ""
    return ParameterLine(
        row.get("hypothesis"),
        row.get("unplanned", ""),
        parameter_claim(comparison, row["parameter"], row.get("expect", row["verdict"])),
        f"{row['learner']}: {comparison_words(comparison)}{scale}",
        row.get("conclusion", status(row["verdict"])),
        corrected_p(row) if judged else _why_unjudged(row, comparison, fits, own),
        significant(row["estimate"], "+") if judged else ABSENT,
        f"[{significant(row['ci_low'])}, {significant(row['ci_high'])}]" if judged else "",
        row["n"],
        ", ".join(f"{count} {kind}" for kind, count in counts.items() if count),
    )


def _why_unjudged(
    row: TableRow, comparison: Comparison, fits: pd.DataFrame, own: pd.DataFrame
) -> str:
    if fits.empty:
        return "this report has no such fit"
    if row["parameter"] not in (names := list(fits["parameter"].unique())):
        return f"that fit has only {listed(names)}"
    if row["verdict"] != Verdict.TOO_FEW:
        return "everybody has the same value"
    sizes = own.groupby(["curriculum", "rotation"])["value"].count()
    return f"too few: groups of {listed([str(sizes.get(c, 0)) for c in comparison.conditions])}"
