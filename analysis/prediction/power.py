"""Each hypothesis's power and the sample that it needs, by simulating the report's own tests.

A model gives only the differences between conditions. Its participants are far more alike than
people are, so the spread between participants comes from a pilot or from an assumption.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from analysis.accuracy import CUES, MEASURE, accuracy_with_groups, is_own
from analysis.comparisons import Comparison, all_comparisons, hypothesised
from analysis.contrasts import participant_accuracy
from analysis.simulated_studies import STUDIES as STUDIES
from analysis.simulated_studies import Cells, SimulatedStudies, require_possible_sd
from analysis.verdicts import FEWEST
from study.errors import UserError
from study.progress import Progress, silent
from study.settings import Settings
from study.settings.analysis import Hypothesis
from study.task.measures import GROUPS, Measure
from study.task.schedule import Condition

WANTED = 0.8
SIZES = (5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 225, 320, 450, 640, 1000)
"""Participants in a condition. The sample needed is interpolated between two of these."""

SMALLEST = "the smallest that matters"


@dataclass(frozen=True)
class Spread:
    """The standard deviation between participants of one condition, for each kind of cue."""

    sds: Mapping[str, float]
    origin: str
    """Where it came from, to end the sentence "The spread is ..."."""

    @classmethod
    def assumed(cls, sd: float) -> Self:
        require_possible_sd(sd)
        return cls(dict.fromkeys((*CUES, *GROUPS), sd), "an assumption")

    @classmethod
    def of_pilot(cls, trials: pd.DataFrame) -> Self:
        """Pooled over conditions. A pilot without probes lends its study cues' to A and B."""
        people = accuracy_with_groups(trials[is_own(trials)])
        cells = people.groupby(["cues", "curriculum", "rotation"])["accuracy"]
        people["square"] = (people["accuracy"] - cells.transform("mean")) ** 2
        freedom = (cells.size() - 1).groupby("cues").sum()
        pooled = (people.groupby("cues")["square"].sum() / freedom[freedom >= FEWEST]) ** 0.5
        if not set(people["cues"]) & set(CUES) <= set(pooled.dropna().index) or people.empty:
            raise UserError(
                f"The pilot is too small to show how people vary: that takes {FEWEST} more usable"
                " participants than it has conditions. Assume a spread instead, as in --sd 0.3."
            )
        sds = {str(cues): float(sd) for cues, sd in pooled.dropna().items()}
        origin = f"that of a pilot's {people['participant'].nunique()} people"
        return cls(
            dict.fromkeys((*CUES, *GROUPS), sds.get("study", max(sds.values()))) | sds, origin
        )


def power_table(
    trials: pd.DataFrame, settings: Settings, spread: Spread, progress: Progress = silent
) -> pd.DataFrame:
    """A row for each hypothesis under the smallest effect that matters, and under each model's.

    `power` is the share of studies of the planned size whose report would call it supported.
    `needed` is the participants in each condition that make that 80%, or NaN if 1,000 do not.
    """
    cell = [*MEASURE, "curriculum", "rotation"]
    levels = participant_accuracy(trials, settings).groupby(["learner", *cell])["accuracy"].mean()
    scenarios = [
        scenario
        for family in _families(settings)
        for scenario in (
            *((SMALLEST, family, _smallest_effect(h, family), [h]) for h in family.hypotheses),
            *(
                (learner, family, _models_effects(levels[learner], family), family.hypotheses)
                for learner in trials["learner"].unique()
            ),
        )
    ]
    rows = []
    for done, (name, family, means, asked) in enumerate(scenarios, 1):
        if not settings.hypotheses:  # either direction would then be a finding
            family, asked = _following_the_truth(family, asked, means)
        found = simulate_power(family, means, spread, asked)
        rows += [{"effect_from": name} | row for row in found]
        progress("Simulating power", done, len(scenarios))
    return pd.DataFrame(rows)


