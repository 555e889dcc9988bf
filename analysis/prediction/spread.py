"""How accurate people are taken to be, and how much they vary: an assumption, or a pilot's."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import pandas as pd

from analysis.accuracy import MEASURE, is_own
from analysis.contrasts import participant_accuracy
from analysis.simulated_studies import Cell, require_possible_sd
from analysis.verdicts import FEWEST
from study.errors import UserError
from study.settings import Settings
from study.task.grid import Rotation
from study.task.measures import Measure
from study.task.schedule import Condition

USUAL_SD = 0.3


class Moments(NamedTuple):
    """Of the accuracies of one condition's people, on one measure."""

    mean: float
    sd: float


@dataclass(frozen=True)
class Spread:
    sd: float = USUAL_SD
    """The standard deviation that is assumed wherever no pilot gives one."""
    piloted: Mapping[Cell, Moments] = field(default_factory=dict)
    people: int = 0
    """How many took part in the pilot."""

    @classmethod
    def assumed(cls, sd: float) -> Self:
        require_possible_sd(sd)
        return cls(sd)

    @classmethod
    def of_pilot(cls, trials: pd.DataFrame, settings: Settings | None = None) -> Self:
        """Each condition's own, as those at floor vary far less. `settings` are the new study's."""
        people = participant_accuracy(trials[is_own(trials)], settings)
        cells = people.groupby([*MEASURE, "curriculum", "rotation"])["accuracy"]
        rows = cells.agg(["size", "mean", "std"]).query(f"size >= {FEWEST}").drop(columns="size")
        if rows.empty:
            raise UserError(
                f"The pilot is too small to show how people vary: that takes {FEWEST} usable"
                " participants in a condition. Assume a spread instead, as in --sd 0.3."
            )
        stored = {"sd": USUAL_SD, "piloted": rows.reset_index().to_numpy().tolist()}
        return cls.from_stored(stored | {"people": people["participant"].nunique()})

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> Self:
        piloted = {
            (Measure(*measure), Condition(curriculum, Rotation(rotation))): Moments(mean, sd)
            for *measure, curriculum, rotation, mean, sd in stored["piloted"]
        }
        return cls(stored["sd"], piloted, stored["people"])

    def to_store(self) -> dict[str, Any]:
        rows = [[*measure, *each, *moments] for (measure, each), moments in self.piloted.items()]
        return {"sd": self.sd, "piloted": rows, "people": self.people}

    @property
    def origin(self) -> str:
        """Where it came from, to end the sentence "The standard deviation is ..."."""
        if self.piloted:
            return f"each condition's own in a pilot of {self.people} people"
        return f"assumed to be {100 * self.sd:g} points"
