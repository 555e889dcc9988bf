"""The interface between a model and everything else.

A learner is only ever given scripts. A script holds no condition's name and no location that the
participant was not shown, so neither can reach a model.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from inspect import cleandoc, getmembers_static
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from model_runner.parameters import Parameter
from model_runner.probabilities import as_probabilities, check_range, sample, seeded
from study.errors import UserError
from study.progress import Progress
from study.settings import Settings
from study.task.grid import CELLS, Cue, Numbers, Point, Rotation, Stimuli
from study.task.likelihood import Array
from study.task.schedule import Phase, Trial

__all__ = ["Answer", "Array", "Cue", "Learner", "OnlineLearner", "Options", "Parameter", "Script"]
"""What a model's author needs, all from this one module."""

Values = Mapping[str, float]
"""A value for each of some parameters, by name."""


@dataclass(frozen=True)
class Step:
    """One trial. `Step(Cue(0, 3), (4, 1))` asks about a cue, then shows that it lies at 4 1."""

    cue: Cue
    """A colour and an animal, each an index from 0 to 4."""
    feedback: Numbers | None
    """The location, shown only after the answer. None on a test trial."""
    asked: bool = True
    """False for an example that is shown with no answer wanted, as in the paper's protocol."""
    pause_s: int = 0
    """The seconds of a filler task before this trial, as designed and not as a person took them."""


@dataclass(frozen=True)
class Script:
    """One participant's trials. Locations are two whole numbers, 0 to 4, or 0 to 8 if rotated."""

    steps: tuple[Step, ...]
    """The trials, in the order that the participant met them."""
    stimuli: Stimuli
    """The cues' words: `stimuli.words(Cue(0, 3))` might be `("red", "frog")`."""
    locations: tuple[Numbers, ...]
    """The 25 places to report probabilities for, in an order that is the same for any mapping."""
    key: str
    """The participant's or episode's id, for a learner that needs a seed for each."""
    points: tuple[Point, ...] = ()
    """Where each of `locations` lies in the arena, whose unit is the grid's spacing."""

    @cached_property
    def asked(self) -> int:
        """How many of the steps want an answer."""
        return sum(step.asked for step in self.steps)


@dataclass(frozen=True)
class Answer:
    """A model's answer to one step, such as `Answer((4, 1))`."""

    numbers: Numbers | None
    """The location, in the same numbers as feedback. None if a reply could not be parsed."""
    probabilities: tuple[float, ...] | None = None
    """From 0 to 1 for each of `Script.locations`. What is left of 1 is invalid mass."""
    text: str | None = None
    """What a language model wrote."""


class Case(NamedTuple):
    """A script, and a value for every parameter. A batch of these can span participants."""

    script: Script
    values: Values


@dataclass(frozen=True)
class Options:
    """What a learner is built from."""

    settings: Settings = field(default_factory=Settings)
    seed: int | None = None
    """With None, each participant gets one of the population of networks."""
    device: str = "auto"
    prompt_format: str | None = None
    """Overrides the study file's choice."""
    folder: Path = Path()
    """The study's folder, or the output folder where there is no study."""
    parameters: Values = field(default_factory=dict)
    """Values in place of the parameters' defaults."""
    fixed: tuple[str, ...] = ()
    """The parameters that `fit` leaves at their values."""
    label: str | None = None
    """The name that the study file gave the learner."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    """Values in place of the class's other attributes, such as `draws`."""
    study_settings: Settings | None = None
    """The study file's settings, where the learner's own table has changed `settings`."""


