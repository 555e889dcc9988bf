"""What each table for a paper says. Every cell is plain text, which each format escapes."""

import math
from dataclasses import dataclass
from enum import Enum, auto

import pandas as pd

from analysis.contrasts import TableRow
from analysis.page import ABSENT, learner_label, number, p_value, percent, points
from analysis.ranking import REFERENCES
from analysis.report.first_screen import ContrastLine, FirstScreen
from analysis.report.phrases import comparison_words
from analysis.report.results import StudyResults
from analysis.verdicts import CLEAR, LIMITS, UNJUDGED, Verdict
from study.storage.tables import Source

_SIGNS = {
    "bound": (
        "†",
        "Nobody differed from their group, so the interval and the test rest on a bound.",
    ),
    "unseen": ("‡", "A group is bunched near 0 or 100%, so its standard error is widened."),
}
_GAPS: dict[str, str] = {**dict.fromkeys(CLEAR, "differs"), Verdict.EQUIVALENT: "matches"}
_IN_POINTS = "Differences in accuracy are in percentage points, with uncorrected 95% intervals."


class Cell(Enum):
    NUMBER = auto()
    WORD = auto()
    TEXT = auto()
    """It may run over several lines."""


@dataclass(frozen=True)
class PaperTable:
    name: str
    caption: str
    columns: dict[str, Cell]
    rows: list[list[str]]
    note: str


def paper_tables(results: StudyResults, screen: FirstScreen) -> list[PaperTable]:
    makers = _hypotheses, _effects, _models, _ranking, _flow
    return [make(results, screen) for make in makers]


def _caption(text: str, results: StudyResults) -> str:
    return text + " (a rehearsal, with simulated participants)" * (
        results.source is Source.SIMULATED
    )


def _numbers(*headings: str) -> dict[str, Cell]:
    return dict.fromkeys(headings, Cell.NUMBER)


def _hypotheses(results: StudyResults, screen: FirstScreen) -> PaperTable:
    lines = [line for line in screen.lines if line.hypothesis]
    own = [line.rows.get(results.source) for line in lines]
    rows = {
        line.hypothesis: [
            _marked(f"{line.claim} ({comparison_words(line.comparison)}).", line.unplanned),
            *_estimate(row),
            f"{line.n:,}",
            _concluded(line.status, line.remark),
        ]
        for line, row in zip(lines, own, strict=True)
    } | {
        line.hypothesis: [
            _marked(f"{line.claim} ({line.subject}).", line.unplanned),
            *(line.estimate, line.interval or ABSENT, f"{line.n:,}"),
            _concluded(line.status, line.remark),
        ]
        for line in screen.parameter_lines
    }
    columns = {"": Cell.WORD, "Prediction": Cell.TEXT} | _numbers("Difference", "95% CI", "n")
    note = [_IN_POINTS] * bool(lines)
    note += ["A difference in a fitted parameter is in its own units."] * bool(
        screen.parameter_lines
    )
    note += [
        "Tests of a difference are Welch's, with Holm's correction across the hypotheses"
        + (" of each kind." if lines and screen.parameter_lines else "."),
    ]
    return PaperTable(
        "hypotheses",
        _caption("The hypotheses and their tests", results),
        columns | {"Conclusion": Cell.TEXT},
        [[f"H{key}", *rows[key]] for key in sorted(rows, key=lambda key: key or 0)],
        " ".join(note + _legend(own) + results.settings.untestable),
    )


def _effects(results: StudyResults, screen: FirstScreen) -> PaperTable:
    pairs = [(line, line.rows.get(results.source)) for line in screen.lines + screen.exploratory]
    rows = [
        [_named(line), *_estimate(row), *_test(row), f"{line.n:,}", _verdict(row)]
        for line, row in pairs
        if row and math.isfinite(row["estimate"])
    ]
    note = [
        _IN_POINTS,
        "g is Hedges' g, and t is Welch's. Each p has Holm's correction: across the hypotheses for"
        " a numbered row, and otherwise across the contrasts of its kind.",
        "A row without a number is exploratory.",
        *_legend([row for _, row in pairs]),
    ]
    columns = _numbers("Difference", "95% CI", "g", "t (df)", "p", "n")
    return PaperTable(
        "effects",
        _caption("Effects of curriculum on the participants' accuracy", results),
        {"Contrast": Cell.TEXT, **columns, "Verdict": Cell.WORD},
        rows,
        " ".join(note),
    )


