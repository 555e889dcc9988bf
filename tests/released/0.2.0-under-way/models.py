import numpy as np

from model_runner.learner import Answer, Learner, OnlineLearner, Parameter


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


class Memoriser(Learner):
    """Repeats a cue's last feedback, and has no answer for a novel cue."""

    def answer(self, scripts):
        return [list(self.follow(script)) for script in scripts]

    def follow(self, script):
        known = {}
        for step in script.steps:
            if step.asked:
                yield Answer(known.get(step.cue))
            if step.feedback:
                known[step.cue] = step.feedback
