"""The additive account: each feature pushes the answer by a vector of its own."""

import numpy as np
from scipy.special import softmax

from model_runner.learner import Array, Cue, OnlineLearner, Parameter

FEATURES = np.eye(10)
"""A row for each of the five colours, and then for each of the five animals."""


class Additive(OnlineLearner):
    """An additive learner. It holds a vector for each colour and one for each animal, aims at their
    sum, and corrects both by the delta rule. It picks a location with a probability that falls off
    as a Gaussian of the distance from its aim.
    """

    rate = Parameter(0.8, low=0.01, high=1, log=True)
    """The share of an error that one feedback removes."""
    spread = Parameter(0.2, low=0.15, high=2, log=True, fitted=False)
    """The Gaussian's standard deviation, in arena units. A fit has its own scatter instead."""

    broadcasts = True

    def start(self) -> None:
        # The point (x, y) is the complex number x + iy, so that it takes one place in an array.
        self.points = self.locations @ np.array([1, 1j])
        self.vectors: Array = np.zeros(len(FEATURES), complex)

    def predict(self, cue: Cue) -> Array:
        distances = abs(self.points - self.aim(cue))
        return np.asarray(softmax(-0.5 * (distances / self.spread) ** 2, axis=-1))

    def observe(self, cue: Cue, location: int) -> None:
        error = self.points[location] - self.aim(cue)
        self.vectors = self.vectors + self.rate * error / 2 * features(cue)

    def aim(self, cue: Cue) -> Array:
        return np.asarray((self.vectors * features(cue)).sum(axis=-1, keepdims=True))


def features(cue: Cue) -> Array:
    return np.asarray(FEATURES[cue.colour] + FEATURES[5 + cue.animal])
