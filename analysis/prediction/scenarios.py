"""The accuracies that simulated people have, if some effects are true.

A model gives only the differences between conditions. Its participants are far more alike than
people are, so the level and the spread come from a pilot or from an assumption.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.comparisons import Comparison, hypothesised
from analysis.prediction.spread import Moments, Spread
from analysis.simulated_studies import Cell, Cells
from analysis.verdicts import NEAR, Verdict, at_limit, design_chance
from study.settings import Settings


@dataclass(frozen=True)
class Scenario:
    means: Cells
    sds: Cells
    limits: Mapping[Comparison, str]
    """Why the report would judge some contrasts to be at floor or ceiling, whatever their size."""

    def effect(self, comparison: Comparison) -> float:
        return _effect(comparison, self.means)


def smallest_effect(settings: Settings, spread: Spread) -> Scenario:
    """The settings' one hypothesis is just true."""
    [hypothesis] = settings.hypotheses
    sign = {"positive": 1, "negative": -1, "none": 0}[hypothesis.expect]
    planted = {Comparison.of(hypothesis, settings): sign * settings.analysis.smallest_effect}
    return _scenario(planted, settings, spread)


def models_effects(levels: Cells, settings: Settings, spread: Spread) -> Scenario:
    """Each effect is that of a model whose mean accuracies are `levels`."""
    effects = {pair: _effect(pair, levels) for pair in _pairs(settings)}
    found, guess = _scenario(effects, settings, spread), design_chance(settings.design)
    floors = {
        comparison: "the model is at floor"
        for comparison in hypothesised(settings)
        if at_limit([levels[cell] for cell in cells_of(comparison)], guess) == Verdict.FLOOR
    }
    return Scenario(found.means, found.sds, {**floors, **found.limits})


def cells_of(comparison: Comparison) -> list[Cell]:
    return [(comparison.measure, condition) for condition in comparison.conditions]


def _effect(comparison: Comparison, means: Cells) -> float:
    return float(np.dot(comparison.weights, [means[cell] for cell in cells_of(comparison)]))


def _pairs(settings: Settings) -> list[Comparison]:
    """The effects in single rotations that the hypotheses are made of."""
    pairs = (c._replace(rotations=(each,)) for c in hypothesised(settings) for each in c.rotations)
    return list(dict.fromkeys(pairs))


def _is_unlearnable(cell: Cell) -> bool:
    measure, condition = cell
    return measure.cues == "novel" and not condition.rotation.has_rule


def _usual(settings: Settings, spread: Spread) -> dict[Cell, Moments]:
    """Without a pilot, people lie around 50%, where they can vary most, unless they must guess."""
    guessing, middle = Moments(design_chance(settings.design), NEAR), Moments(0.5, spread.sd)
    return {
        cell: spread.piloted.get(cell, guessing if _is_unlearnable(cell) else middle)
        for pair in _pairs(settings)
        for cell in cells_of(pair)
    }


def _moved(means: Cells, effects: Mapping[Comparison, float], guess: float) -> Cells:
    """The nearest means that have these effects. Cues that cannot be learned stay at floor."""
    stuck = [cell for cell in means if _is_unlearnable(cell) and means[cell] <= guess + NEAR]
    weights = np.zeros((len(effects), len(means)))
    for row, comparison in zip(weights, effects, strict=True):
        for cell, weight in zip(cells_of(comparison), comparison.weights, strict=True):
            row[list(means).index(cell)] = weight * (cell not in stuck)
    wanting = [effect - _effect(comparison, means) for comparison, effect in effects.items()]
    steps = np.linalg.pinv(weights) @ wanting
    return {cell: round(means[cell] + step, 12) for cell, step in zip(means, steps, strict=True)}


def _scenario(effects: Mapping[Comparison, float], settings: Settings, spread: Spread) -> Scenario:
    """A rotation's means move together, if an effect would take one out of the possible range."""
    guess, usual, possible, limits = (
        design_chance(settings.design),
        _usual(settings, spread),
        {},
        {},
    )
    means = _moved({cell: own.mean for cell, own in usual.items()}, effects, guess)
    for (measure, condition), mean in means.items():
        alike = [
            v for (m, c), v in means.items() if (m, c.rotation) == (measure, condition.rotation)
        ]
        shift = max(0, -min(alike)) - max(0, max(alike) - 1)
        possible[measure, condition] = float(np.clip(mean + shift, 0, 1))
    for comparison in hypothesised(settings):
        cells = cells_of(comparison)
        if all(map(_is_unlearnable, cells)) and not spread.piloted.keys() >= set(cells):
            limits[comparison] = "with no rule, novel cues stay at floor"
        elif limit := at_limit([usual[cell].mean for cell in cells], guess).item():
            limits[comparison] = f"the pilot is at {limit}"
    return Scenario(possible, {cell: own.sd for cell, own in usual.items()}, limits)
