"""The paper's claims, each with our estimate and a verdict.

A bar is this project's own standard for calling a claim reproduced. It is not from the paper.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import pandas as pd
from statsmodels.stats.proportion import proportion_confint

from analysis.inference import Estimate, mean
from analysis.page import listed, number
from analysis.replication import published
from analysis.replication.published import ResultKey
from analysis.replication.results import ReplicationResults, accuracy

HOLDS, WEAKER, FAILS, REVERSED = "holds", "weaker", "fails", "reversed"
AT_CHANCE, UNDECIDED = "at chance", "undecided"

BEST_GUESS = 1 / 16
"""The score of guessing among the locations that no example has used."""
NEAR_CHANCE = 0.15
LEARNED = 0.95
EFFECT, ALIGNMENT, FROM_SCRATCH, NEGLIGIBLE = 0.25, 0.30, 0.30, 0.05
PAIRED = (-1, 1)
OPPOSITES = {"blocked": "interleaved", "interleaved": "blocked"}
OPPOSITES |= {"aligned": "misaligned", "unrotated": "rotated"}


class Claim(NamedTuple):
    claim: str
    task: str
    measure: str
    published: str
    ours: Estimate
    bar: str
    verdict: str
    units: "pd.Series[float]"
    """The measure for each seed, or each episode."""

    def row(self) -> dict[str, object]:
        """Its line in `claims.csv`."""
        ours = {name: getattr(self.ours, name) for name in ("estimate", "ci_low", "ci_high")}
        about = {"claim": self.claim, "measure": self.measure, "published": self.published}
        return about | ours | {"bar": self.bar, "verdict": self.verdict}


def claims(results: ReplicationResults) -> list[Claim]:
    """The paper's claims that these results bear on."""
    if results.model != "network":
        blocked = _few_shot(results, "unrotated")
        tuned = results.distinct("rotation", stage="finetuned")
        return [
            _blocking(results, "unrotated", bar=0),
            _alignment(results, "unrotated", bar=0),
            _advantage(results, "Rotation makes the task harder", blocked, 0, over="rotation"),
            *(_interleaving(results, task, bar=0) for task in tuned),
            *(claim for task in tuned for claim in _forgetting(results, task, bar=0)),
        ]
    scratch = ResultKey("network-scratch", "finetuned", "study", "unrotated", "interleaved")
    from_scratch = "Without metalearning, interleaving helps"
    return [
        _learned(results),
        _blocking(results, "unrotated"),
        _alignment(results, "unrotated"),
        _context_fails(results),
        _interleaving(results, "rotated"),
        *_forgetting(results, "rotated"),
        _intact(results, "unrotated"),
        _advantage(results, from_scratch, scratch, FROM_SCRATCH),
        _advantage(results, from_scratch, scratch._replace(rotation="rotated"), FROM_SCRATCH),
    ]


def control_claims(controls: ReplicationResults) -> list[Claim]:
    """The same claims and bars, on the two tasks that context can solve and the two it cannot."""
    easy, hard = ("unrotated", "shifted"), ("rotated", "scrambled")
    return [
        _learned(controls),
        _shift_is_harmless(controls),
        *(_blocking(controls, task) for task in easy),
        *(_alignment(controls, task) for task in easy),
        _context_fails(controls),
        *(_interleaving(controls, task) for task in hard),
        *(claim for task in hard for claim in _forgetting(controls, task)),
        *(_intact(controls, task) for task in easy),
    ]


def summary(found: Sequence[Claim]) -> str:
    """How many claims got each verdict, in a sentence or two."""
    counts = Counter(claim.verdict for claim in found)
    phrases = {
        HOLDS: ("holds", "hold"),
        WEAKER: ("is weaker than our bar", "are weaker than our bar"),
        FAILS: ("fails", "fail"),
        REVERSED: ("is reversed", "are reversed"),
        AT_CHANCE: ("cannot be read at chance", "cannot be read at chance"),
        UNDECIDED: ("is undecided", "are undecided"),
    }
    parts = [
        f"{counts[verdict]} {one if counts[verdict] == 1 else several}"
        for verdict, (one, several) in phrases.items()
        if counts[verdict]
    ]
    advice = " Deciding takes more seeds or episodes." if counts[UNDECIDED] else ""
    return f"Of the {len(found)} claims, {listed(parts)}.{advice}"


