"""Simulated studies whose truth is known, for the tests and `benchmarks.calibration`."""

import math
from collections.abc import Callable
from itertools import product
from random import Random

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from analysis.geometry import Floats
from analysis.hypotheses import conclusions
from analysis.inference import ALPHA, DIFFERENCE, unseen_margin, welch
from analysis.power import power
from analysis.strategies import Strategy
from study.settings import Settings
from study.settings.design import Design
from study.storage.records import trial_rows
from study.task.grid import Point, Rotation
from study.task.measures import Measure

Generator = np.random.Generator
Population = Callable[[Generator, int], Floats]
"""Draws participants' true accuracies."""


def all_or_nothing(generalisers: float) -> Population:
    return lambda rng, n: np.where(rng.random(n) < generalisers, 0.9, 0.1)


def _beta(a: float, b: float) -> Population:
    return lambda rng, n: rng.beta(a, b, n)


# One study holds four cases, so that a single pass measures them all.
CASES = {
    "guessers and generalisers": ("unrotated", "aligned-misaligned"),
    "unequal variances": ("unrotated", "blocked-interleaved"),
    "planted effect": ("rotated", "aligned-misaligned"),
    "skewed, near ceiling": ("rotated", "blocked-interleaved"),
}
POPULATIONS = {
    ("unrotated", "aligned"): all_or_nothing(0.4),
    ("unrotated", "misaligned"): all_or_nothing(0.4),
    ("unrotated", "blocked"): _beta(0.4, 0.6),
    ("unrotated", "interleaved"): _beta(8, 12),
    ("rotated", "aligned"): all_or_nothing(0.6),
    ("rotated", "misaligned"): all_or_nothing(0.35),
    ("rotated", "blocked"): _beta(2, 0.3),
    ("rotated", "interleaved"): _beta(2, 0.3),
}
NULLS = [name for name in CASES if name != "planted effect"]
PLANTED = (0.6 - 0.35) * (0.9 - 0.1)
TRIALS = 32
_ARENA = {"hit_radius": 2 / 3, "arena_radius": 3.5}


def answer_table(correct: dict[str, NDArray[np.bool]], rounds: int) -> pd.DataFrame:
    """A trial table of novel cues from each learner's array of participants by trials.

    Participants fill the conditions of `POPULATIONS` in equal runs.
    """
    people, trials = next(iter(correct.values())).shape
    learner, person, trial = np.indices((len(correct), people, trials)).reshape(3, -1)
    condition = person * len(POPULATIONS) // people
    rotations, curricula = (pd.Categorical(names) for names in zip(*POPULATIONS, strict=True))
    table = pd.DataFrame(
        {
            "learner": pd.Categorical(list(correct))[learner],
            "participant": person,
            "rotation": rotations[condition],
            "curriculum": curricula[condition],
            "trial": trial + 1,
            "round": trial * rounds // trials + 1,
            "correct": np.ravel(list(correct.values())).astype(bool),
        }
    )
    constant = {"source": "simulated", "phase": "test", "group": "novel"}
    first = np.zeros(len(table), dtype=int)
    return table.assign(**_ARENA, **{k: pd.Categorical([v])[first] for k, v in constant.items()})


def count_table(**learners):
    """A trial table from each learner's `{(cues, curriculum, rotation): counts}`.

    The cues are novel, A or B, and each participant's count is out of `TRIALS` test trials.
    """
    keys = "learner", "group", "curriculum", "rotation", "participant", "count"
    cells = pd.DataFrame(
        [
            (learner, cues, curriculum, rotation, f"{curriculum} {rotation} {index}", count)
            for learner, own in learners.items()
            for (cues, curriculum, rotation), counts in own.items()
            for index, count in enumerate(counts)
        ],
        columns=keys,
    ).astype(dict.fromkeys(keys[:-1], "category"))
    table = cells.loc[cells.index.repeat(TRIALS)].reset_index(drop=True)
    correct = table.index % TRIALS < table.pop("count")
    return table.assign(**_ARENA, source="human", phase="test", correct=correct)


