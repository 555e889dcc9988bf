"""How every model's predictions of a person's clicks are cross-validated, fitted or not."""

from typing import Any, TypeVar

Number = TypeVar("Number", bound=Any)

FOLDS = 5

LAPSES = (0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, *(n / 10 for n in range(2, 11)))
"""The shares of clicks that a fit may put down to a uniform guess. A tie goes to the larger."""


def fold(trial: Number, round_: Number) -> Number:
    """The fold in which a trial is held out. It works on arrays too.

    The round is added so that no fold keeps getting the same place in a round.
    """
    folds: Number = (trial + round_) % FOLDS
    return folds
