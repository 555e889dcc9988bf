"""Each hypothesis's power and the sample that it needs, by simulating the report's own tests."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from analysis.accuracy import MEASURE
from analysis.comparisons import Comparison, all_comparisons, hypothesised
from analysis.contrasts import TableRow, participant_accuracy
from analysis.prediction.scenarios import Scenario, cells_of, models_effects, smallest_effect
from analysis.prediction.spread import Spread
from analysis.simulated_studies import Cells, SimulatedStudies
from analysis.verdicts import FEWEST
from study.progress import Progress, silent
from study.settings import Settings
from study.settings.analysis import Hypothesis
from study.task.grid import Rotation
from study.task.measures import Measure
from study.task.schedule import Condition

WANTED = 0.8
SIZES = (5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 225, 320, 450, 640, 1000)
"""Participants in a condition. The sample needed is interpolated between two of these."""

SMALLEST = "the smallest that matters"


def searched_sizes(settings: Settings) -> list[int]:
    """`SIZES`, carried on as far as the planned size."""
    sizes, planned = list(SIZES), settings.recruitment.per_condition
    while sizes[-1] < planned:
        sizes.append(min(planned, round(1.5 * sizes[-1])))
    return sizes


def power_table(
    trials: pd.DataFrame, settings: Settings, spread: Spread, progress: Progress = silent
) -> pd.DataFrame:
    """A row for each hypothesis under the smallest effect that matters, and under each model's.

    `power` is the share of studies of the planned size whose report would call it supported.
    `needed` is the participants in each condition that make that 80%, or NaN if none of
    `searched_sizes` does. `limit` says why no sample would, if the groups are at floor or ceiling.
    """
    cell = ["learner", *MEASURE, "curriculum", "rotation"]
    means = participant_accuracy(trials, settings).groupby(cell)["accuracy"].mean().reset_index()
    levels: dict[str, dict[tuple[Measure, Condition], float]] = {
        learner: {} for learner in trials["learner"].unique()
    }
    for learner, *measure, curriculum, rotation, mean in means.to_numpy():
        levels[learner][Measure(*measure), Condition(curriculum, Rotation(rotation))] = mean
    questions, rows = list(_questions(settings, spread, dict(levels))), []
    for done, (name, family, scenario, others) in enumerate(questions, 1):
        found = simulate_power(family, scenario, spread, searched_sizes(settings), others)
        rows += [{"effect_from": name} | row for row in found]
        progress("Simulating power", done, len(questions))
    return pd.DataFrame(rows)


def planned_power(settings: Settings, spread: Spread) -> list[TableRow]:
    """The rows of `power_table` for the smallest effect that matters, with no `needed`."""
    return [
        row
        for _, family, scenario, others in _questions(settings, spread, {})
        for row in simulate_power(family, scenario, spread, others=others)
    ]


def _questions(
    settings: Settings, spread: Spread, levels: dict[str, Cells]
) -> Iterator[tuple[str, Settings, Scenario, int]]:
    """Each scenario's name, hypotheses and accuracies, and how many others it is corrected for.

    Under the smallest effect one hypothesis alone is true, so no other eases the correction.
    """
    for family in _families(settings):
        for each in family.hypotheses:
            alone = _with_hypotheses(family, [each])
            yield SMALLEST, alone, smallest_effect(alone, spread), len(hypothesised(family)) - 1
        for learner, own in levels.items():
            scenario = models_effects(own, family, spread)
            expected = family if settings.hypotheses else _following_the_truth(family, scenario)
            yield learner, expected, scenario, 0


def simulate_power(
    settings: Settings,
    scenario: Scenario,
    spread: Spread,
    sizes: Sequence[int] = (),
    others: int = 0,
) -> list[TableRow]:
    """The power of each of the settings' hypotheses, and where among `sizes` it reaches 80%."""
    power_at = partial(
        SimulatedStudies(settings, scenario.means, scenario.sds).power, others=others
    )
    planned = settings.recruitment.per_condition
    about = {each: Comparison.of(each, settings) for each in settings.hypotheses}
    # Drawn first, so that the figure is the same whichever other sizes are tried.
    now = power_at(planned) if planned >= FEWEST else dict.fromkeys(about, 0.0)
    limits = {each: scenario.limits.get(about[each], "") for each in about}
    hopeful = [
        each
        for each in about
        if not limits[each] and _could_be_supported(each, scenario.effect(about[each]), settings)
    ]
    curve: list[dict[Hypothesis, float]] = []
    while len(curve) < len(sizes) and any(not curve or curve[-1][h] < WANTED for h in hopeful):
        curve.append(power_at(sizes[len(curve)]))
    return [
        {
            **comparison.columns,
            "expect": each.expect,
            "effect": scenario.effect(comparison),
            "sd": math.sqrt(np.mean([scenario.sds[cell] ** 2 for cell in cells_of(comparison)])),
            "per_condition": planned,
            "power": 0.0 if limits[each] else now[each],
            "needed": _needed([step[each] for step in curve if each in hopeful], sizes),
            "sd_from": _source(comparison, spread),
            "limit": limits[each],
        }
        for each, comparison in about.items()
    ]


def _source(comparison: Comparison, spread: Spread) -> str:
    piloted = [cell in spread.piloted for cell in cells_of(comparison)]
    return "pilot" if all(piloted) else "pilot and assumption" if any(piloted) else "assumption"


def _needed(powers: list[float], sizes: Sequence[int]) -> float:
    enough = next((step for step, power in enumerate(powers) if power >= WANTED), None)
    if not enough:
        return math.nan if enough is None else sizes[0]
    around = slice(enough - 1, enough + 1)
    return math.ceil(math.exp(np.interp(WANTED, powers[around], np.log(sizes[around]))))


def _could_be_supported(hypothesis: Hypothesis, effect: float, settings: Settings) -> bool:
    if hypothesis.expect == "none":
        return abs(effect) < settings.analysis.smallest_effect
    return effect > 0 if hypothesis.expect == "positive" else effect < 0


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


def _following_the_truth(settings: Settings, scenario: Scenario) -> Settings:
    """Expect the true signs, as without hypotheses either direction would be a finding."""
    turned = [
        each.model_copy(update={"expect": "negative"})
        if scenario.effect(Comparison.of(each, settings)) < 0
        else each
        for each in settings.hypotheses
    ]
    return _with_hypotheses(settings, turned)


def _with_hypotheses(settings: Settings, hypotheses: Sequence[Hypothesis]) -> Settings:
    analysis = settings.analysis.model_copy(update={"hypotheses": tuple(hypotheses)})
    return settings.model_copy(update={"analysis": analysis})
