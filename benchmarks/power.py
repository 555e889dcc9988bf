"""`predict`'s power, against how often the report's own statistics support each hypothesis.

python -m benchmarks.power [STUDIES]

Each study is a table of single trials on the `forgetting` preset. A participant has one standing
in all kinds of cue, so their accuracies are correlated and binomial, which `predict` ignores.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from analysis.hypotheses import hypotheses
from analysis.prediction.power import Spread, simulate_power
from study.settings.presets import preset_settings

SETTINGS = preset_settings("forgetting")
ANSWERS = {"novel": 32, "A": 10, "B": 8}
PLANTED = {("novel", "unrotated"): 0.2, ("A", "scrambled"): -0.15, ("A", "unrotated"): 0.05}
CONCENTRATION = 3


def mean_of(group: str, curriculum: str, rotation: str) -> float:
    effect = PLANTED.get((group, rotation), 0)
    return 0.5 + (effect if curriculum == "blocked" else -effect) / 2


def draw_study(each: int, rng: np.random.Generator) -> pd.DataFrame:
    parts, design = [], SETTINGS.design
    for number, (curriculum, rotation) in enumerate(design.conditions):
        standing, ids = rng.uniform(size=each), np.arange(each) + number * each
        for group, count in ANSWERS.items():
            mean = mean_of(group, curriculum, rotation)
            skill = stats.beta.ppf(standing, mean * CONCENTRATION, (1 - mean) * CONCENTRATION)
            correct = rng.uniform(size=each * count) < skill.repeat(count)
            facts = {"curriculum": curriculum, "rotation": rotation.value, "group": group}
            parts.append(
                pd.DataFrame(facts | {"participant": ids.repeat(count), "correct": correct})
            )
    arena = {"hit_radius": design.hit_radius, "arena_radius": design.arena_radius}
    return pd.concat(parts, ignore_index=True).assign(
        learner="simulated", source="simulated", phase="test", **arena
    )


def main(studies: int = 1000) -> None:
    rng, each = np.random.default_rng(1), SETTINGS.recruitment.per_condition
    spread = Spread.of_pilot(draw_study(2000, rng))
    means = {
        (group, condition): mean_of(group, *condition)
        for group in ANSWERS
        for condition in SETTINGS.design.conditions
    }
    predicted = simulate_power(SETTINGS, means, spread, SETTINGS.hypotheses)
    found = (hypotheses(draw_study(each, rng), SETTINGS)["conclusion"] for _ in range(studies))
    rates = np.mean([conclusions == "supported" for conclusions in found], axis=0)
    for row, rate in zip(predicted, rates, strict=True):
        print(
            f"{row['cues']}, {row['rotation']}, effect {row['effect']:+.2f}: predicted"
            f" {row['power']:.1%}, found in {rate:.1%} of {studies} studies"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
