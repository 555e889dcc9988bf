"""Check, complete and draw from a model's probabilities for the 25 locations."""

from collections.abc import Callable
from hashlib import sha256
from typing import Any

import numpy as np

from model_runner.user_code import fault
from study.task.grid import CELLS
from study.task.likelihood import GUESS, Array

ROUNDING = 1e-3
"""How far from 1 a sum of probabilities may be."""


def as_probabilities(given: Any, shape: tuple[int, ...], method: Callable[..., Any]) -> Array:
    """What `method` returned, as an array of this shape, or one row that stands for all."""
    try:
        array = np.asarray(given)
    except ValueError:
        array = np.asarray(None)
    if array.dtype.kind not in "biuf" or array.ndim == 0:
        raise fault(method, f"{given!r:.60} in place of {len(CELLS)} probabilities")
    if array.shape not in (shape, (len(CELLS),)):
        raise fault(method, f"probabilities of shape {array.shape}, where {shape} is needed")
    return array


def check_range(rows: Array, method: Callable[..., Any], may_sum_below_1: bool) -> None:
    if (outside := rows[~((rows >= 0) & (rows <= 1 + ROUNDING))]).size:
        raise fault(method, f"a probability of {outside[0]:g}, which is not between 0 and 1")
    sums = rows.sum(axis=-1)
    wrong = sums[(sums > 1 + ROUNDING) | (sums < (0 if may_sum_below_1 else 1 - ROUNDING))]
    if wrong.size:
        limit = "more than 1" if may_sum_below_1 else "not 1"
        raise fault(method, f"probabilities that sum to {wrong[0]:g}, which is {limit}")


def completed(rows: Array) -> Array:
    """Each row made to sum to 1, with any invalid mass spread evenly."""
    spread = rows + np.maximum(1 - rows.sum(axis=-1, keepdims=True), 0) * GUESS
    return np.asarray(spread / spread.sum(axis=-1, keepdims=True))


def seeded(*parts: str | int) -> np.random.Generator:
    """A generator that depends on these names and numbers alone, on every machine."""
    return np.random.default_rng(int.from_bytes(sha256(repr(parts).encode()).digest()))


def sample(rows: Array, rng: np.random.Generator) -> Array:
    """Draw an index from each row."""
    below = rows.cumsum(axis=1)
    return np.asarray((below > rng.random((len(below), 1)) * below[:, -1:]).argmax(axis=1))