class Learner(ABC):
    """A model that answers whole scripts. For most models, `OnlineLearner` is simpler.

    Subclass it, and implement `answer`. To be fitted, it declares `Parameter`s and gives
    probabilities.

        def answer(self, scripts):
            return [[Answer((2, 2)) for step in s.steps if step.asked] for s in scripts]
    """

    batch_size = 1
    """Scripts in each call of `answer`. A call's results are saved together."""

    fitted_together = 1
    """Participants whose fits share each call of `sweep_batch`. More suits a GPU."""

    workers = 1
    """Local processes that answer at once. More suits a learner that can use only one core."""

    draws = 1
    """For a learner that learns by chance: the passes that its probabilities are a mean over."""

    first_draw = 0
    """Draw 0 is the participant's own, and gives the answers. A fit may ask for later ones."""

    races = False
    """Whether `fit` should try its grid on a few draws first, and only the leaders on all. That
    suits a slow learner with a small grid, whose probabilities are a plain mean over its draws."""

    section: str | None = None
    """The table of the study file that a built-in learner reads."""

    def __init__(self, name: str, options: Options) -> None:
        self.name = name
        self.options = options
        vars(self).update({**self.defaults(), **options.attributes, **options.parameters})

    @abstractmethod
    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        """For each script, an answer to each asked step that rests on earlier steps alone."""

    @property
    def label(self) -> str:
        """The learner's name in tables and figures."""
        return self.options.label or self.name

    @property
    def description(self) -> str:
        """A few sentences for a methods section. By default, the docstring's first paragraph."""
        summary = cleandoc(type(self).__doc__ or "").partition("\n\n")[0]
        return " ".join(summary.split())

    def prepare(self, progress: Progress) -> None:  # noqa: B027
        """Do any slow set-up that deserves a progress bar, such as training, once in a process."""

    def identity(self) -> dict[str, Any]:
        """Whatever decides the answers besides source and parameters, as JSON."""
        return {"seed": self._seed}

    def overrides(self) -> dict[str, Any]:
        """The command's options that make this run differ from what the study file describes."""
        return {"--seed": self._seed} if self._seed != 1 else {}

    def details(self, script: Script) -> dict[str, Any]:
        """What to record for one participant, as JSON, such as which network answered."""
        return {}

    def check(self, scripts: Iterable[Script]) -> None:  # noqa: B027
        """Raise `UserError` now if any of these scripts is bound to fail later."""

    def lost_replies(self, scripts: Iterable[Script]) -> int:
        """Of a run's scripts, oldest first: how many at the start it would pay for again."""
        return 0

    def dry_run(self, scripts: Iterable[Script]) -> str:
        """Say what answering these scripts would involve, without doing it."""
        raise UserError(f"{self.label} has no prompts to show. Run it without --dry-run.")

    @classmethod
    def parameters(cls) -> dict[str, Parameter]:
        """The parameters that the class declares or inherits, by name."""
        return dict(getmembers_static(cls, lambda member: isinstance(member, Parameter)))

    def free_parameters(self) -> dict[str, Parameter]:
        """Those that `fit` estimates."""
        declared = self.parameters().items()
        return {name: p for name, p in declared if p.fitted and name not in self.options.fixed}

    def idle_parameters(self, script: Script) -> set[str]:
        """Those that cannot matter in this script, so that `fit` need not try their values."""
        return set()

    def defaults(self) -> dict[str, float]:
        """The parameters' values where `[learners.NAME]` sets none."""
        return {name: parameter.default for name, parameter in self.parameters().items()}

    def parameter_values(self) -> dict[str, float]:
        return {name: float(getattr(self, name)) for name in self.parameters()}

    def with_values(self, **values: Any) -> Self:
        """This learner, or a shallow copy of it if any of these attributes' values is new."""
        if all(np.array_equal(getattr(self, k, ()), value) for k, value in values.items()):
            return self
        vars(other := copy(self)).update(values)
        return other

    def sweep(self, script: Script, candidates: Sequence[Values]) -> Array:
        """The probabilities under each candidate's values, as [candidate, asked step, location].

        This makes a pass for each. Override it where candidates can share one.
        """
        passes = (self.with_values(**values).answer([script])[0] for values in candidates)
        return np.array([[answer.probabilities for answer in answers] for answers in passes])

    def answer_batch(self, cases: Sequence[Case]) -> list[list[Answer]]:
        """Each case's answers. Override it where cases with different values can share work."""
        return [
            answers
            for values, alike in groupby(cases, lambda case: case.values)
            for answers in self.with_values(**values).answer([case.script for case in alike])
        ]

    def sweep_batch(self, cases: Sequence[Case]) -> list[Array]:
        """Each case's probabilities, as [asked step, location]. A script's cases are adjacent.

        Override it where cases with different scripts can share work.
        """
        return [
            probabilities
            for script, alike in groupby(cases, lambda case: case.script)
            for probabilities in self.sweep(script, [case.values for case in alike])
        ]

    def generators(self, script: Script) -> list[np.random.Generator]:
        """Random numbers for each draw: this participant's own, and the same at any parameters."""
        draws = range(self.first_draw, self.first_draw + self.draws)
        return [seeded(script.key, self._seed, draw) for draw in draws]

    @property
    def _seed(self) -> int:
        return 1 if self.options.seed is None else self.options.seed