def chance_verdict(results: ReplicationResults, cells: Iterable[ResultKey]) -> str | None:
    """Why no effect can be read from these few-shot cells, or None if any is above chance."""
    levels = [results.level(**cell._asdict()) for cell in cells]
    if any(level.ci_low > BEST_GUESS for level in levels):
        return None
    return AT_CHANCE if all(level.ci_high < NEAR_CHANCE for level in levels) else UNDECIDED


def difference_verdict(difference: Estimate, bar: float = 0) -> str:
    """A difference whose interval includes 0 fails only if that interval rules out the bar."""
    if difference.ci_low > 0:
        return HOLDS if difference.estimate >= bar else WEAKER
    if difference.ci_high < 0:
        return REVERSED
    return FAILS if difference.ci_high < bar else UNDECIDED


def range_verdict(value: Estimate, low: float, high: float) -> str:
    """The whole interval must lie inside the range for a claim to hold, or outside it to fail."""
    if low <= value.ci_low and value.ci_high <= high:
        return HOLDS
    return FAILS if value.ci_high < low or high < value.ci_low else UNDECIDED


def sweep_effects(results: ReplicationResults) -> pd.DataFrame:
    """For each fine-tuning rate: the two curriculum effects, what is left intact, and a verdict.

    A rate `holds` if both effects do and mean accuracy on the unrotated study cues reaches its bar.
    It is `undecided` if no interval rules that out.
    """
    rows = []
    for rate, swept in results.tables["sweep"].groupby("rate"):
        at = accuracy(swept, ["cues", "rotation", "curriculum", *results.unit_columns])
        blocking = at["novel", "unrotated", "blocked"] - at["novel", "unrotated", "interleaved"]
        mixing = at["study", "rotated", "interleaved"] - at["study", "rotated", "blocked"]
        effects = {"blocking": mean(blocking, PAIRED), "interleaving": mean(mixing, PAIRED)}
        at_this_rate = ReplicationResults(results.about, {"results": swept})
        intact = at_this_rate.level(cues="study", rotation="unrotated", curriculum="blocked")
        both = all(difference_verdict(effect, EFFECT) == HOLDS for effect in effects.values())
        ruled_out = intact.ci_high < LEARNED or any(e.ci_high < EFFECT for e in effects.values())
        held = both and intact.estimate >= LEARNED
        verdict = HOLDS if held else FAILS if ruled_out else UNDECIDED
        rows.append({"rate": rate, **effects, "intact": intact, "verdict": verdict})
    return pd.DataFrame(rows)


def _few_shot(results: ReplicationResults, task: str, curriculum: str = "blocked") -> ResultKey:
    return ResultKey(results.model, "few-shot", "novel", task, curriculum)


def _learned(results: ReplicationResults) -> Claim:
    """This counts the seeds that were run. One that falls short counts against the claim only if
    it answered enough cues to show that."""
    rows = results.rows("results", **_few_shot(results, "unrotated")._asdict())
    by_seed, sums = accuracy(rows, ["seed"]), rows.groupby("seed")[["correct", "total"]].sum()
    share = float((by_seed > LEARNED).mean())
    _, highest = proportion_confint(sums["correct"], sums["total"], method="beta")
    short = highest < LEARNED
    return Claim(
        "Metalearning gives in-context learning",
        "unrotated",
        "share of seeds above 0.95, few-shot, unrotated blocked",
        "0.50",
        Estimate(share),
        "every seed",
        HOLDS if share == 1 else FAILS if short.all() else WEAKER if short.any() else UNDECIDED,
        by_seed,
    )


def _shift_is_harmless(results: ReplicationResults) -> Claim:
    """The check that the control did its job. The verdict is about the seeds that were run."""
    shifted, usual = (results.cell(_few_shot(results, task)) for task in ("shifted", "unrotated"))
    change = shifted - usual
    within = change.abs().round(9) <= NEGLIGIBLE
    difference = mean(change, PAIRED) if change.nunique() > 1 else Estimate(float(change.mean()))
    return Claim(
        "Higher numbers alone do no harm",
        "shifted",
        "few-shot, novel cues, blocked: shifted − unrotated",
        number(math.nan),
        difference,
        f"every {results.unit} within {NEGLIGIBLE}",
        chance_verdict(results, [_few_shot(results, "unrotated")])
        or (HOLDS if within.all() else WEAKER if within.any() else FAILS),
        change,
    )


