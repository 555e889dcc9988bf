"""The decay account: memory that time alone wears away."""

from collections import defaultdict

import numpy as np

from model_runner.learner import Array, Cue, OnlineLearner, Parameter

ANSWER_S, FEEDBACK_S = 2.5, 1.5
"""About how long each takes at the default pace. A model is never told a person's own times."""


class Decay(OnlineLearner):
    """A learner whose memory only decays. Each feedback leaves a trace of that cue's location,
    which fades as a power of the time since, whatever else is learned meanwhile. It recalls the
    location in proportion to the sum of the cue's traces, and otherwise guesses.
    """

    strength = Parameter(5, low=0.1, high=300, log=True)
    """A new trace's weight. Guessing has a weight of 1."""
    fading = Parameter(0.5, low=0.05, high=2, log=True)
    """The exponent: after t seconds, a trace is divided by (1 + t) to this power."""

    broadcasts = True

    def start(self) -> None:
        self.now = 0.0
        self.shown_at: dict[Cue, list[float]] = defaultdict(list)
        self.remembered: dict[Cue, int] = {}

    def predict(self, cue: Cue) -> Array:
        ages = self.now - np.array(self.shown_at[cue])
        trace = self.strength * ((1 + ages) ** -self.fading).sum(axis=-1, keepdims=True)
        recalled = np.arange(len(self.locations)) == self.remembered.get(cue)
        self.now += ANSWER_S
        return np.asarray((trace * recalled + 1 / len(self.locations)) / (trace + 1))

    def observe(self, cue: Cue, location: int) -> None:
        self.now += FEEDBACK_S
        self.shown_at[cue].append(self.now)
        self.remembered[cue] = location

    def wait(self, seconds: int) -> None:
        self.now += seconds
