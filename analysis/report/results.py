"""Everything that the report shows, computed from one snapshot of the database."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from analysis.accuracy import accuracy, mean_accuracy
from analysis.agreement import error_consistency, likelihood
from analysis.contrasts import differences, effects, interactions
from analysis.flow import coverage, participant_flow
from analysis.geometry import chance
from analysis.provenance import Provenance, read_provenance
from analysis.strategies import strategies, strategy_shares
from analysis.trials import pick_source, read_participants, read_trials
from study.folder import Study
from study.progress import Progress
from study.settings import Settings
from study.storage.database import snapshot
from study.storage.tables import Source
from study.task.curricula import CURRICULA
from study.task.grid import Rotation
from study.task.schedule import Condition, Group, Phase

STATISTICS: dict[str, Callable[[pd.DataFrame], pd.DataFrame]] = {
    "effects": effects,
    "interactions": interactions,
    "differences": differences,
    "participant_accuracy": accuracy,
    "accuracy": mean_accuracy,
    "learning": lambda trials: mean_accuracy(trials, ["round"]),
    "retention": lambda trials: mean_accuracy(trials, ["group", "round"]),
    "error_consistency": error_consistency,
    "likelihood": likelihood,
    "strategies": strategies,
    "coverage": coverage,
}
"""Each is called on the trial table, saved as NAME.csv, and given to the page as `tables.NAME`."""


@dataclass(frozen=True)
class StudyResults:
    settings: Settings
    source: Source
    people: pd.DataFrame
    """Everyone of that source, usable or not."""
    trials: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    provenance: Provenance

    @property
    def who(self) -> str:
        return "people" if self.source is Source.HUMAN else "simulated participants"

    @property
    def sample(self) -> pd.DataFrame:
        return self.people[self.people["usable"]]

    @property
    def models(self) -> list[str]:
        return [run.learner for run in self.provenance.runs if run.participants]

    @property
    def chance(self) -> float:
        return chance(self.sample)

    @property
    def probed(self) -> bool:
        """Whether study cues were tested without feedback."""
        tested = self.trials["phase"] == Phase.TEST
        return bool((tested & (self.trials["group"] != Group.NOVEL)).any())

    @property
    def conditions(self) -> list[Condition]:
        """Those that were meant to be run, and any that an import added."""
        designs = [design for design, _ in self.provenance.designs]
        if self.people.empty:
            designs = [self.settings.design]
        found = {condition for design in designs for condition in design.conditions}
        assigned = self.people[["curriculum", "rotation"]].dropna().to_numpy()
        found |= {Condition(curriculum, Rotation(rotation)) for curriculum, rotation in assigned}
        curricula = dict.fromkeys([*CURRICULA, *sorted(c.curriculum for c in found)])
        return [Condition(c, r) for r in Rotation for c in curricula if (c, r) in found]


def compute(study: Study, simulated: bool, progress: Progress) -> StudyResults:
    with snapshot(study.engine) as db:
        source = pick_source(db, simulated)
        people = read_participants(db, study.settings.exclusions, source)
        if people.empty and not simulated:  # people may have consented and got no further
            source = Source.HUMAN
            people = read_participants(db, study.settings.exclusions, source)
        sample = people[people["usable"]]
        trials = read_trials(db, sample, progress=progress)
        provenance = read_provenance(db, sample)
    tables = {}
    for name, statistic in STATISTICS.items():
        tables[name] = statistic(trials)
        progress("Computing statistics", len(tables), len(STATISTICS))
    tables["strategy_shares"] = strategy_shares(tables["strategies"])
    tables["flow"] = participant_flow(people)
    return StudyResults(study.settings, source, people, trials, tables, provenance)
