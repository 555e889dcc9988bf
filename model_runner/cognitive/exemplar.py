"""The exemplar account: memory alone."""

import numpy as np

from model_runner.learner import Array, Cue, OnlineLearner, Parameter

CUES = np.array([(colour, animal) for colour in range(5) for animal in range(5)])


class Exemplar(OnlineLearner):
    """An exemplar learner. Each feedback adds to a memory trace of that cue's location, and all
    traces fade with each later feedback. It picks a location in proportion to the cue's own trace,
    a share of the traces of cues with the same colour or animal, and a constant for guessing.
    """

    strength = Parameter(20, low=0.3, high=100, log=True)
    """What one feedback adds to a trace. Guessing has a weight of 1."""
    fading = Parameter(0.1, low=0.005, high=0.5, log=True)
    """The share of every trace that is lost at each feedback."""
    lending = Parameter(0.03, low=0.003, high=1, log=True)
    """How much a trace counts for a cue that shares one feature with it."""

    broadcasts = True

    def start(self) -> None:
        self.traces: Array = np.zeros(len(CUES))
        self.remembered = np.zeros((len(CUES), len(self.locations)))

    def predict(self, cue: Cue) -> Array:
        shared = np.equal(CUES, cue).sum(axis=1)
        similarity = (shared == 2) + self.lending * (shared == 1)
        weights: Array = (similarity * self.traces) @ self.remembered + 1 / len(self.locations)
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def observe(self, cue: Cue, location: int) -> None:
        shown = np.equal(CUES, cue).all(axis=1)
        self.traces = self.traces * (1 - self.fading) + self.strength * shown
        self.remembered[shown] = np.arange(len(self.locations)) == location
