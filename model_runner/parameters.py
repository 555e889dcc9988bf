"""A model's free parameters."""

from dataclasses import dataclass
from typing import Self, overload

import numpy as np

GRID_POINTS = 65


@dataclass(frozen=True)
class Parameter:
    """A number that the study file can set and `fit` can estimate, declared on a learner's class.

    After `recall = Parameter(0.9, low=0, high=1)`, the learner reads its value as `self.recall`.
    """

    default: float
    low: float
    high: float
    log: bool = False
    """Whether to search and plant on a logarithmic scale, as suits a rate."""
    grid: tuple[float, ...] = ()
    """The only values that `fit` tries, for a slow model. By default, 65 from `low` to `high`."""
    fitted: bool = True
    """With False, the study file can set it, but `fit` and `recover` leave it at that value."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "grid", tuple(map(float, self.grid)))  # it may be an array
        if not -np.inf < self.low < self.high < np.inf:
            raise ValueError("low and high should be finite, with low below high")
        if not all(self.low <= value <= self.high for value in (self.default, *self.grid)):
            raise ValueError("the default, and any grid, should lie between low and high")
        if self.log and self.low <= 0:
            raise ValueError("with log=True, low should be above 0")

    def at(self, share: float) -> float:
        """The value that lies this share of the way from `low` to `high`."""
        if self.log:
            return min(self.high, float(self.low * (self.high / self.low) ** share))
        return min(self.high, float(self.low + (self.high - self.low) * share))

    def searched(self) -> list[float]:
        """The values that `fit` chooses among, in rising order."""
        evenly = map(self.at, np.linspace(0, 1, GRID_POINTS))
        return sorted(set(self.grid or evenly))

    def ends_and_middle(self) -> list[float]:
        searched = self.searched()
        return [searched[0], searched[len(searched) // 2], searched[-1]]

    @overload
    def __get__(self, learner: None, owner: type) -> Self: ...
    @overload
    def __get__(self, learner: object, owner: type) -> float: ...
    def __get__(self, learner: object, owner: type) -> "Self | float":
        """A learner's own value hides this. It is here to tell type checkers of that."""
        return self if learner is None else self.default
