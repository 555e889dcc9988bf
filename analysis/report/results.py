"""Everything that the report shows, computed from one snapshot of the database."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from inspect import signature
from time import time

import pandas as pd

from analysis.accuracy import condition_means, cue_kinds, is_own, is_staged, learning_curve
from analysis.agreement import error_consistency, likelihood
from analysis.contrasts import differences, effects, interactions, levels, participant_accuracy
from analysis.flow import coverage, loss_by_condition, participant_flow
from analysis.geometry import chance
from analysis.hypotheses import about_participants, hypotheses
from analysis.parameters import (
    parameter_effects,
    parameter_hypotheses,
    parameters,
    parameters_by_condition,
    with_conditions,
)
from analysis.prediction.stored import load_predictions
from analysis.prediction.sweep import stored_ranges
from analysis.provenance import Provenance, read_provenance
from analysis.ranking import held_out, ranking, ranking_by_rotation
from analysis.report.beyond_models import model_reach
from analysis.returning import read_returns, returns_by_condition
from analysis.strategies import strategies, strategy_shares
from analysis.trials import pick_source, read_participants, read_trials, usable_sessions
from study.folder import Study
from study.progress import Progress
from study.settings import Settings
from study.settings.design import Design
from study.storage.database import snapshot
from study.storage.plans import Plan, hypothesis_numbers, plan_status, unplanned
from study.storage.tables import Source
from study.task.curricula import CURRICULA
from study.task.grid import Rotation
from study.task.schedule import Condition, Phase
from study.task.stages import Cues

STATISTICS: dict[str, Callable[..., pd.DataFrame]] = {
    "hypotheses": hypotheses,
    "effects": effects,
    "interactions": interactions,
    "differences": differences,
    "levels": levels,
    "participant_accuracy": lambda trials, accuracies: accuracies,
    "accuracy": lambda trials, accuracies: condition_means(accuracies),
    "learning": learning_curve,
    "retention": lambda trials: learning_curve(trials, ["group"]),
    "error_consistency": error_consistency,
    "likelihood": likelihood,
    "held_out": held_out,
    "strategies": strategies,
    "coverage": coverage,
}
"""Each is called on the trial table, saved as NAME.csv, and given to the page as `tables.NAME`.

One that has a parameter named `settings` also gets the study's settings. Likewise `fitted` is the
names of the fitted learners, and `accuracies` is the table of `participant_accuracy`.
"""


def table_name(name: str) -> str:
    """Where a table lies in a report's folder, without `.csv`."""
    return name if name == "effects" else f"tables/{name}"


@dataclass(frozen=True)
class StudyResults:
    settings: Settings
    source: Source
    people: pd.DataFrame
    """Everyone of that source, usable or not."""
    trials: pd.DataFrame
    tables: dict[str, pd.DataFrame]
    provenance: Provenance
    plans: list[Plan]
    """Each preregistered version, oldest first."""

    @property
    def who(self) -> str:
        return "people" if self.source is Source.HUMAN else "simulated participants"

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self.people[self.people["usable"]]

    @property
    def imported(self) -> int:
        """How many of the sample took part elsewhere, at a time and in a way that is not known."""
        return int(self.sample["design"].isna().sum())

    @property
    def excluded(self) -> int:
        """How many finished, and broke an exclusion rule in any session."""
        later = self.sample["later_excluded"].count()
        return int(self.people["finished"].sum() + later) - len(self.sample)

    @cached_property
    def sizes(self) -> list[int]:
        """The usable participants in each of `conditions`."""
        counts = Counter(zip(self.sample["curriculum"], self.sample["rotation"], strict=True))
        return [counts[condition] for condition in self.conditions]

    @property
    def has_planned_size(self) -> bool:
        return not self.plans or set(self.sizes) == {self.plans[-1].per_condition}

    @property
    def models(self) -> list[str]:
        return [run.learner for run in self.provenance.runs if run.participants]

    @property
    def fitted(self) -> list[str]:
        return [run.learner for run in self.provenance.runs if run.participants and run.fitted]

    @cached_property
    def chance(self) -> float:
        return chance(self.sample)

    @cached_property
    def probes(self) -> dict[Cues, bool]:
        """Each kind of cue that was asked, and whether it was ever asked without feedback."""
        tested = (self.trials["phase"] == Phase.TEST).groupby(cue_kinds(self.trials)).any()
        return {Cues(str(kind)): bool(probed) for kind, probed in tested.items()}

    @property
    def probed(self) -> list[Cues]:
        """The kinds of cue that got feedback, and were also tested without it."""
        return [kind for kind, probed in self.probes.items() if probed and kind is not Cues.NOVEL]

    @cached_property
    def taught(self) -> list[Cues]:
        """The kinds of cue that got feedback."""
        studied = (self.trials["phase"] == Phase.STUDY).groupby(cue_kinds(self.trials)).any()
        return [Cues(str(kind)) for kind in studied.index[studied]]

    @cached_property
    def is_staged(self) -> bool:
        return is_staged(self.trials)

    @cached_property
    def assigned(self) -> list[Condition]:
        """The conditions that somebody was given."""
        pairs = self.people[["curriculum", "rotation"]].dropna().to_numpy()
        return _in_order({Condition(name, Rotation(rotation)) for name, rotation in pairs})

    @cached_property
    def conditions(self) -> list[Condition]:
        """Those that were meant to be run: the designs', and the crossing of all those assigned."""
        designs = [self.settings.design, *(design for design, _ in self.provenance.designs)]
        crossed = {
            Condition(a.curriculum, b.rotation) for a in self.assigned for b in self.assigned
        }
        return _in_order(crossed.union(*(design.conditions for design in designs)))

    @cached_property
    def design(self) -> Design:
        """The design that most of the sample took, with every condition that was assigned."""
        taken = [design for design, _ in sorted(self.provenance.designs, key=lambda pair: pair[1])]
        designs = [self.settings.design, *taken]
        own = {name: each for design in designs for name, each in design.curriculum.items()}
        defined = [c for c in self.assigned if c.curriculum in CURRICULA | own]
        curricula = tuple(dict.fromkeys(condition.curriculum for condition in defined))
        rotations = tuple(dict.fromkeys(condition.rotation for condition in self.assigned))
        changed = {"curriculum": own, "curricula": curricula, "rotations": rotations}
        return designs[-1].model_copy(update=changed)


