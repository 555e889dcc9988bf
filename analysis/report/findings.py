"""The first screen: three questions, answered in sentences that claim no more than the verdicts."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from analysis.contrasts import TableRow, contrast_label, named_contrasts
from analysis.page import counted, listed, percent, points
from analysis.report.results import StudyResults
from analysis.verdicts import CLEAR, LIMITS, Verdict
from study.task.grid import Rotation

_KEYS = ("cues", "rotation", "contrast")
_TOO_FEW = "Too few participants to say."


class Sentence(NamedTuple):
    text: str
    clear: bool = False


ScopedSentences = tuple[str, list[Sentence]]
"""Which cues and rotation some sentences are about, and the sentences."""


@dataclass(frozen=True)
class FirstQuestion:
    text: str
    answer: str
    details: dict[str, list[ScopedSentences]]
    """By learner."""


def findings(results: StudyResults) -> list[FirstQuestion]:
    return [_participants(results), _models(results), _differences(results)]


def _participants(results: StudyResults) -> FirstQuestion:
    question = f"Do {results.who} show the curriculum effects?"
    if results.sample.empty:
        return FirstQuestion(question, "No usable participant has finished yet.", {})
    rows = _rows(results, "effects", results.source)
    if not rows:
        return FirstQuestion(question, "There is no pair of curricula to compare.", {})
    lines = _lines(rows, lambda pair: _effects(results, pair))
    return FirstQuestion(question, _participants_answer(rows), {results.source: lines})


def _participants_answer(rows: list[TableRow]) -> str:
    novel = [row for row in rows if row["cues"] == "novel"]
    count = Counter(row["verdict"] for row in novel)
    positive, negative = count[Verdict.POSITIVE], count[Verdict.NEGATIVE]
    shown = [
        rotation
        for rotation, group in groupby(novel, lambda row: row["rotation"])
        if _verdicts(group) == {Verdict.POSITIVE}
    ]
    study = _verdicts(row for row in rows if row["cues"] == "study")
    aside = " On study cues, an effect runs the other way." if Verdict.NEGATIVE in study else ""
    if shown and not negative:
        return f"Yes, on the {listed(shown)} task{'s' if len(shown) > 1 else ''}.{aside}"
    if positive:
        unjudged = len(novel) - positive - negative - count[Verdict.UNCLEAR]
        rest = f", and {negative} the other way" if negative else ""
        rest += f"; {unjudged} cannot be judged" if unjudged else ""
        return f"In part: {positive} of {len(novel)} contrasts{rest}.{aside}"
    if negative:
        return "On novel cues, the clear effects run the other way."
    if not study.isdisjoint(CLEAR):
        return f"No clear effect on novel cues.{aside or ' There is one on study cues.'}"
    return _unjudged(rows) or "No clear effect."


def _models(results: StudyResults) -> FirstQuestion:
    question = "Does each model?"
    if not results.models:
        return FirstQuestion(question, "No model has been yoked to these participants yet.", {})
    rows = {model: _rows(results, "effects", model) for model in results.models}
    answer = _tally(rows, "shows a clear effect", "show a clear effect")
    if any(Verdict.NEGATIVE in _verdicts(own) for own in rows.values()):
        answer += " Some effects run the other way."
    details = {m: _lines(own, lambda pair: _effects(results, pair)) for m, own in rows.items()}
    return FirstQuestion(
        question, answer, {model: lines for model, lines in details.items() if lines}
    )


def _differences(results: StudyResults) -> FirstQuestion:
    question = f"Where do models differ from {results.who}?"
    if not results.models:
        return FirstQuestion(question, "There is no model to compare with.", {})
    rows = {model: _rows(results, "differences", model) for model in results.models}
    answer = _tally(rows, "clearly differs from them", "clearly differ from them")
    return FirstQuestion(
        question, answer, {m: _gaps(results, m, own) for m, own in rows.items() if own}
    )


def _tally(rows: dict[str, list[TableRow]], does: str, do: str) -> str:
    """How many models have a clear verdict. One that cannot be judged is not counted against."""
    if whole := _unjudged([row for own in rows.values() for row in own]):
        return whole
    count = sum(not _verdicts(own).isdisjoint(CLEAR) for own in rows.values())
    if not count:
        said = f"No model {does}"
    elif count == len(rows):
        said = f"{'Every' if count > 1 else 'The'} model {does}"
    else:
        said = f"{count} of {len(rows)} models {do if count > 1 else does}"
    said += ", in at least one contrast" if count else ""
    unjudged = sum(bool(_unjudged(own)) for own in rows.values())
    return f"{said}; {unjudged} cannot be judged." if unjudged else f"{said}."


def _unjudged(rows: list[TableRow]) -> str | None:
    """Why none of these contrasts says anything, if that is so."""
    verdicts = _verdicts(rows) - {Verdict.TOO_FEW}
    if not verdicts <= set(LIMITS):
        return None
    if not verdicts:
        return _TOO_FEW
    return f"Accuracy is at {' or '.join(sorted(verdicts))}, so effects cannot be judged."


def _verdicts(rows: Iterable[TableRow]) -> set[str]:
    return {row["verdict"] for row in rows}


def _key(row: TableRow) -> tuple[str, ...]:
    return tuple(row[name] for name in _KEYS)


def _rows(results: StudyResults, table: str, learner: str) -> list[TableRow]:
    """A learner's row for each contrast that the study set out to test, even with an empty group.

    Study cues are among them only if they were probed. The design decides that, not the results.
    """
    rows = results.tables[table].to_dict("records")
    found = {_key(row): row for row in rows if row["learner"] == learner}
    wanted = [
        (cues, rotation.value, contrast)
        for cues in (("novel", "study") if results.probed else ("novel",))
        for rotation in Rotation
        for contrast in named_contrasts([c for c, r in results.conditions if r is rotation])
    ]
    return [
        found.get(key) or {"verdict": Verdict.TOO_FEW, **dict(zip(_KEYS, key, strict=True))}
        for key in wanted
    ]


def _lines(
    rows: list[TableRow], say: Callable[[list[TableRow]], list[Sentence]]
) -> list[ScopedSentences]:
    """A line for each kind of cue and rotation, or one for both where neither can be judged."""
    lines = []
    for cues, group in groupby(rows, lambda row: row["cues"]):
        own = list(group)
        if len(_verdicts(own)) == 1 and _unjudged(own):
            lines.append((f"{cues.capitalize()} cues", say(own)))
            continue
        for rotation, part in groupby(own, lambda row: row["rotation"]):
            lines.append((f"{cues.capitalize()} cues, {rotation}", say(list(part))))
    return lines


def _effects(results: StudyResults, rows: list[TableRow]) -> list[Sentence]:
    """A sentence for each contrast, or one for all if they are uninformative in the same way."""
    if len(_verdicts(rows)) > 1 or not _unjudged(rows):
        return [_effect(row) for row in rows]
    if (verdict := rows[0]["verdict"]) == Verdict.TOO_FEW:
        return [Sentence(_TOO_FEW)]
    means = [row[side] for row in rows for side in ("mean_first", "mean_second")]
    span = " to ".join(dict.fromkeys(map(percent, (min(means), max(means)))))
    scale = f"; chance is {percent(results.chance)}" if verdict == Verdict.FLOOR else ""
    return [Sentence(f"At {verdict} ({span} correct{scale}), where effects cannot be judged.")]


def _effect(row: TableRow) -> Sentence:
    first, second = named_contrasts()[row["contrast"]]
    match row["verdict"]:
        case Verdict.TOO_FEW:
            text = f"too few participants to compare {first} with {second}"
        case Verdict.POSITIVE:
            text = f"{first} beats {second} by {_amount(row)}"
        case Verdict.NEGATIVE:
            text = f"{second} beats {first} by {_amount(row, -1)}"
        case Verdict.UNCLEAR:
            doubt = " after correction" if row["ci_low"] > 0 or row["ci_high"] < 0 else ""
            text = f"{first} − {second} is unclear{doubt}: {_amount(row)}"
        case limit:
            text = f"{first} and {second} are both at {limit}"
    return Sentence(f"{text.capitalize()}.", row["verdict"] in CLEAR)


def _gaps(results: StudyResults, model: str, rows: list[TableRow]) -> list[ScopedSentences]:
    """Every clear difference from a model, or else how large a one could have been missed."""
    if whole := _unjudged(rows):
        return [(counted(len(rows), "contrast"), [Sentence(whole)])]
    if not (clear := [row for row in rows if row["verdict"] in CLEAR]):
        unclear = [row for row in rows if row["verdict"] == Verdict.UNCLEAR]
        widest = points(max(max(-row["ci_low"], row["ci_high"]) for row in unclear), digits=0)
        text = f"No clear difference, though the intervals allow gaps of up to {widest} points."
        return [(counted(len(unclear), "contrast"), [Sentence(text)])]
    own = {_key(row): row["verdict"] for row in _rows(results, "effects", model)}
    return _lines(clear, lambda part: [_gap(row, own[_key(row)]) for row in part])


def _gap(row: TableRow, models_verdict: str) -> Sentence:
    sign, side = (1, "lower") if row["estimate"] > 0 else (-1, "higher")
    limit = f" (at {models_verdict})" if models_verdict in LIMITS else ""
    label = contrast_label(row["contrast"])
    return Sentence(f"Its {label} effect is {_amount(row, sign)} {side}{limit}.", clear=True)


def _amount(row: TableRow, sign: int = 1) -> str:
    low, high = sorted(sign * row[end] for end in ("ci_low", "ci_high"))
    digits = 0 if min(abs(low), abs(high)) >= 0.005 else 1  # never round an end onto zero
    estimate, start, end = (points(x, digits=digits) for x in (sign * row["estimate"], low, high))
    return f"{estimate}\u00a0points\u00a0[{start},\u00a0{end}]"
