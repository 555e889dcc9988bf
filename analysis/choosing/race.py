"""Score candidates on a few simulated people, and give more only to those that may be the best."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from analysis.choosing.candidates import Candidate
from analysis.choosing.studies import People, Studies
from analysis.geometry import Floats
from study.progress import Progress, silent
from study.settings.design import Design

SCHEDULES = (12, 36, 96)
"""In each condition, for each model, in each round of the race."""

KEPT, FEWEST_KEPT = 0.25, 3
"""The share of candidates that go on to the next round, and the fewest that do."""

NEGLIGIBLE = 0.01
"""Scores that differ by no more than this are as good as equal."""

SMALLER = 10
"""Equal scores are ordered by the score of a sample that is this many times smaller."""

RACE_SEED, FRESH_SEED = 1, 2
"""`predict` and `recover` draw their schedules with 0."""

Simulate = Callable[[str, Sequence[Design], int, int], list[list[pd.DataFrame]]]
"""`Sweeper.draw`: a title, designs, schedules in each condition, and a seed."""


@dataclass(frozen=True)
class Score:
    """How often a candidate's studies were put down to the model that made them."""

    schedules: int
    confusion: Floats
    """[split, model that made a study, model that it was put down to]"""
    with_fewer: float
    """The same share with a `SMALLER` sample."""

    @classmethod
    def of(cls, candidate: Candidate, pools: Sequence[People], sd: float) -> "Score":
        sizes = candidate.analysed, max(1, round(candidate.analysed / SMALLER))
        full, fewer = Studies.summarised(candidate.design, sd).confusion(pools, sizes)
        return cls(len(pools[0].shares), full, float(_right(fewer).mean()))

    @property
    def share(self) -> float:
        return float(_right(self.confusion).mean())

    @property
    def interval(self) -> tuple[float, float]:
        margin = _margin(_right(self.confusion))
        return max(0, self.share - margin), min(1, self.share + margin)

    def is_clearly_below(self, other: "Score") -> bool:
        """Both must rest on the same number of schedules, and so on the same splits."""
        gaps = _right(other.confusion) - _right(self.confusion)
        return bool(gaps.mean() > max(NEGLIGIBLE, _margin(gaps)))

    def confused_pairs(self) -> list[tuple[int, int]]:
        """The models whose studies go to their maker not clearly more often than to the other."""
        pairs, c = combinations(range(self.confusion.shape[1]), 2), self.confusion
        leads = {(a, b): (c[:, a, a] - c[:, a, b] + c[:, b, b] - c[:, b, a]) / 2 for a, b in pairs}
        return [pair for pair, lead in leads.items() if lead.mean() <= _margin(lead) + NEGLIGIBLE]


def _right(confusion: Floats) -> Floats:
    return np.asarray(confusion.diagonal(axis1=1, axis2=2).mean(axis=1))


def _margin(by_split: Floats) -> float:
    """A random half's result varies around the whole pool's about as that does around the truth."""
    return 2 * float(by_split.std(ddof=1))


@dataclass(frozen=True)
class Race:
    rounds: list[dict[str, Score]]
    """In each round, the scores of the candidates that were still in, by name, the best first."""
    winner: Candidate
    fresh: Score
    """The winner's score on simulations that played no part in choosing it."""
    pools: list[People]
    """Those simulations."""

    @property
    def order(self) -> list[str]:
        """The finalists, and then those that were dropped later before those dropped earlier."""
        return list(dict.fromkeys(name for scores in self.rounds[::-1] for name in scores))

    def last_scores(self, name: str) -> tuple[Score, Score]:
        """A candidate's score in its last round, and the winner's in that round."""
        scores = next(scores for scores in self.rounds[::-1] if name in scores)
        return scores[name], scores[self.winner.name]


def race(
    candidates: Sequence[Candidate],
    simulate: Simulate,
    sd: float,
    *,
    thorough: bool = False,
    progress: Progress = silent,
) -> Race:
    """With `thorough`, every candidate goes straight to the last round."""
    left, rounds = list(candidates), []
    for schedules in SCHEDULES:
        if schedules < SCHEDULES[-1] and (thorough or len(left) <= FEWEST_KEPT):
            continue
        title, scores = f"{schedules} schedules a condition", {}
        drawn = simulate(title, [each.design for each in left], schedules, RACE_SEED)
        for candidate, tables in zip(left, drawn, strict=True):
            scores[candidate.name] = Score.of(candidate, list(map(People.of, tables)), sd)
            progress(f"{title}, scoring", len(scores), len(left))
        left = _best_first(left, scores)
        rounds.append({each.name: scores[each.name] for each in left})
        left = left[: max(FEWEST_KEPT, math.ceil(KEPT * len(left)))]
    [tables] = simulate("The winner, afresh", [left[0].design], SCHEDULES[-1], FRESH_SEED)
    pools = list(map(People.of, tables))
    return Race(rounds, left[0], Score.of(left[0], pools, sd), pools)


def _best_first(candidates: Sequence[Candidate], scores: dict[str, Score]) -> list[Candidate]:
    top = max(score.share for score in scores.values())

    def merit(candidate: Candidate) -> tuple[float, float]:
        score = scores[candidate.name]
        return top if top - score.share <= NEGLIGIBLE else score.share, score.with_fewer

    return sorted(candidates, key=merit, reverse=True)
