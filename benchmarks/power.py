"""Power from a pilot, against how often the report's own statistics support each hypothesis.

python -m benchmarks.power [STUDIES]

Each study is a table of single trials on a preset, at its planned size. On novel cues people
either guess or generalise, and some conditions are at floor. A participant has one standing in all
measures, so their accuracies are correlated and binomial. `predict` knows none of this.
"""

import sys
from random import Random

import numpy as np
import pandas as pd
from scipy import stats

from analysis.comparisons import Comparison, hypothesised
from analysis.geometry import Floats
from analysis.hypotheses import hypotheses
from analysis.prediction.power import simulate_power
from analysis.prediction.scenarios import cells_of, models_effects
from analysis.prediction.spread import Spread
from analysis.report.phrases import comparison_words
from analysis.simulated_studies import Cells
from study.settings import Settings
from study.settings.design import PRESETS
from study.settings.presets import preset_settings
from study.task.schedule import Condition, Group, Phase

GUESSING, KNOWING, CONCENTRATION = 0.04, 0.9, 4
GENERALISERS = {
    "unrotated": {"aligned": 0.6, "misaligned": 0.3, "blocked": 0.55, "interleaved": 0.33},
    "rotated": {"aligned": 0.01, "misaligned": 0, "blocked": 0.25, "interleaved": 0.06},
    "scrambled": {"blocked": 0, "interleaved": 0},
}
RECALL = {
    "unrotated": {"blocked": 0.82, "interleaved": 0.8},
    "scrambled": {"blocked": 0.35, "interleaved": 0.48},
}
"""Mean accuracy on the cues that got feedback."""

LARGE_PILOT, SMALL_PILOT, SMALL_PILOTS = 500, 20, 20


def skill(standing: Floats, condition: Condition, is_novel: bool) -> Floats:
    curriculum, rotation = condition
    if is_novel:
        return np.where(standing > 1 - GENERALISERS[rotation][curriculum], KNOWING, GUESSING)
    mean = RECALL[rotation][curriculum]
    return np.asarray(stats.beta.ppf(standing, mean * CONCENTRATION, (1 - mean) * CONCENTRATION))


class Population:
    """Draws the test trials of studies that have `each` people in a condition."""

    def __init__(self, settings: Settings, each: int, rng: np.random.Generator) -> None:
        design, self.each, self.rng = settings.design, each, rng
        self.conditions = design.conditions
        tests = [t for t in design.schedule("blocked", Random(1)) if t.phase is Phase.TEST]
        wanted = [each.measure for each in settings.hypotheses]
        tests = [
            trial
            for trial in tests
            if any(trial.group in m.kind.groups and m.stage in ("", trial.stage) for m in wanted)
        ]
        self.is_novel = np.array([trial.group is Group.NOVEL for trial in tests])
        asked = pd.DataFrame(
            {"group": t.group.value, "stage": t.stage, "round": t.round} for t in tests
        )
        people = pd.DataFrame(
            [(name, rotation.value) for name, rotation in self.conditions for _ in range(each)],
            columns=["curriculum", "rotation"],
        ).reset_index(names="participant")
        table = people.merge(asked, how="cross").assign(
            learner="human", source="human", phase="test"
        )
        self.trials = table.astype(dict.fromkeys(table.select_dtypes("str"), "category")).assign(
            hit_radius=design.hit_radius, arena_radius=design.arena_radius
        )

    def study(self) -> pd.DataFrame:
        chances = []
        for condition in self.conditions:
            standing = self.rng.uniform(size=(self.each, 1))
            others = 0 if self.is_novel.all() else skill(standing, condition, False)
            chances.append(np.where(self.is_novel, skill(standing, condition, True), others))
        return self.trials.assign(correct=self.rng.random(len(self.trials)) < np.ravel(chances))


def true_means(settings: Settings) -> Cells:
    standing = (np.arange(10_000) + 0.5) / 10_000
    return {
        (measure, condition): skill(standing, condition, measure.cues == "novel").mean()
        for comparison in hypothesised(settings)
        for measure, condition in cells_of(comparison)
    }


def predicted(settings: Settings, pilot: pd.DataFrame) -> list[float]:
    """Each hypothesis's power, for a model that has the true effects."""
    spread = Spread.of_pilot(pilot, settings)
    scenario = models_effects(true_means(settings), settings, spread)
    rows = simulate_power(settings, scenario, spread)
    return [row["power"] for row in rows]


def found(settings: Settings, studies: int, rng: np.random.Generator) -> Floats:
    people = Population(settings, settings.recruitment.per_condition, rng)
    conclusions = [hypotheses(people.study(), settings)["conclusion"] for _ in range(studies)]
    return np.asarray(np.mean(np.array(conclusions) == "supported", axis=0))


def main(studies: int = 800) -> None:
    for preset in PRESETS:
        settings, rng = preset_settings(preset), np.random.default_rng(1)
        large = predicted(settings, Population(settings, LARGE_PILOT, rng).study())
        pilots = Population(settings, SMALL_PILOT, rng)
        small = [predicted(settings, pilots.study()) for _ in range(SMALL_PILOTS)]
        print(f"{preset}, {settings.recruitment.per_condition} a condition, {studies} studies:")
        rates, ranges = found(settings, studies, rng), np.quantile(small, [0.1, 0.5, 0.9], axis=0).T
        for each, rate, power, own in zip(settings.hypotheses, rates, large, ranges, strict=True):
            print(
                f"  {comparison_words(Comparison.of(each, settings))}: found {rate:.1%}; predicted"
                f" {power:.1%}; from small pilots {own[1]:.0%} ({own[0]:.0%} to {own[2]:.0%})"
            )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
