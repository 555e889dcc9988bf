"""The first screen: a line for each hypothesis, in sentences that claim no more than the tables."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from analysis.accuracy import is_own, measures_in, rows_of
from analysis.comparisons import Comparison, all_comparisons
from analysis.contrasts import TableRow
from analysis.inference import ALPHA
from analysis.page import counted, listed, p_value
from analysis.report.wording import claim
from analysis.verdicts import CLEAR, LIMITS, UNJUDGED, Conclusion, Verdict
from study.settings import Settings
from study.task.measures import GROUPS, Measure
from study.task.schedule import Condition

_ONE_AND_MANY = {
    **{name.value: (f"is {name}", f"are {name}") for name in Conclusion},
    "clear": ("shows a clear effect", "show a clear effect"),
    "unclear": ("is unclear", "are unclear"),
    "not judged": ("cannot be judged", "cannot be judged"),
}
"""Each status that a line can have, as the headline says it of one line and of several."""


@dataclass(frozen=True)
class ContrastLine:
    comparison: Comparison
    hypothesis: int | None
    """Its number in the study file, or None if the line is exploratory."""
    claim: str
    status: str
    remark: str
    """Why the line cannot be judged, or the one p-value that decided it."""
    rows: dict[str, TableRow]
    """Each learner's row of `effects` or `interactions`, if it has one."""
    gaps: dict[str, str]
    """Each model's verdict in `differences`, if it has one."""

    def repeats(self, other: "ContrastLine") -> bool:
        """Whether both say the same, as the whole task and the one stage with a test do."""

        def content(line: ContrastLine) -> tuple[object, ...]:
            pair, rotations, measure = line.comparison
            numbers = [
                [str(row[key]) for key in ("estimate", "ci_low")] for row in line.rows.values()
            ]
            return pair, rotations, measure.cues, numbers

        return content(self) == content(other)


class LevelLine(NamedTuple):
    """The participants' accuracy in one rotation, and each model's row of `levels`."""

    measure: Measure
    rotation: str
    accuracy: float
    rows: dict[str, TableRow]


