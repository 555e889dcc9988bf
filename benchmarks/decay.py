"""How often people whose memory only decays would support the `forgetting` preset's hypotheses.

python -m benchmarks.decay [PARTICIPANTS IN A CONDITION]

The default is the preset's own sample size. Each study's people meet schedules drawn from a pool,
and answer each trial by chance with `decay`'s probability. The tests are the report's.
"""

import sys
from collections import defaultdict
from itertools import islice

import numpy as np
import pandas as pd

from analysis.hypotheses import conclusions
from analysis.verdicts import Conclusion
from model_runner.learner import Case, Options
from model_runner.registry import load_learner
from model_runner.simulation import draw_participants
from study.settings import Settings
from study.settings.presets import preset_settings
from study.task.grid import CELLS
from study.task.schedule import Phase

LEVELS = [
    *({"fading": 0.5, "strength": strength} for strength in (0.3, 1, 2, 5, 15)),
    *({"fading": 1, "strength": strength} for strength in (8, 20, 50, 120, 300)),
]


def support(
    settings: Settings, levels: list[dict[str, float]], size: int, studies: int, schedules: int
) -> pd.DataFrame:
    """For each level of memory: the share of studies that support each hypothesis, with accuracy
    and the true effect on the second hypothesis's measure."""
    design, learner = settings.design, load_learner("decay", Options())
    measures = dict.fromkeys(hypothesis.measure for hypothesis in settings.hypotheses)
    pools = defaultdict(list)
    for person in islice(draw_participants(design), schedules * len(design.conditions)):
        swept = np.array(learner.sweep_batch([Case(person.script, level) for level in levels]))
        for measure in measures:
            rounds = measure.rounds_in(design.all_stages)
            tests = [t for t in person.schedule if t.round in rounds and t.phase is Phase.TEST]
            own = [t for t in tests if t.group in measure.kind.groups]
            chances = swept[:, [t.trial - 1 for t in own], [CELLS.index(t.cell) for t in own]]
            pools[measure, person.condition].append(chances)

    rng, rows, forgetting = np.random.default_rng(1), [], settings.hypotheses[1]
    for at, level in enumerate(levels):
        accuracies, means = {}, {}
        for cell, pool in pools.items():
            chances = np.array(pool)[:, at]
            met = chances[rng.integers(schedules, size=(studies, size))]
            accuracies[cell], means[cell] = (rng.random(met.shape) < met).mean(-1), chances.mean()
        blocked, interleaved = (
            means[forgetting.measure, (name, "scrambled")] for name in ("blocked", "interleaved")
        )
        shares = (conclusions(accuracies, settings) == Conclusion.SUPPORTED).mean(axis=1)
        rows.append(
            level
            | {"accuracy": (blocked + interleaved) / 2, "effect": blocked - interleaved}
            | {f"H{number}": share for number, share in enumerate(shares, 1)}
        )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    preset = preset_settings("forgetting")
    planned = int(sys.argv[1]) if sys.argv[1:] else preset.recruitment.per_condition
    print(f"{planned} participants in a condition, and 1,000 studies:")
    print(support(preset, LEVELS, planned, studies=1000, schedules=200).round(3).to_string())