def _in_order(conditions: set[Condition]) -> list[Condition]:
    curricula = dict.fromkeys([*CURRICULA, *sorted(c.curriculum for c in conditions)])
    return [Condition(c, r) for r in Rotation for c in curricula if (c, r) in conditions]


def compute(
    study: Study, simulated: bool, progress: Progress, models: Collection[str] | None = None
) -> StudyResults:
    with snapshot(study.engine) as db:
        source = pick_source(db, simulated)
        people = read_participants(db, study.settings.exclusions, source)
        if people.empty and not simulated:  # people may have consented and got no further
            source = Source.HUMAN
            people = read_participants(db, study.settings.exclusions, source)
        sample = people[people["usable"]]
        provenance = read_provenance(db, sample, models)
        answered = read_trials(db, sample, progress=progress)
        returns = read_returns(db, sample, time())
        reported = {run.learner: run.settings for run in provenance.runs if run.participants}
        plans = plan_status(db, study, reported)
        numbers = list(hypothesis_numbers(db, study.settings))
        ranges = stored_ranges(load_predictions(db, study)[0])
        excluded = people[people["finished"] & ~people["usable"]]
        excluded_trials = read_trials(db, excluded)
        excluded_fits = parameters(read_provenance(db, excluded, models).runs)
    trials = usable_sessions(answered)
    if provenance.left_out:
        trials = trials[~trials["learner"].isin(provenance.left_out)].reset_index(drop=True)
        trials["learner"] = trials["learner"].cat.remove_unused_categories()
    fitted = [run.learner for run in provenance.runs if run.fitted]
    accuracies = participant_accuracy(trials, study.settings)
    offered, tables = {"settings": study.settings, "fitted": fitted, "accuracies": accuracies}, {}
    for name, statistic in STATISTICS.items():
        wanted = offered.keys() & signature(statistic).parameters
        tables[name] = statistic(trials, **{key: offered[key] for key in wanted})
        progress("Computing statistics", len(tables), len(STATISTICS))
    tables["ranking"] = ranking(tables["held_out"])
    tables["ranking_by_rotation"] = ranking_by_rotation(
        tables["held_out"], tables["participant_accuracy"]
    )
    # A sweep was of the study file's design, and says nothing of people who had other trials.
    taken = [design.hashable() for design, _ in provenance.designs]
    as_swept = sample["design"].notna().all() and taken == [study.settings.design.hashable()]
    wanted_ranges = {
        name: own
        for name, own in ranges.items()
        if as_swept and (models is None or {name, f"{name}-fitted"} & set(models))
    }
    tables["model_reach"] = model_reach(tables, wanted_ranges, study.settings)
    tables["strategy_shares"] = strategy_shares(tables["strategies"])
    tables["flow"], tables["loss"] = participant_flow(people), loss_by_condition(people)
    tables["participant_returns"], tables["returns"] = (
        returns,
        returns_by_condition(returns, trials),
    )
    tables["parameters"] = parameters(provenance.runs)
    values = with_conditions(tables["parameters"], tables["participant_accuracy"])
    tables["parameters_by_condition"] = parameters_by_condition(values)
    tables["parameter_effects"] = parameter_effects(values, study.settings)

    def all_hypotheses(on_accuracy: pd.DataFrame, effects: pd.DataFrame) -> pd.DataFrame:
        """Both kinds, under their lasting numbers, with a mark on any that came after the data."""
        rows = [on_accuracy, parameter_hypotheses(effects, study.settings)]
        table = pd.concat([each for each in rows if len(each)] or rows[1:], ignore_index=True)
        listed, places = study.settings.analysis.hypotheses, table["hypothesis"] - 1
        return table.reindex(columns=rows[1].columns).assign(
            hypothesis=[numbers[place] for place in places],
            unplanned=[str(unplanned(listed[place], plans) or "") for place in places],
        )

    tested = all_hypotheses(tables["hypotheses"], tables["parameter_effects"])
    tables["hypotheses"] = tested
    if (len(excluded) or sample["later_excluded"].notna().any()) and len(tested):
        finishers = pd.concat([t[is_own(t) & t["finished"]] for t in (answered, excluded_trials)])
        fits = with_conditions(pd.concat([tables["parameters"], excluded_fits]), finishers)
        tested = all_hypotheses(
            hypotheses(finishers.reset_index(drop=True), study.settings),
            parameter_effects(fits, study.settings),
        )
    tables["hypotheses_without_exclusions"] = about_participants(tested)
    return StudyResults(study.settings, source, people, trials, tables, provenance, plans)
