import numpy as np

from curriculab import OnlineLearner, Parameter


class Lookup(OnlineLearner):
    """Recalls where a cue's reward last was, and otherwise guesses."""

    recall = Parameter(0.9, low=0, high=1)

    def start(self):
        self.seen = {}

    def predict(self, cue):
        chances = np.full(25, 1 / 25)
        if cue in self.seen:
            chances *= 1 - self.recall
            chances[self.seen[cue]] += self.recall
        return chances

    def observe(self, cue, location):
        self.seen[cue] = location
