"""Check the statistics on simulated studies whose truth is known.

python -m benchmarks.calibration
"""

from itertools import product
from random import Random

import numpy as np
import pandas as pd

from analysis.agreement import error_consistency
from analysis.contrasts import differences, effects, interactions
from analysis.inference import ALPHA, DIFFERENCE, accuracy_interval, unseen_margin, welch
from analysis.strategies import strategies
from analysis.verdicts import CLEAR
from tests.analysis.planted import (
    CASES,
    NULLS,
    ORDINARY,
    PLANTED,
    TRIALS,
    WITH_MEAN,
    accuracies,
    case,
    classified_correctly,
    clear_rates,
    equivalence_rate,
    excludes,
    improving_learners,
    planted_strategies,
    predicted_power,
    rare_null_rates,
    simulated_study,
)


def rare_generalisers(studies: int) -> None:
    """The hardest nulls that were found, and what guarding against them costs."""
    for size in 10, 20, 50, 100:
        rates = [
            rare_null_rates(share, size, studies, guessing)
            for guessing in (0.04, 0.1, 0.2, 0.3)
            for share in (0.03, 0.05, 0.1, 0.15, 0.2, 0.3)
        ]
        tenth, worst = rare_null_rates(0.1, size, studies), np.max(rates, axis=0)
        print(
            f"Rare generalisers, {size} a group. A tenth: Welch {tenth[0]:.1%}, report"
            f" {tenth[1]:.1%}. The worst of {len(rates)}: {worst[0]:.1%} and {worst[1]:.1%}"
        )
    for name, pair in ORDINARY.items():
        powers = (clear_rates(pair, size, studies) for size in (10, 20, 50))
        print(f"  power, {name}: " + ", ".join(f"{a:.1%} to {b:.1%}" for a, b in powers))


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
        cases = (accuracies(name, rng, sizes, 20 * studies) for name in NULLS)
        p = [welch(groups, DIFFERENCE, unseen_margin(groups))[3] for groups in cases]
        print(f"  {sizes}: " + ", ".join(f"{np.mean(each < ALPHA):.1%}" for each in p))
    rare_generalisers(20 * studies)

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