def planned(*hypotheses, **design):
    """A probed study's settings. A hypothesis is (contrast, rotation, cues, expect)."""
    keys = "contrast", "rotation", "cues", "expect"
    usual = {"curricula": ["blocked", "interleaved"], "rotations": ["unrotated", "scrambled"]}
    return Settings(
        design=usual | {"probe_study_cues": True} | design,
        analysis={"hypotheses": [dict(zip(keys, each, strict=True)) for each in hypotheses]},
    )


WITH_MEAN = {
    "moderate spread": lambda mean: _beta(9 * mean, 9 * (1 - mean)),
    "guessers and generalisers": lambda mean: all_or_nothing((mean - 0.1) / 0.8),
    "skewed, near ceiling": lambda mean: _beta(4 * (mean + 0.4), 4 * (0.6 - mean)),
}
"""Populations whose means differ by as much as the arguments do."""


def equivalence_rate(population, effect, each, studies=1000):
    """How often a hypothesis is called equivalent to none, if 0.1 is the smallest that matters."""
    rng, drawn = np.random.default_rng(each), {}
    for curriculum, mean in ("blocked", 0.4 + effect), ("interleaved", 0.4):
        truth = WITH_MEAN[population](mean)(rng, studies * each).reshape(studies, each)
        drawn[Measure("novel"), (curriculum, "unrotated")] = rng.binomial(TRIALS, truth) / TRIALS
    # A null is supported whenever the equivalence test passes, which is the most that can be asked.
    settings = planned(("blocked-interleaved", "unrotated", "novel", "none"))
    return float(np.mean(conclusions(drawn, settings) == "supported"))


def _with_sd(mean: float, sd: float) -> Population:
    concentration = mean * (1 - mean) / sd**2 - 1
    return _beta(mean * concentration, (1 - mean) * concentration)


ORDINARY = {
    "60% against 35% generalise": (all_or_nothing(0.6), all_or_nothing(0.35)),
    "40% against 5% generalise": (all_or_nothing(0.4), all_or_nothing(0.05)),
    "0.55 against 0.3, SD 0.3": (_with_sd(0.55, 0.3), _with_sd(0.3, 0.3)),
    "0.5 against 0.35, SD 0.15": (_with_sd(0.5, 0.15), _with_sd(0.35, 0.15)),
    "0.4 against 0.2, SD 0.2": (_with_sd(0.4, 0.2), _with_sd(0.2, 0.2)),
    "0.87 against 0.7, SD 0.18": (_with_sd(0.87, 0.18), _with_sd(0.7, 0.18)),
    "0.3 against 0.2, SD 0.1": (_with_sd(0.3, 0.1), _with_sd(0.2, 0.1)),
}
"""Pairs of populations that truly differ."""


def clear_rates(pair: tuple[Population, Population], size: int, studies: int) -> list[float]:
    """How often the interval excludes zero: Welch's, and the report's."""
    rng = np.random.default_rng(size)
    groups = [rng.binomial(TRIALS, draw(rng, studies * size)) / TRIALS for draw in pair]
    groups = [group.reshape(studies, size) for group in groups]
    tests = (welch(groups, DIFFERENCE, margin) for margin in (0, unseen_margin(groups)))
    return [float(np.mean(p < ALPHA)) for *_, p in tests]


def rare_null_rates(share: float, size: int, studies: int, guessing: float = 0.1) -> list[float]:
    """`clear_rates` of a few at 0.9 among guessers, against a uniform group of the same mean."""
    pair = (
        lambda rng, n: np.where(rng.random(n) < share, 0.9, guessing),
        lambda _, n: np.full(n, guessing + share * (0.9 - guessing)),
    )
    return clear_rates(pair, size, studies)