def simulate_power(
    settings: Settings, means: Cells, spread: Spread, asked: Sequence[Hypothesis]
) -> list[dict[str, object]]:
    """The power of some of the settings' hypotheses, if these are the true means."""
    sds = {(measure, condition): spread.sds[measure.cues] for measure, condition in means}
    power_at = SimulatedStudies(settings, means, sds).power
    planned = settings.recruitment.per_condition
    effects = {each: _effect(Comparison.of(each, settings), means) for each in asked}
    hopeful = [each for each in asked if _could_be_supported(each, effects[each], settings)]
    curve: list[dict[Hypothesis, float]] = []
    while len(curve) < len(SIZES) and any(not curve or curve[-1][h] < WANTED for h in hopeful):
        curve.append(power_at(SIZES[len(curve)]))
    now = power_at(min(planned, SIZES[-1])) if planned >= FEWEST else dict.fromkeys(asked, 0.0)
    return [
        {
            **Comparison.of(each, settings).columns,
            "expect": each.expect,
            "effect": effects[each],
            "sd": spread.sds[each.cues],
            "per_condition": planned,
            "power": now[each],
            "needed": _needed([step[each] for step in curve]),
        }
        for each in asked
    ]


def _needed(powers: list[float]) -> float:
    enough = next((step for step, power in enumerate(powers) if power >= WANTED), None)
    if not enough:
        return math.nan if enough is None else SIZES[0]
    around = slice(enough - 1, enough + 1)
    return math.ceil(math.exp(np.interp(WANTED, powers[around], np.log(SIZES[around]))))


def _could_be_supported(hypothesis: Hypothesis, effect: float, settings: Settings) -> bool:
    if hypothesis.expect == "none":
        return abs(effect) < settings.analysis.smallest_effect
    return effect > 0 if hypothesis.expect == "positive" else effect < 0


def _effect(comparison: Comparison, means: Cells) -> float:
    levels = [means[comparison.measure, condition] for condition in comparison.conditions]
    return float(np.dot(comparison.weights, levels))


def _cells(settings: Settings) -> list[tuple[Measure, Condition]]:
    cells = ((c.measure, each) for c in hypothesised(settings) for each in c.conditions)
    return list(dict.fromkeys(cells))


def _smallest_effect(hypothesis: Hypothesis, settings: Settings) -> Cells:
    """This hypothesis is just true, and there is no other effect to ease the correction."""
    comparison = Comparison.of(hypothesis, settings)
    sign = {"positive": 1, "negative": -1, "none": 0}[hypothesis.expect]
    step = sign * settings.analysis.smallest_effect / len(comparison.weights)
    shifts = zip(comparison.conditions, comparison.weights, strict=True)
    own = {(comparison.measure, each): 0.5 + weight * step for each, weight in shifts}
    return dict.fromkeys(_cells(settings), 0.5) | own


def _models_effects(levels: pd.Series, settings: Settings) -> Cells:
    """A model's means, with each rotation's moved to lie around 50%, where people can vary most."""
    middles = levels.groupby([*MEASURE, "rotation"]).agg(lambda own: (own.min() + own.max()) / 2)
    return {
        (measure, each): 0.5 + levels[*measure, *each] - middles[*measure, each.rotation]
        for measure, each in _cells(settings)
    }


def _families(settings: Settings) -> list[Settings]:
    """Settings whose hypotheses are corrected together. Without any, the report's own families."""
    if settings.hypotheses:
        return [settings]
    design = settings.design
    families = defaultdict(list)
    for each in all_comparisons(design.conditions, design.measures, settings):
        named = {key: each.columns[key] for key in ("contrast", "rotation", "cues")}
        hypothesis = Hypothesis.model_validate(named | {"expect": "positive"})
        families[each.family].append(hypothesis)
    return [_with_hypotheses(settings, family) for family in families.values()]


def _following_the_truth(
    settings: Settings, asked: Sequence[Hypothesis], means: Cells
) -> tuple[Settings, list[Hypothesis]]:
    """The settings, and those of their hypotheses that are `asked`, expecting the true signs."""
    turned = {
        each: each.model_copy(update={"expect": "negative"})
        if _effect(Comparison.of(each, settings), means) < 0
        else each
        for each in settings.hypotheses
    }
    return _with_hypotheses(settings, list(turned.values())), [turned[each] for each in asked]


def _with_hypotheses(settings: Settings, hypotheses: Sequence[Hypothesis]) -> Settings:
    analysis = settings.analysis.model_copy(update={"hypotheses": tuple(hypotheses)})
    return settings.model_copy(update={"analysis": analysis})