def _blocking(results: ReplicationResults, task: str, bar: float = EFFECT) -> Claim:
    return _advantage(results, "In context, blocking helps", _few_shot(results, task), bar)


def _alignment(results: ReplicationResults, task: str, bar: float = ALIGNMENT) -> Claim:
    aligned = _few_shot(results, task, "aligned")
    return _advantage(results, "In context, aligned examples help", aligned, bar)


def _interleaving(results: ReplicationResults, task: str, bar: float = EFFECT) -> Claim:
    interleaved = ResultKey(results.model, "finetuned", "study", task, "interleaved")
    return _advantage(results, "In weights, interleaving helps", interleaved, bar)


def _context_fails(results: ReplicationResults) -> Claim:
    where = {"learner": "network", "stage": "few-shot", "cues": "novel", "rotation": "rotated"}
    level = results.level(**where)
    return Claim(
        "In-context learning fails on the rotated task",
        "rotated",
        "few-shot, novel cues, rotated",
        "0.00",
        level,
        f"at most {NEGLIGIBLE}",
        chance_verdict(results, [_few_shot(results, "unrotated")])
        or range_verdict(level, 0, NEGLIGIBLE),
        results.by_unit("results", **where),
    )


def _intact(results: ReplicationResults, task: str) -> Claim:
    cell = ResultKey("network", "finetuned", "study", task, "blocked")
    level = results.level(**cell._asdict())
    return Claim(
        "Blocks do no harm where context suffices",
        task,
        f"fine-tuned, study cues, {task} blocked",
        "near 1" if task == "unrotated" else number(math.nan),
        level,
        f"at least {LEARNED}",
        range_verdict(level, LEARNED, 1),
        results.cell(cell),
    )


def _advantage(
    results: ReplicationResults, claim: str, better: ResultKey, bar: float, over: str = "curriculum"
) -> Claim:
    """The claim that `better` beats the cell with the opposite curriculum, or rotation."""
    own = getattr(better, over)
    worse = better._replace(**{over: OPPOSITES[own]})
    shared = better.rotation if over == "curriculum" else better.curriculum
    units = results.cell(better) - results.cell(worse)
    difference = mean(units, PAIRED)
    few_shot = better.stage == "few-shot"
    stage = "from scratch" if better.learner == "network-scratch" else "fine-tuned"

    theirs = []
    for name in published.counterparts(better.learner):
        first, second = (published.accuracy(c._replace(learner=name)) for c in (better, worse))
        if not math.isnan(first - second):
            theirs.append(number(first - second) + ("" if results.is_network else f" ({name})"))
    return Claim(
        claim,
        better.rotation,
        f"{'few-shot' if few_shot else stage}, {better.cues} cues,"
        f" {shared}: {own} − {OPPOSITES[own]}",
        ", ".join(theirs) or number(math.nan),
        difference,
        _at_least(bar),
        (few_shot and chance_verdict(results, (better, worse)))
        or difference_verdict(difference, bar),
        units,
    )


def _forgetting(results: ReplicationResults, task: str, bar: float = EFFECT) -> list[Claim]:
    """No claim, if there was no block of group B."""
    rule = results.finetuning
    if rule["blocks"] < 2:
        return []
    where = {"learner": results.model, "rotation": task, "curriculum": "blocked", "group": "A"}
    after_a, after_b = (
        results.by_unit("curves", **where, step=blocks * rule["steps_per_block"])
        for blocks in (1, 2)
    )
    lost = mean(after_a - after_b, PAIRED)
    return [
        Claim(
            "Group A is forgotten during group B",
            task,
            f"group A, {task} blocked: end of block 1 − end of block 2",
            number(math.nan),
            lost,
            _at_least(bar),
            difference_verdict(lost, bar),
            after_a - after_b,
        )
    ]


def _at_least(bar: float) -> str:
    return f"at least {bar:.2f}" if bar else "above 0"
