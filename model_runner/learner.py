"""The interface between a model and everything else.

A learner is only ever given scripts. A script holds no condition's name and no location that the
participant was not shown, so neither can reach a model.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from inspect import cleandoc
from pathlib import Path
from platform import python_version
from typing import Any

from study.errors import UserError
from study.progress import Progress
from study.settings import Settings
from study.task.grid import CELLS, Cue, Numbers, Rotation, Stimuli
from study.task.schedule import Phase, Trial


@dataclass(frozen=True)
class Step:
    """One trial. `Step(Cue(0, 3), (4, 1))` asks about a cue, then shows that it lies at 4 1."""

    cue: Cue
    """A colour and an animal, each an index from 0 to 4."""
    feedback: Numbers | None
    """The location, shown only after the answer. None on a test trial."""
    asked: bool = True
    """False for an example that is shown with no answer wanted, as in the paper's protocol."""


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


@dataclass(frozen=True)
class Answer:
    """A model's answer to one step, such as `Answer((4, 1))`."""

    numbers: Numbers | None
    """The location, in the same numbers as feedback. None if a reply could not be parsed."""
    probabilities: tuple[float, ...] | None = None
    """From 0 to 1 for each of `Script.locations`. What is left of 1 is invalid mass."""
    text: str | None = None
    """What a language model wrote."""


@dataclass(frozen=True)
class Options:
    """What a learner is built from."""

    settings: Settings = field(default_factory=Settings)
    seed: int = 1
    device: str = "auto"
    prompt_format: str | None = None
    """Overrides the study file's choice."""
    folder: Path = Path()
    """The study's folder, or the output folder where there is no study."""


class Learner(ABC):
    """A model that answers scripts. Subclass it, and implement `answer`:

    def answer(self, scripts):
        return [[Answer((2, 2)) for step in s.steps if step.asked] for s in scripts]
    """

    batch_size = 1
    """Scripts in each call of `answer`. A call's results are saved together."""

    workers = 1
    """Local processes that answer at once. More suits a learner that can use only one core."""

    def __init__(self, name: str, options: Options) -> None:
        self.name = name
        self.options = options

    @abstractmethod
    def answer(self, scripts: Sequence[Script]) -> list[list[Answer]]:
        """For each script, an answer to each asked step that rests on earlier steps alone."""

    @property
    def description(self) -> str:
        """A few sentences for a methods section. By default, the docstring's first paragraph."""
        return " ".join(cleandoc(type(self).__doc__ or "").partition("\n\n")[0].split())

    def prepare(self, progress: Progress) -> None:  # noqa: B027
        """Do any slow set-up that deserves a progress bar, such as training."""

    def identity(self) -> dict[str, Any]:
        """Whatever decides the answers, as JSON. A change to it starts a new run."""
        return {"seed": self.options.seed}

    def check(self, scripts: Iterable[Script]) -> None:  # noqa: B027
        """Raise `UserError` now if any of these scripts is bound to fail later."""

    def dry_run(self, scripts: Iterable[Script]) -> str:
        """Say what answering these scripts would involve, without doing it."""
        raise UserError(f"{self.name} has no prompts to show. Run it without --dry-run.")

    def __reduce__(self) -> tuple[Any, ...]:
        """A learner travels to another process as its name and options, never as its weights."""
        return _rebuild, (type(self), self.name, self.options)


_rebuilt: dict[str, Learner] = {}


def _rebuild(kind: type[Learner], name: str, options: Options) -> Learner:
    """A worker keeps its learner from job to job, so that a model is loaded only once."""
    if name not in _rebuilt or _rebuilt[name].options != options:
        _rebuilt[name] = kind(name, options)
    return _rebuilt[name]


def answer_as(
    learner: Learner, identity: dict[str, Any], scripts: Sequence[Script]
) -> list[list[Answer]]:
    """Answer any number of scripts, provided that this is still the model that was recorded."""
    if learner.identity() != identity:
        raise UserError(
            f"{learner.name} is not the same model in a job as where the command was started."
            " Give every machine the same files and CURRICULAB_CACHE, and run it again."
        )
    starts = range(0, len(scripts), learner.batch_size)
    return [a for at in starts for a in learner.answer(scripts[at : at + learner.batch_size])]


@cache
def versions() -> dict[str, str]:
    """The software that a model's answers are recorded with."""
    packages = ("curriculab", "torch", "transformers", "openai")
    return {name: version(name) for name in packages} | {"python": python_version()}


def make_script(
    trials: Sequence[Trial],
    rotation: Rotation,
    stimuli: Stimuli,
    key: str,
    *,
    ask_study_trials: bool = True,
) -> Script:
    steps = tuple(
        Step(trial.cue, rotation.numbers(trial.cell), asked=ask_study_trials)
        if trial.phase is Phase.STUDY
        else Step(trial.cue, None)
        for trial in trials
    )
    return Script(steps, stimuli, tuple(rotation.numbers(cell) for cell in CELLS), key)
