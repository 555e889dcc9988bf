"""Which groups a study compares, and on which cues."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

from study.settings import Settings
from study.settings.analysis import Hypothesis
from study.task.curricula import CONTRASTS, CURRICULA, contrast_name
from study.task.grid import Rotation
from study.task.measures import GROUPS, Measure
from study.task.schedule import Condition

Pair = tuple[str, str]


class Comparison(NamedTuple):
    """One curriculum minus another. With two rotations, that in the first minus the second."""

    pair: Pair
    rotations: tuple[Rotation, ...]
    measure: Measure

    @classmethod
    def of(cls, hypothesis: Hypothesis, settings: Settings) -> "Comparison":
        return cls(hypothesis.pair(settings.design), hypothesis.rotations, hypothesis.measure)

    @classmethod
    def in_row(cls, row: Mapping[Any, Any]) -> "Comparison":
        """The comparison that a table's row names, in its `columns`."""
        pair = row["curriculum_first"], row["curriculum_second"]
        rotations = tuple(map(Rotation, row["rotation"].split("-")))
        return cls(pair, rotations, Measure(*(row[key] for key in Measure._fields)))

    @property
    def is_interaction(self) -> bool:
        return len(self.rotations) == 2

    @property
    def family(self) -> tuple[bool, ...]:
        """Unless they are hypotheses, comparisons that are alike in this are corrected together."""
        cues, stage, rounds = self.measure
        return self.is_interaction, cues in GROUPS, bool(stage), bool(rounds)

    @property
    def conditions(self) -> list[Condition]:
        return [Condition(name, rotation) for rotation in self.rotations for name in self.pair]

    @property
    def cells(self) -> list[tuple[str, ...]]:
        """Each condition's key in a table that is grouped by measure, curriculum and rotation."""
        return [(*self.measure, *condition) for condition in self.conditions]

    @property
    def weights(self) -> tuple[int, ...]:
        """One for each of `conditions`."""
        return (1, -1, -1, 1) if self.is_interaction else (1, -1)

    @property
    def columns(self) -> dict[str, str]:
        """How a table's row names it."""
        return {
            "rotation": "-".join(self.rotations),
            "cues": self.measure.cues,
            "contrast": contrast_name(self.pair),
            "curriculum_first": self.pair[0],
            "curriculum_second": self.pair[1],
            "stage": self.measure.stage,
            "rounds": self.measure.rounds,
        }


def hypothesised(settings: Settings | None) -> list[Comparison]:
    """What the hypotheses are about, once each: the family that is corrected together."""
    if settings is None:
        return []
    return list(dict.fromkeys(Comparison.of(each, settings) for each in settings.hypotheses))


def hypothesised_measures(settings: Settings | None) -> list[Measure]:
    return [comparison.measure for comparison in hypothesised(settings)]


def compared_pairs(curricula: Sequence[str], settings: Settings | None) -> list[Pair]:
    """The study file's contrasts. Unless it lists them, data that it lacks gets the usual ones."""
    if settings and settings.design.contrasts is not None:
        return list(settings.design.contrasts)
    built_in = [pair for pair in CONTRASTS if set(pair) <= set(curricula)]
    if settings:
        return list(dict.fromkeys([*built_in, *settings.design.compared]))
    return built_in + [(curricula[0], name) for name in curricula[1:] if name not in CURRICULA]


def all_comparisons(
    conditions: Sequence[Condition], measures: Sequence[Measure], settings: Settings | None
) -> list[Comparison]:
    """Every effect, and then every interaction, among some conditions' curricula and rotations.

    An interaction runs in the order of `Rotation`, unless a hypothesis has it the other way round.
    """
    curricula = list(dict.fromkeys(condition.curriculum for condition in conditions))
    rotations = [r for r in Rotation if any(condition.rotation == r for condition in conditions)]
    pairs, planned = compared_pairs(curricula, settings), hypothesised(settings)
    possible = [
        Comparison(pair, within, measure)
        for count in (1, 2)
        for within in combinations(rotations, count)
        for measure in measures
        for pair in pairs
    ]
    turned = [c._replace(rotations=c.rotations[::-1]) for c in planned if c.is_interaction]
    return list(dict.fromkeys([c for c in possible if c not in turned] + planned))
