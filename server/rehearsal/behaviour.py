"""How a simulated participant learns. It makes rehearsals lifelike, and is no model of people.

- It remembers a cue's location after feedback with some probability, and later may forget it.
- When four study trials in a row differ in one and the same feature only, it may notice that this
  feature moves the location along a line.
- It answers from memory if it can. If not, it guesses, then corrects the guess along each line
  that it has noticed, from a remembered cue that shares the feature.

Its effects follow from the second rule: blocks put such trials side by side, and diagonals do not.
Points in the arena are complex numbers here.
"""

import cmath
import math
from collections import deque
from random import Random

Features = tuple[str, str]
"""A colour and an animal."""

RUN_TO_NOTICE = 4


class Mind:
    def __init__(self, arena_radius: float, rng: Random) -> None:
        self.arena_radius, self.rng = arena_radius, rng
        self.remembering = rng.betavariate(6, 2)
        self.forgetting = rng.betavariate(2, 60)
        self.noticing = rng.betavariate(1.2, 4)
        self.aim_sd = rng.uniform(0.1, 0.3)
        self.typical_rt_ms = rng.lognormvariate(math.log(1400), 0.25)

        self.memory: dict[Features, complex] = {}
        self.directions: dict[int, complex] = {}
        self.recent: deque[tuple[Features, complex]] = deque(maxlen=RUN_TO_NOTICE)

    def answer(self, cue: Features) -> complex:
        point = self.memory[cue] if cue in self.memory else self._infer(cue)
        point += complex(self.rng.gauss(0, self.aim_sd), self.rng.gauss(0, self.aim_sd))
        return point * self.arena_radius / max(abs(point), self.arena_radius)

    def reaction_time_ms(self) -> float:
        return self.typical_rt_ms * self.rng.lognormvariate(0, 0.35)

    def learn(self, cue: Features, location: complex) -> None:
        self.recent.append((cue, location))
        changed = [f for f in (0, 1) if any(seen[f] != cue[f] for seen, _ in self.recent)]
        is_run = len(self.recent) == RUN_TO_NOTICE and len(changed) == 1
        if is_run and self.rng.random() < self.noticing:
            step = next(location - at for seen, at in self.recent if seen != cue)
            self.directions[changed[0]] = step / abs(step)
        self.memory = {
            c: at for c, at in self.memory.items() if self.rng.random() > self.forgetting
        }
        if self.rng.random() < self.remembering:
            self.memory[cue] = location

    def _infer(self, cue: Features) -> complex:
        distance = self.arena_radius * math.sqrt(self.rng.random())
        point = cmath.rect(distance, self.rng.uniform(0, math.tau))
        for feature, direction in self.directions.items():
            alike = [at for known, at in self.memory.items() if known[feature] == cue[feature]]
            if alike:
                point += ((alike[0] - point) / direction).real * direction
        return point
