"""How often the interval of the network's difference from people misses, if people are networks.

python -m benchmarks.network_intervals [STUDIES]

The shipped networks stand for all networks. Each study draws its own ten from them, with
replacement, as the model. Its people are drawn from all of them, so the true difference is 0.
"""

import sys

import numpy as np

from analysis.accuracy import accuracy
from analysis.geometry import Floats
from analysis.inference import contrast, unseen_margin
from model_runner.jobs import Local
from model_runner.learner import Options
from model_runner.registry import load_learner
from model_runner.simulation import simulate
from study.settings.presets import preset_settings
from study.task.schedule import Condition

SETTINGS = preset_settings("standard")
NETWORKS, SCHEDULES = 10, 12


def network_accuracies() -> dict[Condition, Floats]:
    """Each condition's accuracies on novel cues, by network and schedule."""
    answers = []
    for seed in range(1, NETWORKS + 1):
        learner = load_learner("network-frozen", Options(SETTINGS, seed=seed, device="cpu"))
        table = accuracy(simulate(learner, SETTINGS.design, SCHEDULES, pool=Local(1)))
        novel = table[table["cues"] == "novel"].sort_values("participant")
        answers.append(dict(list(novel.groupby(["curriculum", "rotation"])["accuracy"])))
    return {c: np.array([own[c] for own in answers]) for c in SETTINGS.design.conditions}


def miss_rates(
    groups: list[Floats], weights: tuple[float, ...], each: int, studies: int
) -> tuple[float, float]:
    """With the networks as a fixed and as a random effect. A group is by network and schedule."""
    rng, missed = np.random.default_rng(each), []
    population, schedules = groups[0].shape
    for _ in range(studies):
        shipped = rng.integers(population, size=NETWORKS)
        people, gaps, networks = [], [], []
        for group in groups:
            schedule, network = (rng.integers(n, size=each) for n in (schedules, NETWORKS))
            people.append(group[rng.integers(population, size=each), schedule])
            gaps.append(people[-1] - group[shipped[network], schedule])
            networks.append(network)
        margin = unseen_margin(people).item()
        fixed = contrast(gaps, weights, (-1, 1))
        random = contrast(gaps, weights, (-1, 1), least_margin=margin, networks=networks)
        missed.append([fixed.p < 0.05, random.p < 0.05])
    as_fixed, as_random = np.mean(missed, axis=0)
    return as_fixed, as_random


def main(studies: int = 2000) -> None:
    found = network_accuracies()
    for rotation in SETTINGS.design.rotations:
        measures = {
            " − ".join(pair): ([found[Condition(name, rotation)] for name in pair], (1.0, -1.0))
            for pair in SETTINGS.design.compared
        }
        pooled = np.hstack([own for c, own in found.items() if c.rotation == rotation])
        measures["level"] = [pooled], (1.0,)
        for name, (groups, weights) in measures.items():
            for each in 50, 200:
                people = each * len(SETTINGS.design.curricula) if name == "level" else each
                fixed, random = miss_rates(groups, weights, people, studies)
                print(f"{rotation}, {name}, {each} each: fixed {fixed:.1%}, random {random:.1%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
