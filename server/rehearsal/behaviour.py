"""How a simulated participant learns. It makes rehearsals lifelike, and is no model of people.

- It remembers a cue's location after feedback with some probability. Each later feedback may make
  it forget that cue, and so, more slowly, may a filler task or the wait for a later session.
- When four study trials in a row differ in one and the same feature only, and lie on a line, it
  may notice that this feature moves the location along that line. It never forgets such a rule.
- It answers from memory if it can. If not, it guesses, then corrects the guess by each rule.

Its effects are planted by these rules. Blocks put such trials side by side, and diagonals do not.
Where there is no rule to fall back on, a second block makes it forget the first.
Points in the arena are complex numbers here.
"""

import cmath
import math
from collections import deque
from random import Random

Features = tuple[str, str]
"""A colour and an animal."""

RUN_TO_NOTICE = 4
FILLER_S_LIKE_A_FEEDBACK = 60
"""This many seconds of the filler task cause as much forgetting as one feedback."""
HOURS_LIKE_A_FEEDBACK = 3
"""So does this long a wait between sessions."""


class SimulatedLearner:
    def __init__(self, arena_radius: float, rng: Random) -> None:
        self.arena_radius, self.rng = arena_radius, rng
        self.remembering = rng.betavariate(6, 2)
        self.forgetting = rng.betavariate(6, 130)
        self.noticing = rng.betavariate(1.2, 4)
        self.aim_sd = rng.uniform(0.1, 0.3)
        self.typical_rt_ms = rng.lognormvariate(math.log(1400), 0.25)
        self.seconds_a_sum = rng.uniform(1.5, 2.5)

        self.memory: dict[Features, complex] = {}
        self.directions: dict[int, complex] = {}
        """By feature, for each rule that it has noticed."""
        self.last_seen: dict[tuple[int, str], complex] = {}
        """Where each colour and each animal last lay. Only a rule can make use of this."""
        self.recent: deque[tuple[Features, complex]] = deque(maxlen=RUN_TO_NOTICE)

    def answer(self, cue: Features) -> complex:
        point = self.memory[cue] if cue in self.memory else self._infer(cue)
        point += complex(self.rng.gauss(0, self.aim_sd), self.rng.gauss(0, self.aim_sd))
        return point * self.arena_radius / max(abs(point), self.arena_radius)

    def reaction_time_ms(self) -> float:
        return self.typical_rt_ms * self.rng.lognormvariate(0, 0.35)

    def learn(self, cue: Features, location: complex) -> None:
        self.recent.append((cue, location))
        self.last_seen |= dict.fromkeys(enumerate(cue), location)
        self._look_for_a_rule(cue, location)
        self._forget(feedbacks=1)
        if self.rng.random() < self.remembering:
            self.memory[cue] = location

    def do_filler(self, seconds: int) -> tuple[int, int]:
        """Return how many sums it answered, and how many of them were right."""
        self._forget(feedbacks=seconds / FILLER_S_LIKE_A_FEEDBACK)
        answered = int(seconds / self.seconds_a_sum)
        return answered, sum(self.rng.random() < 0.95 for _ in range(answered))

    def wait(self, hours: float) -> None:
        self._forget(feedbacks=hours / HOURS_LIKE_A_FEEDBACK)

    def _look_for_a_rule(self, cue: Features, location: complex) -> None:
        changed = [f for f in (0, 1) if any(seen[f] != cue[f] for seen, _ in self.recent)]
        if len(self.recent) < RUN_TO_NOTICE or len(changed) != 1:
            return
        steps = [location - at for seen, at in self.recent if seen != cue]
        on_a_line = all(abs((step / steps[0]).imag) < 1e-6 for step in steps)
        if on_a_line and self.rng.random() < self.noticing:
            self.directions[changed[0]] = steps[0] / abs(steps[0])

    def _forget(self, feedbacks: float) -> None:
        kept = (1 - self.forgetting) ** feedbacks
        self.memory = {cue: at for cue, at in self.memory.items() if self.rng.random() < kept}

    def _infer(self, cue: Features) -> complex:
        distance = self.arena_radius * math.sqrt(self.rng.random())
        point = cmath.rect(distance, self.rng.uniform(0, math.tau))
        for feature, direction in self.directions.items():
            if (alike := self.last_seen.get((feature, cue[feature]))) is not None:
                point += ((alike - point) / direction).real * direction
        return point