def _models(results: StudyResults, screen: FirstScreen) -> PaperTable:
    rows, shown = [], list[TableRow | None]()
    for line in screen.lines if results.models else []:
        names = [name for name in (results.source.value, *results.models) if name in line.rows]
        for name in names:
            shown.append(row := line.rows[name])
            rows.append(
                [
                    _named(line) if name == names[0] else "",
                    *(learner_label(name), *_estimate(row), f"{row['n']:,}"),
                    "" if name == results.source else _GAPS.get(line.gap(name), "undecided"),
                ]
            )
    smallest = f"{100 * results.settings.analysis.smallest_effect:g}"
    note = [
        _IN_POINTS,
        "A model differs if its gap from its own participants is clear after Holm's correction, and"
        f" matches if that gap is shown to be under {smallest} points.",
        *["A fitted model was tuned to the clicks, so its effects are not predictions."]
        * bool(results.fitted),
        *_legend(shown),
    ]
    columns = {"Contrast": Cell.TEXT, "Learner": Cell.TEXT} | _numbers("Difference", "95% CI", "n")
    caption = _caption("Each model's effects beside the participants'", results)
    return PaperTable("models", caption, columns | {"Comparison": Cell.WORD}, rows, " ".join(note))


def _ranking(results: StudyResults, _screen: FirstScreen) -> PaperTable:
    def with_interval(value: float, low: float, high: float) -> str:
        interval = f" [{number(low, 3)}, {number(high, 3)}]" if math.isfinite(low) else ""
        return number(value, 3) + interval

    rows = [
        [
            ABSENT if pd.isna(row["rank"]) else str(row["rank"]),
            row["learner"] + " (reference)" * (row["learner"] in REFERENCES),
            with_interval(row["gain"], row["ci_low"], row["ci_high"]),
            with_interval(row["gap"], row["gap_low"], row["gap_high"]),
            percent(row["frequency"]),
            percent(row["exceedance"]),
            f"{row['n']:,}",
        ]
        for row in results.tables["ranking"].to_dict("records")
    ]
    columns = _numbers("Gain over guessing", "Against the first", "Frequency", "PXP", "n")
    note = (
        "Gains are in held-out log-likelihood, in nats a click, with uncorrected 95% intervals. The"
        " comparison with the first model is paired by participant. Frequency is the estimated"
        " share of participants who follow each candidate, and PXP is the protected probability"
        " that it is the commonest. A model that covers only some participants has no rank."
    )
    caption = _caption("How well each model predicts the participants' clicks", results)
    return PaperTable(
        "ranking", caption, {"": Cell.NUMBER, "Model": Cell.TEXT} | columns, rows, note
    )


def _flow(results: StudyResults, _screen: FirstScreen) -> PaperTable:
    flow = results.tables["flow"]

    def row(label: str, own: pd.DataFrame) -> list[str]:
        counts = own.groupby("outcome")["n"].sum()
        lost = "; ".join(f"{n:,} {why}" for why, n in counts.items() if why != "analysed")
        return [label, f"{counts.sum():,}", f"{counts.get('analysed', 0):,}", lost or ABSENT]

    groups = {
        f"{curriculum}, {rotation}": flow[
            (flow["curriculum"] == curriculum) & (flow["rotation"] == rotation)
        ]
        for curriculum, rotation in results.conditions
    }
    if len(unassigned := flow[flow["curriculum"].isna()]):
        groups["No condition given"] = unassigned
    return PaperTable(
        "flow",
        _caption("The flow of participants", results),
        {"Condition": Cell.WORD, **_numbers("Entered", "Analysed"), "Left out": Cell.TEXT},
        [row(label, own) for label, own in (groups | {"All": flow}).items() if len(flow)],
        "Those who entered had consented, or were imported. Anybody still at the task counts as not"
        " having finished."
        + " Counts are for the first session."
        * bool(len(results.tables["returns"])),
    )


def _named(line: ContrastLine) -> str:
    return (f"H{line.hypothesis}: " if line.hypothesis else "") + comparison_words(line.comparison)


def _marked(sentence: str, unplanned: str) -> str:
    return f"{sentence} ({unplanned.capitalize()}.)" if unplanned else sentence


def _concluded(status: str, remark: str) -> str:
    return status.capitalize() + (f" ({remark})" if remark else "")


def _is_judged(row: TableRow) -> bool:
    return row["verdict"] not in UNJUDGED


def _estimate(row: TableRow | None) -> list[str]:
    """As on the page, a row that cannot be judged has no interval and no test."""
    if row is None:
        return [ABSENT, ABSENT]
    if not _is_judged(row):
        return [points(row["estimate"], "+"), "at " * (row["verdict"] in LIMITS) + row["verdict"]]
    sign = _SIGNS.get(row["method"], ("",))[0]
    interval = f"[{points(row['ci_low'])}, {points(row['ci_high'])}]{sign}"
    return [points(row["estimate"], "+"), interval]


def _test(row: TableRow) -> list[str]:
    if not _is_judged(row):
        return [ABSENT] * 3
    t = f"{number(row['t'])} ({number(row['df'], 1)})" if math.isfinite(row["t"]) else ABSENT
    return [number(row["hedges_g"]), t, p_value(row["p_holm"])]


def _verdict(row: TableRow) -> str:
    return "clear" if row["verdict"] in CLEAR else str(row["verdict"])


def _legend(rows: list[TableRow | None]) -> list[str]:
    used = {row["method"] for row in rows if row and _is_judged(row)}
    return [" ".join(pair) for method, pair in _SIGNS.items() if method in used]
