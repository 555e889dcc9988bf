"""What a test allows one to say. Each rule takes one study's values, or arrays of many studies'."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from analysis.geometry import Floats, chance
from analysis.inference import ALPHA, unseen_margin
from study.settings.design import Design

FEWEST = 5
"""Participants that each group needs before a contrast is given a verdict."""

SMALL = 20
"""A smaller group can miss a whole kind of participant, such as the generalisers, and its interval
is then too narrow. That matters most beside a group twice its size, so those get no verdict."""

NEAR = 0.05
"""A mean this near to chance is at floor, and one this near to 1 is at ceiling."""

Labels = NDArray[np.str_]


class Verdict(StrEnum):
    """What a contrast shows, whatever was expected. The first that applies is given."""

    TOO_FEW = "too few"
    FLOOR = "floor"
    CEILING = "ceiling"
    POSITIVE = "positive"
    NEGATIVE = "negative"
    EQUIVALENT = "equivalent"
    UNCLEAR = "unclear"


CLEAR = (Verdict.POSITIVE, Verdict.NEGATIVE)
LIMITS = (Verdict.FLOOR, Verdict.CEILING)
UNJUDGED = (Verdict.TOO_FEW, *LIMITS)


class Conclusion(StrEnum):
    """What a verdict means for a hypothesis."""

    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    EQUIVALENT = "equivalent to none"
    UNDECIDED = "undecided"


def too_few(sizes: Sequence[int]) -> bool:
    return min(sizes) < FEWEST or (min(sizes) < SMALL and max(sizes) >= 2 * min(sizes))


def why_unjudged(groups: Sequence[Floats], guess: float) -> Labels:
    """The verdict that keeps these groups from showing an effect, or "" if none does.

    Each group holds participants' accuracies along its last axis. `guess` is chance accuracy.
    """
    if too_few([group.shape[-1] for group in groups]):
        return np.full(groups[0].shape[:-1], Verdict.TOO_FEW.value)
    return at_limit([group.mean(axis=-1) for group in groups], guess)


def at_limit(means: ArrayLike, guess: float) -> Labels:
    """Floor or ceiling if every group's mean accuracy is there, or else ""."""
    near = [np.max(means, axis=0) <= guess + NEAR, np.min(means, axis=0) >= 1 - NEAR]
    return np.select(near, [limit.value for limit in LIMITS], "")


def design_chance(design: Design) -> float:
    """The accuracy of a click anywhere in a design's arena."""
    return chance(pd.DataFrame([design.model_dump(include={"hit_radius", "arena_radius"})]))


def least_margin(accuracies: Sequence[Floats], unjudged: ArrayLike) -> Floats:
    """`unseen_margin`, for a contrast of participants that can be judged. Otherwise it is 0."""
    return np.where(np.asarray(unjudged) == "", unseen_margin(accuracies), 0)


def verdict(
    unjudged: ArrayLike, estimate: ArrayLike, p_holm: ArrayLike, p_equivalent: ArrayLike
) -> Labels:
    clear = np.less(p_holm, ALPHA)
    tested = np.select(
        [clear & np.greater(estimate, 0), clear, np.less(p_equivalent, ALPHA)],
        [Verdict.POSITIVE.value, Verdict.NEGATIVE.value, Verdict.EQUIVALENT.value],
        Verdict.UNCLEAR.value,
    )
    return np.where(np.asarray(unjudged) == "", tested, unjudged)


def conclusion(expect: str, verdicts: ArrayLike, p_equivalent: ArrayLike) -> Labels:
    """`expect` is positive, negative or none. An effect too small to matter supports none."""
    found = np.asarray(verdicts, dtype=str)
    negligible = np.less(p_equivalent, ALPHA) & ~np.isin(found, UNJUDGED)
    return np.select(
        [negligible if expect == "none" else found == expect, np.isin(found, CLEAR), negligible],
        [Conclusion.SUPPORTED.value, Conclusion.CONTRADICTED.value, Conclusion.EQUIVALENT.value],
        Conclusion.UNDECIDED.value,
    )


def status(found: str) -> str:
    """What the page calls a verdict, on a contrast that is no hypothesis."""
    if found in UNJUDGED:
        return "not judged"
    if found == Verdict.EQUIVALENT:
        return Conclusion.EQUIVALENT.value
    return "clear" if found in CLEAR else "unclear"
