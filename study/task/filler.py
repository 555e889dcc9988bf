"""Scoring the filler task: small sums, each with three answers to choose from."""

from collections.abc import Iterable
from typing import NamedTuple

SECONDS_A_SUM = 6
"""The slowest pace that counts as taking part."""
SHORTEST_JUDGED_S = 3
"""A shorter filler can be over before a willing person has read its first sum."""
FEWEST_JUDGED_SUMS = 5


class FillerResult(NamedTuple):
    pause_s: int
    """As designed."""
    answered: int
    correct: int


def filler_accuracy(results: Iterable[FillerResult]) -> float | None:
    """The share of somebody's sums that were right, or None if there was too little to judge.

    Sums that were due at the slowest pace count as wrong if they were not answered. So somebody
    who does nothing scores 0, and somebody who presses at random scores about a third.
    """
    judged = [result for result in results if result.pause_s >= SHORTEST_JUDGED_S]
    due = sum(result.pause_s for result in judged) / SECONDS_A_SUM
    if due < FEWEST_JUDGED_SUMS:
        return None
    answered = sum(result.answered for result in judged)
    return sum(result.correct for result in judged) / max(answered, due)