def simulated_study(rng: Generator, *, yoked: bool, each: int = 50) -> pd.DataFrame:
    """A model, if there is one, has its participant's true accuracy half the time.

    Otherwise it has somebody else's of that condition, so no effect truly differs.
    """
    own, other = (np.concatenate([draw(rng, each) for draw in POPULATIONS.values()]) for _ in "12")
    truth = {"simulated": own}
    if yoked:
        truth["model"] = np.where(rng.random(len(own)) < 0.5, own, other)
    correct = {name: rng.random((len(p), TRIALS)) < p[:, None] for name, p in truth.items()}
    return answer_table(correct, rounds=2)


def case(table: pd.DataFrame, name: str) -> pd.DataFrame:
    rotation, contrast = CASES[name]
    return table[(table["rotation"] == rotation) & (table["contrast"] == contrast)]


def excludes(table: pd.DataFrame, value: float = 0) -> float:
    return float(((table["ci_low"] > value) | (table["ci_high"] < value)).mean())


def accuracies(name: str, rng: Generator, sizes: tuple[int, int], studies: int) -> list[Floats]:
    """A case's two groups without their trials: accuracies, by study and participant."""
    rotation, contrast = CASES[name]
    return [
        rng.binomial(TRIALS, POPULATIONS[rotation, curriculum](rng, studies * n)).reshape(-1, n)
        / TRIALS
        for curriculum, n in zip(contrast.split("-"), sizes, strict=True)
    ]


def predicted_power() -> pd.Series:
    """What `power` says of the planted effect, told only the populations' means and deviations."""
    groups = accuracies("planted effect", np.random.default_rng(0), (50, 50), 10_000)
    moments = {
        f"{moment}_{side}": [measure(group)]
        for moment, measure in {"mean": np.mean, "sd": np.std}.items()
        for side, group in zip(("first", "second"), groups, strict=True)
    }
    return power(pd.DataFrame(moments), [50]).iloc[0]


def improving_learners(rng: Generator, people: int = 400, rounds: int = 14) -> pd.DataFrame:
    """A participant and a model who both rise from 5% to 95%, with independent errors."""
    p = np.repeat(np.linspace(0.05, 0.95, rounds), 16)
    return answer_table({k: rng.random((people, len(p))) < p for k in ("simulated", "m")}, rounds)


def planted_strategies(
    rng: Random, rounds: int, repeats: int, start: int = 1, aims: tuple[float, float] = (0.05, 0.4)
) -> pd.DataFrame:
    """Participants named `STRATEGY N`, who use it from round `start` and guess before that.

    Each has an aim (an SD in grid units) within `aims`, and lapses on up to a tenth of trials.
    """
    design, rows = Design(rounds=rounds), []
    for index, (strategy, (curriculum, rotation), _) in enumerate(
        product(Strategy, design.conditions, range(repeats))
    ):
        trials = design.schedule(curriculum, rng)
        colour_sets_x = trials.mapping.colour_sets_x
        knows = [
            strategy in (Strategy.BOTH_AXES, one)
            for one in (Strategy.COLOUR_AXIS, Strategy.ANIMAL_AXIS)
        ]
        aim, lapse = rng.uniform(*aims), rng.uniform(0, 0.1)
        who = {"learner": "simulated", "source": "simulated", "participant": f"{strategy} {index}"}
        who |= {"curriculum": curriculum, "rotation": rotation.value}
        who |= {"colour_sets_x": colour_sets_x}
        for trial, row in zip(trials, trial_rows(trials, rotation, design.stimuli), strict=True):
            awake = trial.round >= start and rng.random() >= lapse
            x, y = (
                rng.gauss(at - 2, aim) if known and awake else rng.uniform(-2.5, 2.5)
                for at, known in zip(trial.cell, knows[:: 1 if colour_sets_x else -1], strict=True)
            )
            turned = Point((x + y) / math.sqrt(2), (y - x) / math.sqrt(2))
            click = turned if rotation is Rotation.ROTATED else Point(x, y)
            rows.append(_ARENA | who | row | {"response_x": click.x, "response_y": click.y})
    return pd.DataFrame(rows)


def classified_correctly(found: pd.DataFrame) -> float:
    return float((found["participant"].str.split().str[0] == found["strategy"]).mean())
