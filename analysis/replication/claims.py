"""The paper's claims, each with our estimate and a verdict.

A bar is this project's own standard for calling a claim reproduced. It is not from the paper.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from analysis.inference import Estimate, mean
from analysis.page import number
from analysis.replication import published
from analysis.replication.published import ResultKey
from analysis.replication.results import ReplicationResults, accuracy
from study.task.grid import ROTATIONS_WITH_A_RULE

HOLDS, WEAKER, NOT_SHOWN, REVERSED, FAILS = "holds", "weaker", "not shown", "reversed", "fails"
AT_CHANCE, TOO_FEW = "at chance", "too few to tell"

BEST_GUESS = 1 / 16
"""The score of guessing among the locations that no example has used."""
NEAR_CHANCE = 0.15
LEARNED = 0.95
PAIRED = (-1, 1)
OPPOSITES = {"blocked": "interleaved", "interleaved": "blocked"}
OPPOSITES |= {"aligned": "misaligned", "unrotated": "rotated"}


class Claim(NamedTuple):
    claim: str
    measure: str
    published: str
    ours: Estimate
    bar: str
    verdict: str

    def row(self) -> dict[str, object]:
        """Its line in `claims.csv`."""
        ours = {name: getattr(self.ours, name) for name in ("estimate", "ci_low", "ci_high")}
        about = {"claim": self.claim, "measure": self.measure, "published": self.published}
        return about | ours | {"bar": self.bar, "verdict": self.verdict}


def claims(results: ReplicationResults) -> list[Claim]:
    blocked = ResultKey(results.model, "few-shot", "novel", "unrotated", "blocked")
    aligned = blocked._replace(curriculum="aligned")
    whole = results.model == "network"
    in_context = [
        _advantage(results, "In context, blocking helps", blocked, 0.25 if whole else 0),
        _advantage(results, "In context, aligned examples help", aligned, 0.30 if whole else 0),
    ]
    if not whole:
        harder = _advantage(results, "Rotation makes the task harder", blocked, 0, "rotation")
        return [*in_context, harder]
    by_seed = accuracy(results.rows("results", **blocked._asdict()), ["seed"])
    learned = float((by_seed > LEARNED).mean())
    rotated = results.by_unit(
        "results", learner="network", stage="few-shot", cues="novel", rotation="rotated"
    )
    tuned = ResultKey("network", "finetuned", "study", "rotated", "interleaved")
    intact = mean(results.cell(tuned._replace(rotation="unrotated", curriculum="blocked")))
    scratch = [tuned._replace(learner="network-scratch", rotation=r) for r in ROTATIONS_WITH_A_RULE]
    return [
        Claim(
            "Metalearning gives in-context learning",
            "share of seeds above 0.95, few-shot, unrotated blocked",
            "0.50",
            Estimate(learned),
            "every seed",
            HOLDS if learned == 1 else WEAKER if learned else FAILS,
        ),
        *in_context,
        Claim(
            "In-context learning fails on the rotated task",
            "few-shot, novel cues, rotated",
            "0.00",
            mean(rotated),
            "at most 0.05",
            chance_verdict(results, [blocked]) or (HOLDS if rotated.mean() <= 0.05 else FAILS),
        ),
        _advantage(results, "In weights, interleaving helps", tuned, 0.25),
        *_forgetting(results),
        Claim(
            "Blocks do no harm where context suffices",
            "fine-tuned, study cues, unrotated blocked",
            "near 1",
            intact,
            f"at least {LEARNED}",
            HOLDS if intact.estimate >= LEARNED else FAILS,
        ),
        *(_advantage(results, "Without metalearning, interleaving helps", c, 0.3) for c in scratch),
    ]


def chance_verdict(results: ReplicationResults, cells: Iterable[ResultKey]) -> str | None:
    """Why no effect can be read from these few-shot cells, or None if any is above chance."""
    estimates = [mean(results.cell(cell)) for cell in cells]
    if any(estimate.ci_low > BEST_GUESS for estimate in estimates):
        return None
    return AT_CHANCE if max(e.estimate for e in estimates) < NEAR_CHANCE else TOO_FEW


def verdict(difference: Estimate, bar: float = 0) -> str:
    if math.isnan(difference.ci_low):
        return TOO_FEW
    if difference.ci_low > 0:
        return HOLDS if difference.estimate >= bar else WEAKER
    return REVERSED if difference.ci_high < 0 else NOT_SHOWN


def sweep_effects(results: ReplicationResults) -> pd.DataFrame:
    """For each fine-tuning rate: the two curriculum effects, and whether they hold together."""
    rows = []
    for rate, swept in results.tables["sweep"].groupby("rate"):
        at = accuracy(swept, ["cues", "rotation", "curriculum", *results.unit_columns])
        blocking = at["novel", "unrotated", "blocked"] - at["novel", "unrotated", "interleaved"]
        mixing = at["study", "rotated", "interleaved"] - at["study", "rotated", "blocked"]
        effects = {"blocking": mean(blocking, PAIRED), "interleaving": mean(mixing, PAIRED)}
        intact = mean(at["study", "unrotated", "blocked"])
        both = all(verdict(e, 0.25) == HOLDS for e in effects.values())
        rows.append(
            {"rate": rate, **effects, "intact": intact, "both": both and intact.estimate >= LEARNED}
        )
    return pd.DataFrame(rows)


def _advantage(
    results: ReplicationResults, claim: str, better: ResultKey, bar: float, over: str = "curriculum"
) -> Claim:
    """The claim that `better` beats the cell with the opposite curriculum, or rotation."""
    own = getattr(better, over)
    worse = better._replace(**{over: OPPOSITES[own]})
    shared = better.rotation if over == "curriculum" else better.curriculum
    difference = mean(results.cell(better) - results.cell(worse), PAIRED)
    few_shot = better.stage == "few-shot"
    stage = "from scratch" if better.learner == "network-scratch" else "fine-tuned"

    theirs = []
    for name in published.counterparts(better.learner):
        first, second = (published.accuracy(c._replace(learner=name)) for c in (better, worse))
        theirs.append(number(first - second) + ("" if results.is_network else f" ({name})"))
    return Claim(
        claim,
        f"{'few-shot' if few_shot else stage}, {better.cues} cues,"
        f" {shared}: {own} − {OPPOSITES[own]}",
        ", ".join(theirs),
        difference,
        f"at least {bar:.2f}" if bar else "above 0",
        (few_shot and chance_verdict(results, (better, worse))) or verdict(difference, bar),
    )


def _forgetting(results: ReplicationResults) -> list[Claim]:
    rule = results.about["settings"]["finetuning"]
    if rule["blocks"] < 2:
        return []
    where = {"learner": "network", "rotation": "rotated", "curriculum": "blocked", "group": "A"}
    after_a, after_b = (
        results.by_unit("curves", **where, step=blocks * rule["steps_per_block"])
        for blocks in (1, 2)
    )
    lost = mean(after_a - after_b, PAIRED)
    return [
        Claim(
            "Group A is forgotten during group B",
            "group A, rotated blocked: end of block 1 − end of block 2",
            number(math.nan),
            lost,
            "at least 0.25",
            verdict(lost, 0.25),
        )
    ]
