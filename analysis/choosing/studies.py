"""Many simulated studies from one pool of simulated people, and the model that each is put down to.

A study's people have parameters around a centre that is drawn anywhere in the model's ranges. Its
expected accuracies are therefore a weighted mean over the pool, and people's noise is added to
those. The study goes to the model under which its mean accuracies are likeliest, by a normal
approximation to each model's own studies (a synthetic likelihood).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.linalg import block_diag, solve_triangular
from scipy.special import softmax

from analysis.geometry import Floats
from analysis.prediction.sweep import sets_of
from analysis.verdicts import design_chance
from study.settings.design import Design
from study.task.schedule import Phase
from study.task.stages import KIND_OF_GROUP

SPLITS = 12
STUDIES_A_SPLIT = 250
"""Of each model. As many again make its reference."""

PARAMETER_SD = 0.15
"""How far a study's people lie from its centre, as a share of each parameter's range."""

LARGEST_LAPSE, SCATTERS = 0.2, (0.2, 0.5)
"""Each study draws one of each, as `recover` does for each person."""

CORRELATION = 0.5
"""Between one person's true accuracies on two measures."""

Indices = NDArray[np.int64]


class People(NamedTuple):
    """One model's simulated people on one design."""

    accuracy: Floats
    """[condition, schedule, point, trial set]"""
    shares: Floats
    """[schedule, point, parameter]: how far along its range each parameter is."""

    @classmethod
    def of(cls, drawn: pd.DataFrame) -> "People":
        """From a table that `Sweeper.draw` gave, whose rows are in that order."""
        shape = drawn["schedule"].nunique(), drawn["point"].nunique()
        accuracy, shares = np.array(list(drawn["accuracy"])), np.array(list(drawn["shares"]))
        return cls(
            accuracy.reshape(-1, *shape, accuracy.shape[1]),
            shares[: shape[0] * shape[1]].reshape(*shape, shares.shape[1]),
        )


@dataclass(frozen=True)
class Studies:
    """Studies of one design, measured on unions of its trial sets."""

    design: Design
    sd: float
    """Of people's true accuracies, where their mean is 50%. It is less near floor and ceiling."""
    trials: Floats
    """[measure, trial set]: how many of the set's trials count towards the measure."""

    @classmethod
    def summarised(cls, design: Design, sd: float) -> "Studies":
        """Measured on each half of each stage: each kind of cue taught, and each group tested."""
        sizes, parts = sets_of(design), []
        for each in sizes:
            rounds = [other.round for other in sizes if other.stage == each.stage]
            late = each.round > (rounds[0] + rounds[-1]) / 2
            cues = each.group if each.phase is Phase.TEST else KIND_OF_GROUP[each.group]
            parts.append((each.stage, late, each.phase, cues))
        within = np.array([[part == one for part in parts] for one in dict.fromkeys(parts)])
        return cls(design, sd, within * np.array(list(sizes.values()), dtype=float))

    def expected(
        self, people: People, schedules: Indices, rng: np.random.Generator, *, unsure: bool = False
    ) -> Floats:
        """Each study's true mean accuracies, as [study, condition, measure], from some schedules.

        With `unsure`, each study also weights the schedules at random (a Bayesian bootstrap). The
        studies then vary by what so few schedules leave unknown, in this half and in the other.
        """
        count, points = STUDIES_A_SPLIT, people.shares.shape[1]
        lapse, scatter = rng.uniform(0, LARGEST_LAPSE, count), rng.uniform(*SCATTERS, count)
        kept = (1 - lapse) * (1 - np.exp(-0.5 * (self.design.hit_radius / scatter) ** 2))
        shares = np.concatenate(people.shares[schedules])
        centres = rng.random((count, 1, shares.shape[1]))
        near = softmax(-0.5 * np.square((shares - centres) / PARAMETER_SD).sum(axis=2), axis=1)
        means = []
        for own in people.accuracy[:, schedules] @ (self.trials.T / self.trials.sum(axis=1)):
            chance = rng.gamma(0.5, size=(count, len(schedules))) if unsure else np.ones((1, 1))
            weights = near * (chance.repeat(points, axis=1) if unsure else chance)
            means.append(weights @ np.concatenate(own) / weights.sum(axis=1, keepdims=True))
        guess = design_chance(self.design)
        shrunk = guess + kept[:, None, None] * (np.stack(means, axis=1) - guess)
        return np.asarray(shrunk.clip(0.005, 0.995))

    def variances(self, means: Floats) -> tuple[Floats, Floats]:
        """Of one person's accuracy: the part that they share between measures, and the rest."""
        binary, true_share = means * (1 - means), 4 * self.sd**2
        whole = binary * (true_share + (1 - true_share) / self.trials.sum(axis=1))
        shared = CORRELATION * true_share * binary
        return shared, whole - shared

    def confusion(self, pools: Sequence[People], sizes: Sequence[int]) -> Floats:
        """The share of studies, as [size, split, model that made them, model they are put down to].

        Each split draws its studies from half of the schedules, and its references from the other
        half. Every model gets the same random numbers, so two that are the same tie on each study.
        """
        found = np.empty((len(sizes), SPLITS, len(pools), len(pools)))
        for split in range(SPLITS):
            order = np.random.default_rng(split).permutation(len(pools[0].shares))
            tried, known = np.array_split(order, 2)
            made, references = [], []
            for people in pools:
                made.append(self.expected(people, tried, np.random.default_rng([split, 1])))
                rng = np.random.default_rng([split, 2])
                references.append(self.expected(people, known, rng, unsure=True))
            noises = [self._noise(means, np.random.default_rng([split, 3])) for means in made]
            for at, size in enumerate(sizes):
                seen = np.concatenate(made) + np.concatenate(noises) / np.sqrt(size)
                fits = np.array([self._log_likelihood(seen, own, size) for own in references])
                best = np.isclose(fits, fits.max(axis=0), rtol=1e-9, atol=0)
                credit = (best / best.sum(axis=0)).reshape(len(pools), len(pools), -1)
                found[at, split] = credit.mean(axis=2).T
        return found

    def _noise(self, means: Floats, rng: np.random.Generator) -> Floats:
        """As much as one person has."""
        shared, own = map(np.sqrt, self.variances(means))
        standing = rng.normal(size=(*means.shape[:2], 1))
        return np.asarray(shared * standing + own * rng.normal(size=means.shape))

    def _log_likelihood(self, seen: Floats, reference: Floats, size: int) -> Floats:
        shared, own = self.variances(reference)
        roots = np.sqrt(shared).swapaxes(0, 1)
        noise = block_diag(*(each.T @ each / len(each) for each in roots))
        noise += np.diag(own.mean(axis=0).ravel())
        flat = reference.reshape(len(reference), -1)
        root = np.linalg.cholesky(np.cov(flat, rowvar=False) + noise / size)
        off = seen.reshape(len(seen), -1) - flat.mean(axis=0)
        distance = np.square(solve_triangular(root, off.T, lower=True)).sum(axis=0)
        return np.asarray(-distance / 2 - np.log(root.diagonal()).sum())
