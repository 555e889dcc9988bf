"""How often a report would support each hypothesis, for both `predict` and `power`."""

import math
from collections.abc import Mapping

import numpy as np

from analysis.geometry import Floats
from analysis.hypotheses import conclusions
from analysis.verdicts import Conclusion
from study.errors import UserError
from study.settings import Settings
from study.settings.analysis import Hypothesis
from study.task.measures import Measure
from study.task.schedule import Condition

STUDIES = 2000
"""Simulated studies behind each figure, whose standard error is then at most 1.1 points."""

MOST_DRAWN = 1000
"""Participants in a condition. A larger study is simulated by as many who vary less."""

Cell = tuple[Measure, Condition]
Cells = Mapping[Cell, float]
"""A number for each measure and condition."""


class SimulatedStudies:
    """Studies whose participants' accuracies have these means and standard deviations."""

    def __init__(self, settings: Settings, means: Cells, sds: Cells) -> None:
        self.settings, self.means, self.sds = settings, means, sds
        self.rng = np.random.default_rng(1)
        self.drawn = {cell: np.empty((STUDIES, 0)) for cell in means}

    def power(self, size: int, others: int = 0) -> dict[Hypothesis, float]:
        """With `size` in each condition. A larger study adds participants to a smaller one's.

        `others` counts further contrasts that are corrected for, and show no effect at all.
        """
        for cell, so_far in self.drawn.items():
            if (more := min(size, MOST_DRAWN) - so_far.shape[1]) > 0:
                new = draw_accuracies(self.means[cell], self.sds[cell], (STUDIES, more), self.rng)
                self.drawn[cell] = np.hstack([so_far, new])
        studies = {
            cell: each[:, : self._measured(cell, min(size, MOST_DRAWN))]
            for cell, each in self.drawn.items()
        }
        if size > MOST_DRAWN:  # their mean and its standard error are then those of `size` people
            shrink = math.sqrt(MOST_DRAWN / size)
            studies = {c: mean + shrink * (studies[c] - mean) for c, mean in self.means.items()}
        supported = conclusions(studies, self.settings, others) == Conclusion.SUPPORTED
        return dict(zip(self.settings.hypotheses, supported.mean(axis=1).tolist(), strict=True))

    def _measured(self, cell: Cell, size: int) -> int:
        """A measure that reaches into a later session takes in only those who return."""
        stages = cell[0].rounds_in(self.settings.design.all_stages).values()
        share = self.settings.share_expected_at(max(stage.session for stage in stages))
        return max(2, round(size * share))


def draw_accuracies(
    mean: float, sd: float, shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """Participants' accuracies from a beta distribution, as an array of studies by participants."""
    if (sd := feasible_sd(mean, sd)) < 1e-6:
        return np.full(shape, mean)
    concentration = mean * (1 - mean) / sd**2 - 1
    return rng.beta(mean * concentration, (1 - mean) * concentration, shape)


def require_possible_sd(sd: float) -> None:
    if not 0 < sd < 0.5:
        raise UserError(
            f"The standard deviation of accuracies must be above 0 and below 0.5, but it is {sd:g}."
            " Write 30 points as 0.3."
        )


def feasible_sd(mean: float, sd: float) -> float:
    """`sd`, or just under the most that accuracies with this mean can vary, if that is less."""
    return min(sd, 0.995 * math.sqrt(max(0, mean * (1 - mean))))