class FirstScreen:
    """What the page says of a report's tables. `conditions` are those that were meant to be run."""

    def __init__(
        self, tables: Mapping[str, pd.DataFrame], settings: Settings, conditions: list[Condition]
    ) -> None:
        self._smallest = 100 * settings.analysis.smallest_effect
        names = "effects", "interactions", "differences", "levels"
        self._tables = {name: tables[name].to_dict("records") for name in names}
        each = tables["participant_accuracy"]
        self._own, self._models = each[is_own(each)], list(each[~is_own(each)]["learner"].unique())
        measures = measures_in(self._own)
        not_for_hypotheses = [measure for measure in measures if not measure.rounds]
        comparisons = all_comparisons(conditions, not_for_hypotheses, settings) if measures else []
        tested = tables["hypotheses"][is_own(tables["hypotheses"])].to_dict("records")

        self.lines = [
            self._line(Comparison.of(hypothesis, settings), row)
            for hypothesis, row in zip(settings.hypotheses if tested else [], tested, strict=True)
        ] or [
            self._line(comparison)
            for comparison in comparisons
            if not comparison.is_interaction and comparison.measure in _headlined(measures)
        ]
        """The hypotheses, or else each effect on the cues that the design tests."""

        shown = [line.comparison for line in self.lines]
        others = (self._line(comparison) for comparison in comparisons if comparison not in shown)
        self.exploratory: list[ContrastLine] = []
        for line in others:
            if line.rows and not any(map(line.repeats, self.lines + self.exploratory)):
                self.exploratory.append(line)
        scopes = [(c.measure, rotation) for c in shown for rotation in c.rotations]
        scopes = scopes or [(m, c.rotation) for m in measures[:1] for c in conditions]
        self.levels = [line for scope in dict.fromkeys(scopes) if (line := self._level(*scope))]

    @property
    def headline(self) -> str:
        if self._own.empty:
            return "No usable participant has finished yet."
        if not self.lines:
            return "There is no pair of curricula to compare."
        one, many = (
            ("hypothesis", "hypotheses") if self.lines[0].hypothesis else ("contrast", "contrasts")
        )
        counts = Counter(line.status for line in self.lines)
        if set(counts) == {"not judged"}:
            return "No contrast can be judged."
        if len(self.lines) == 1:
            return f"The one {one} {_ONE_AND_MANY[self.lines[0].status][0]}."
        parts = [
            f"{counts[status]} {forms[counts[status] > 1]}"
            for status, forms in _ONE_AND_MANY.items()
            if counts[status]
        ]
        if len(parts) == 1:
            which = "Both" if len(self.lines) == 2 else f"All {len(self.lines)}"
            return f"{which} {many} {_ONE_AND_MANY[self.lines[0].status][1]}."
        return f"Of {len(self.lines)} {many}, {listed(parts)}."

    @property
    def about_models(self) -> dict[str, str]:
        """How each model stands to the participants, on the first screen's lines."""
        return {model: self._about(model) for model in self._models}

    def missed(self, model: str) -> int:
        """On how many lines a model's effect clearly differs from the participants'."""
        return sum(line.gaps.get(model) in CLEAR for line in self.lines)

    def compared(self, model: str) -> int:
        """On how many lines a model's effect can be compared with the participants' at all."""
        return sum(line.gaps.get(model, Verdict.TOO_FEW) not in UNJUDGED for line in self.lines)

    def _about(self, model: str) -> str:
        gaps = [line.gaps.get(model, Verdict.TOO_FEW) for line in self.lines]
        levels = [line.rows.get(model, {}).get("verdict", Verdict.TOO_FEW) for line in self.levels]
        found = {*gaps, *levels}
        if found <= set(UNJUDGED):
            return "has too few participants to be compared"
        if found == {Verdict.EQUIVALENT}:
            return f"matches them to within {self._smallest:g} points on every line"
        if found.isdisjoint(CLEAR):
            return "shows no clear difference, nor a match on every line"
        said = []
        for side, verdict in ("less", Verdict.POSITIVE), ("more", Verdict.NEGATIVE):
            if count := levels.count(verdict):
                said.append(f"is {side} accurate on {count} of {counted(len(levels), 'measure')}")
        if missed := self.missed(model):
            said.append(f"differs on {missed} of {counted(self.compared(model), 'effect')}")
        return listed(said)

    def _line(self, comparison: Comparison, tested: TableRow | None = None) -> ContrastLine:
        """`tested` is the participants' row of `hypotheses`, if the line is one."""
        rows = self._rows(
            "interactions" if comparison.is_interaction else "effects", comparison.columns
        )
        gaps = self._rows("differences", comparison.columns)
        own = tested or rows.get(self._own["learner"].iloc[0], {"verdict": Verdict.TOO_FEW})
        verdict = own["verdict"]
        if tested:
            words, status = claim(comparison, tested["expect"]), tested["conclusion"]
        else:
            words, status = claim(comparison, verdict), _status(verdict)
        return ContrastLine(
            comparison,
            own.get("hypothesis"),
            words,
            status,
            self._remark(comparison, own),
            rows,
            {model: row["verdict"] for model, row in gaps.items()},
        )

    def _remark(self, comparison: Comparison, row: TableRow) -> str:
        verdict = row["verdict"]
        if verdict == Verdict.TOO_FEW:
            own = self._accuracies(comparison.measure)
            sizes = Counter(zip(own["curriculum"], own["rotation"], strict=True))
            counts = [str(sizes[condition]) for condition in comparison.conditions]
            return f"too few: groups of {listed(counts)}"
        if verdict in LIMITS:
            return f"every group is at {verdict}"
        negligible = row["p_equivalent"] < ALPHA
        if verdict == Verdict.EQUIVALENT or (negligible and row.get("expect") == "none"):
            return f"under {self._smallest:g} points, {_p(row['p_equivalent'])}"
        if negligible:
            return f"{_p(row['p_holm'])}, but under {self._smallest:g} points"
        corrected_away = verdict == Verdict.UNCLEAR and row["p"] < ALPHA
        return _p(row["p_holm"]) + (" after correction" if corrected_away else "")

    def _accuracies(self, measure: Measure) -> pd.DataFrame:
        return rows_of(self._own, [measure])

    def _level(self, measure: Measure, rotation: str) -> LevelLine | None:
        own = self._accuracies(measure)
        own = own[own["rotation"] == rotation]
        rows = self._rows("levels", measure._asdict() | {"rotation": rotation})
        return LevelLine(measure, rotation, own["accuracy"].mean(), rows) if len(own) else None

    def _rows(self, table: str, where: dict[str, str]) -> dict[str, TableRow]:
        return {row["learner"]: row for row in self._tables[table] if where.items() <= row.items()}


def _headlined(measures: list[Measure]) -> list[Measure]:
    """Without hypotheses: the cues that are tested, or else all, each over the whole task."""
    whole = [measure for measure in measures if not measure.stage and not measure.rounds]
    tested = {measure.kind for measure in whole if measure.cues in ("novel", *GROUPS)}
    return [measure for measure in whole if measure.kind in tested] or whole


def _status(verdict: str) -> str:
    if verdict in UNJUDGED:
        return "not judged"
    if verdict == Verdict.EQUIVALENT:
        return Conclusion.EQUIVALENT.value
    return "clear" if verdict in CLEAR else "unclear"


def _p(value: float) -> str:
    return "p < .001" if value < 0.001 else f"p = {p_value(value)}"
