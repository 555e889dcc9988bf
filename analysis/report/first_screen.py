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
from analysis.page import counted, listed
from analysis.report.parameter_lines import hypothesised_parameter_lines
from analysis.report.phrases import claim, corrected_p, p_equals
from analysis.verdicts import CLEAR, LIMITS, UNJUDGED, Conclusion, Verdict, status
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

_NO_ROW: TableRow = {"verdict": Verdict.TOO_FEW}


@dataclass(frozen=True)
class ContrastLine:
    comparison: Comparison
    hypothesis: int | None
    """Its lasting number, or None if the line is exploratory."""
    unplanned: str
    """Why a hypothesis does not count as preregistered, if it does not."""
    claim: str
    status: str
    remark: str
    """Why the line cannot be judged, or the one p-value that decided it."""
    rows: dict[str, TableRow]
    """Each learner's row of `effects` or `interactions`, if it has one."""
    gaps: dict[str, TableRow]
    """Each model's row of `differences`, if it has one."""
    n: int
    """How many participants it rests on. A model may cover fewer."""

    def gap(self, model: str) -> str:
        """The verdict on how a model's effect differs from the participants'."""
        return str(self.gaps.get(model, _NO_ROW)["verdict"])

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
    n: int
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

        self.parameter_lines = hypothesised_parameter_lines(tables) if measures else []
        """The hypotheses about fitted parameters."""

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
        self.levels = [found for scope in dict.fromkeys(scopes) if (found := self._level(*scope))]

    @property
    def has_hypotheses(self) -> bool:
        return bool(self.parameter_lines) or any(line.hypothesis for line in self.lines)

    @property
    def headline(self) -> str:
        if self._own.empty:
            return "No usable participant has finished yet."
        statuses = [
            line.status for line in self.lines if line.hypothesis or not self.has_hypotheses
        ] + [line.status for line in self.parameter_lines]
        if not statuses:
            return "There is no pair of curricula to compare."
        one, many = (
            ("hypothesis", "hypotheses") if self.has_hypotheses else ("contrast", "contrasts")
        )
        counts = Counter(statuses)
        if set(counts) == {"not judged"}:
            return "No contrast can be judged."
        if len(statuses) == 1:
            return f"The one {one} {_ONE_AND_MANY[statuses[0]][0]}."
        parts = [
            f"{counts[name]} {forms[counts[name] > 1]}"
            for name, forms in _ONE_AND_MANY.items()
            if counts[name]
        ]
        if len(parts) == 1:
            which = "Both" if len(statuses) == 2 else f"All {len(statuses)}"
            return f"{which} {many} {_ONE_AND_MANY[statuses[0]][1]}."
        return f"Of {len(statuses)} {many}, {listed(parts)}."

    @property
    def about_models(self) -> dict[str, str]:
        """How each model stands to the participants, on the first screen's lines."""
        return {model: self._about(model) for model in self._models}

    def missed(self, model: str) -> int:
        """On how many lines a model's effect clearly differs from the participants'."""
        return sum(line.gap(model) in CLEAR for line in self.lines)

    def compared(self, model: str) -> int:
        """On how many lines a model's effect can be compared with the participants' at all."""
        return sum(line.gap(model) not in UNJUDGED for line in self.lines)

    def _about(self, model: str) -> str:
        levels = [line.rows.get(model, _NO_ROW)["verdict"] for line in self.levels]
        found = Counter([*(line.gap(model) for line in self.lines), *levels])
        if set(found) <= {Verdict.TOO_FEW}:
            return "has too few participants to be compared"
        if set(found) == {Verdict.EQUIVALENT}:
            return f"matches them to within {self._smallest:g} points on every line"
        said = []
        for side, verdict in ("less", Verdict.POSITIVE), ("more", Verdict.NEGATIVE):
            if count := levels.count(verdict):
                said.append(f"is {side} accurate on {count} of {counted(len(levels), 'measure')}")
        if missed := self.missed(model):
            said.append(f"differs on {missed} of {counted(len(self.lines), 'effect')}")
        others = {"matches them": found[Verdict.EQUIVALENT], "is undecided": found[Verdict.UNCLEAR]}
        others = {} if said else others
        others["cannot be compared"] = sum(found[verdict] for verdict in UNJUDGED)
        lines = counted(found.total(), "line")
        return listed(said + [f"{words} on {n} of {lines}" for words, n in others.items() if n])

    def _line(self, comparison: Comparison, tested: TableRow | None = None) -> ContrastLine:
        """`tested` is the participants' row of `hypotheses`, if the line is one."""
        rows = self._rows(
            "interactions" if comparison.is_interaction else "effects", comparison.columns
        )
        gaps = self._rows("differences", comparison.columns)
        own = tested or rows.get(self._own["learner"].iloc[0], _NO_ROW)
        verdict = own["verdict"]
        if tested:
            words, outcome = claim(comparison, tested["expect"]), tested["conclusion"]
        else:
            words, outcome = claim(comparison, verdict), status(verdict)
        return ContrastLine(
            comparison,
            own.get("hypothesis"),
            own.get("unplanned", ""),
            words,
            outcome,
            self._remark(comparison, own),
            rows,
            gaps,
            own.get("n", 0),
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
            return f"under {self._smallest:g} points, {p_equals(row['p_equivalent'])}"
        if negligible:
            return f"{p_equals(row['p_holm'])}, but under {self._smallest:g} points"
        return corrected_p(row)

    def _accuracies(self, measure: Measure) -> pd.DataFrame:
        return rows_of(self._own, [measure])

    def _level(self, measure: Measure, rotation: str) -> LevelLine | None:
        own = self._accuracies(measure)
        own = own[own["rotation"] == rotation]
        rows = self._rows("levels", measure._asdict() | {"rotation": rotation})
        if own.empty:
            return None
        return LevelLine(measure, rotation, own["accuracy"].mean(), len(own), rows)

    def _rows(self, table: str, where: dict[str, str]) -> dict[str, TableRow]:
        return {row["learner"]: row for row in self._tables[table] if where.items() <= row.items()}


def _headlined(measures: list[Measure]) -> list[Measure]:
    """Without hypotheses: the cues that are tested, or else all, each over the whole task."""
    whole = [measure for measure in measures if not measure.stage and not measure.rounds]
    tested = {measure.kind for measure in whole if measure.cues in ("novel", *GROUPS)}
    return [measure for measure in whole if measure.kind in tested] or whole
