"""Check the statistics on simulated studies whose truth is known.

python -m benchmarks.calibration
"""

from itertools import product
from random import Random

import numpy as np
import pandas as pd

from analysis.agreement import error_consistency
from analysis.contrasts import differences, effects, interactions
from analysis.inference import ALPHA, DIFFERENCE, accuracy_interval, welch
from analysis.strategies import strategies
from analysis.verdicts import CLEAR
from tests.analysis.planted import (
    CASES,
    NULLS,
    PLANTED,
    TRIALS,
    WITH_MEAN,
    accuracies,
    all_or_nothing,
    case,
    classified_correctly,
    equivalence_rate,
    excludes,
    improving_learners,
    planted_strategies,
    predicted_power,
    simulated_study,
)


def missed_with_rare_generalisers(size: int, studies: int) -> float:
    """The hardest null that was found: a tenth at 0.9 and the rest at 0.1, against all at 0.18."""
    rng = np.random.default_rng(size)
    rare = all_or_nothing(0.1)(rng, studies * size).reshape(studies, size)
    groups = [rng.binomial(TRIALS, truth, rare.shape) / TRIALS for truth in (rare, 0.18)]
    return float(np.mean(welch(groups, DIFFERENCE)[3] < ALPHA))


def missed_mean(population: str, each: int, studies: int) -> float:
    """How often the interval that the curves draw excludes the population's accuracy."""
    rng = np.random.default_rng(each)
    truth = WITH_MEAN[population](0.4)(rng, studies * each).reshape(studies, each)
    scores, sizes = rng.binomial(TRIALS, truth) / TRIALS, np.full(studies, float(each))
    moments = scores.mean(axis=1), scores.var(axis=1, ddof=1)
    low, high = accuracy_interval(*moments, sizes, sizes * TRIALS)
    return float(np.mean((low > truth.mean()) | (high < truth.mean())))


def main(studies: int = 1000) -> None:
    rng, found = np.random.default_rng(2026), []
    for _ in range(studies):
        trials = simulated_study(rng, yoked=True)
        own = trials[trials["learner"] == "simulated"]
        found.append((effects(own), interactions(own), differences(trials)))
    effect, interaction, difference = (pd.concat(tables) for tables in zip(*found, strict=True))

    print(f"95% intervals that exclude the truth, in {studies} studies of 50 a condition:")
    for name in CASES:
        missed = excludes(case(effect, name), PLANTED if name == "planted effect" else 0)
        paired = excludes(case(difference, name))
        print(f"  {name}: effect {missed:.1%}, difference from a model {paired:.1%}")
    null_interaction = interaction[interaction["contrast"] == "blocked-interleaved"]
    print(f"  interaction: {excludes(null_interaction):.1%}")
    planted = case(effect, "planted effect")
    estimates = planted["estimate"].astype(float)
    print(f"Planted {PLANTED:.3f}, recovered {estimates.mean():.4f} (SE {estimates.sem():.4f})")
    predicted, strict = predicted_power(), (planted["p"] < ALPHA / 8).mean()
    print(f"Detected in {excludes(planted):.1%}; power predicts {predicted['power']:.1%}")
    print(f"  at p < .05 / 8: {strict:.1%}; power predicts {predicted['power_corrected']:.1%}")
    fooled = np.any([case(effect, name)["verdict"].isin(CLEAR) for name in NULLS], axis=0)
    print(f"Studies that call any of the null contrasts clear: {fooled.mean():.1%}")

    print(f"The same null cases in smaller groups, in {20 * studies} studies each:")
    for sizes in (5, 5), (10, 10), (20, 20), (5, 30):
        p = [welch(accuracies(name, rng, sizes, 20 * studies), DIFFERENCE)[3] for name in NULLS]
        print(f"  {sizes}: " + ", ".join(f"{np.mean(each < ALPHA):.1%}" for each in p))
    for size in 10, 20, 50, 100:
        missed = missed_with_rare_generalisers(size, 20 * studies)
        print(f"Rare generalisers against a uniform group, {size} each: {missed:.1%}")

    print(f"Called equivalent, if 0.1 is the smallest effect that matters ({studies} studies):")
    for population, each in product(WITH_MEAN, (50, 100, 200, 400)):
        null, real = (equivalence_rate(population, effect, each, studies) for effect in (0, 0.1))
        print(f"  {population}, {each} each: a null {null:.1%}, an effect of 0.1 {real:.1%}")
    print(f"Intervals of a condition's mean that miss it, in {20 * studies} studies:")
    for population, each in product(WITH_MEAN, (6, 20, 50)):
        print(f"  {population}, {each}: {missed_mean(population, each, 20 * studies):.1%}")

    for rounds, aims in product((2, 14), ((0.05, 0.4), (0.4, 0.7))):
        table = strategies(planted_strategies(Random(rounds), rounds, repeats=25, aims=aims))
        share = classified_correctly(table)
        print(f"Strategies in {rounds} rounds, aim {aims}: {share:.1%} of {len(table)} right")
    pair = improving_learners(rng)
    within, pooled = (error_consistency(t)["kappa"].mean() for t in (pair, pair.assign(round=1)))
    print(f"Independent improving learners: κ = {within:.4f} ({pooled:.2f} if rounds are pooled)")


if __name__ == "__main__":
    main()