class OnlineLearner(Learner):
    """A model that meets one trial at a time, and is shown feedback only after it has answered.

    Subclass it, declare any `Parameter`s, and implement `start`, `predict` and `observe`. Its
    answer is drawn from its probabilities. docs/own-models.md has an example.
    """

    locations: Array
    """The 25 locations as rows of x and y, in arena units, shuffled for each participant."""

    rng: np.random.Generator
    """Seeded for the participant. A learner that uses it is averaged over `draws` passes."""

    draws = 16
    batch_size = 8

    broadcasts = False
    """Whether the code also works when each parameter is a column of n values, and `predict` then
    gives n rows. `fit` can then try hundreds of values in one pass."""

    def start(self) -> None:
        """Forget everything: a new participant begins."""

    @abstractmethod
    def predict(self, cue: Cue) -> ArrayLike:
        """A probability for each of the 25 `self.locations`."""

    @abstractmethod
    def observe(self, cue: Cue, location: int) -> None:
        """Learn that the cue's reward was at `self.locations[location]`."""

    def wait(self, seconds: int) -> None:
        """A filler task of this length comes before the next trial."""

    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        answers = []
        for script in scripts:
            first, mean = self._first_draw_and_mean(script, {}, shape=())
            chosen = sample(first, seeded(script.key, self._seed, "answers"))
            pairs = zip(chosen, mean.tolist(), strict=True)
            answers.append([Answer(script.locations[at], tuple(row)) for at, row in pairs])
        return answers

    def sweep(self, script: Script, candidates: Sequence[Values]) -> Array:
        if not self.broadcasts:
            return np.array([self._first_draw_and_mean(script, c, ())[1] for c in candidates])
        columns = {name: np.array([[c[name]] for c in candidates]) for name in candidates[0]}
        return self._first_draw_and_mean(script, columns, (len(candidates),))[1]

    def _first_draw_and_mean(
        self, script: Script, values: Mapping[str, Any], shape: tuple[int, ...]
    ) -> tuple[Array, Array]:
        rng, *others = self.generators(script)
        untouched = rng.bit_generator.state
        first = self.with_values(**values, rng=rng)._follow(script, shape)
        if rng.bit_generator.state == untouched:
            return first, first
        rest = (self.with_values(**values, rng=rng)._follow(script, shape) for rng in others)
        return first, sum(rest, first) / self.draws

    def _follow(self, script: Script, shape: tuple[int, ...]) -> Array:
        """One pass, as [*shape, asked step, location].

        The locations are shuffled, because their usual order gives away the grid's axes.
        """
        order = seeded(script.key, "locations").permutation(len(CELLS))
        self.locations = np.array(script.points)[order]
        index = {script.locations[usual]: shuffled for shuffled, usual in enumerate(order)}
        given = np.empty((script.asked, *shape, len(CELLS)))
        rows = iter(given)
        self.start()
        for step in script.steps:
            if step.pause_s:
                self.wait(step.pause_s)
            if step.asked:
                row = next(rows)
                row[:] = as_probabilities(self.predict(step.cue), row.shape, self.predict)
            if step.feedback is not None:
                self.observe(step.cue, index[step.feedback])
        check_range(given, self.predict, may_sum_below_1=False)
        return np.moveaxis(given[..., np.argsort(order)], 0, -2)


def make_script(
    trials: Sequence[Trial],
    rotation: Rotation,
    stimuli: Stimuli,
    key: str,
    *,
    ask_study_trials: bool = True,
) -> Script:
    steps = tuple(
        Step(trial.cue, rotation.numbers(trial.cell), ask_study_trials, trial.pause_s)
        if trial.phase is Phase.STUDY
        else Step(trial.cue, None, pause_s=trial.pause_s)
        for trial in trials
    )
    locations = tuple(rotation.numbers(cell) for cell in CELLS)
    return Script(steps, stimuli, locations, key, tuple(map(rotation.point, locations)))
