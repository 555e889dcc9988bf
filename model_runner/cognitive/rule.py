"""The rule account: sudden insight into one feature at a time."""

from typing import Any

import numpy as np
from scipy.special import softmax

from model_runner.learner import Array, Cue, OnlineLearner, Parameter

FEATURES = (0, 1)
"""Colour and animal, as places in a cue."""


class Rule(OnlineLearner):
    """A rule learner. When two successive feedback trials differ in one feature alone, it notices
    the line along which the reward moved. After enough such moves along one line it grasps that
    feature, and only then attends to the other. It answers where the features that it has grasped
    point, with Gaussian error, unless it recalls the cue's own location.
    """

    evidence = Parameter(8, low=1, high=50, log=True)
    """The moves that it must notice in order to grasp a feature."""
    recall = Parameter(0.7, low=0, high=1)
    """The probability of recalling a cue that has had feedback."""
    spread = Parameter(0.2, low=0.15, high=2, log=True, fitted=False)
    """The Gaussian's standard deviation, in arena units. A fit has its own scatter instead."""

    broadcasts = True

    def start(self) -> None:
        self.seen: dict[Cue, int] = {}
        self.previous: Cue | None = None
        # For each feature: the direction that it moves rewards in, the moves noticed along that,
        # and where each of its five values last lay.
        self.axes: dict[int, Array] = {}
        self.noticed: list[Any] = [0, 0]
        self.last_at: list[dict[int, Array]] = [{}, {}]

    def predict(self, cue: Cue) -> Array:
        misfit = np.zeros(len(self.locations))
        for feature, axis in self.axes.items():
            if (point := self.last_at[feature].get(cue[feature])) is not None:
                misfit = misfit + self.grasps(feature) * ((self.locations - point) @ axis) ** 2
        chances: Array = softmax(-0.5 * misfit / self.spread**2, axis=-1)
        if cue not in self.seen:
            return chances
        recalled = np.arange(len(self.locations)) == self.seen[cue]
        return np.asarray(self.recall * recalled + (1 - self.recall) * chances)

    def observe(self, cue: Cue, location: int) -> None:
        point = self.locations[location]
        if self.previous is not None:
            changed = [feature for feature in FEATURES if cue[feature] != self.previous[feature]]
            move = point - self.locations[self.seen[self.previous]]
            if len(changed) == 1 and move.any():
                self.notice(changed[0], move / np.linalg.norm(move))
        self.seen[cue], self.previous = location, cue
        for feature in FEATURES:
            self.last_at[feature][cue[feature]] = point

    def notice(self, feature: int, direction: Array) -> None:
        """A move along another line than the last one starts the count again."""
        same_line = abs(direction @ self.axes.get(feature, direction)) > 0.99
        self.axes[feature] = direction
        first = next(iter(self.axes))
        attending = (feature == first) | self.grasps(first)
        self.noticed[feature] = self.noticed[feature] * int(same_line) + attending

    def grasps(self, feature: int) -> Any:
        return self.noticed[feature] >= self.evidence
