"""A method's options. Each is declared once, and gives its command's flag, help and limits too."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any, Literal, ParamSpec, TypeVar, get_args

from study.errors import UserError

P = ParamSpec("P")
T = TypeVar("T")
MOST_NUMBERS = 1000


@dataclass(frozen=True, repr=False)
class Option:
    help: str
    min: float | None = None
    max: float | None = None
    otherwise: str | None = None
    """What happens if it is not given, where the default value does not say."""

    def __repr__(self) -> str:
        """As `help(study.run)` shows it."""
        return repr(self.help + (f" Default: {self.otherwise}." if self.otherwise else ""))


MODELS = (
    "network, network-frozen, network-scratch, exemplar, additive, rule, decay, hf:NAME_OR_FOLDER,"
    " openai:NAME, FILE.py:Class, or a name from [learners]. In Python, a class too."
)
Model = Annotated[str | type, Option(MODELS)]
Seed = Annotated[
    int | None,
    Option(
        "One network for all. It also seeds other models' draws.", 0, otherwise="one of ten each"
    ),
]
Limit = Annotated[int | None, Option("Only so many participants, spread over the conditions.", 1)]
Device = Annotated[str, Option("cpu, cuda, cuda:N or mps. auto takes a GPU if there is one.")]
Cluster = Annotated[Literal["local", "slurm"], Option("Run jobs here, or as a SLURM array.")]
Workers = Annotated[
    int | None, Option("Local processes.", 1, otherwise="one a core for networks and fits, or 1")
]
Format = Annotated[str | None, Option("A language model's prompt format.", otherwise="the study's")]
DryRun = Annotated[bool, Option("Show a language model's prompts and cost, and stop.")]
Simulated = Annotated[bool, Option("Use the simulated participants, even if there are people.")]


def options_of(function: Callable[..., Any]) -> Iterator[tuple[Parameter, Any, Option]]:
    """Each parameter that is annotated with an `Option`, with its type and that option."""
    for parameter in signature(function).parameters.values():
        match get_args(parameter.annotation):
            case (kind, Option() as option):
                yield parameter, kind, option


def checked(function: Callable[P, T]) -> Callable[P, T]:
    """Convert and check a function's options as the command line does, such as text to a path."""

    @wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> T:
        bound = signature(function).bind(*args, **kwargs)
        for parameter, kind, option in options_of(function):
            if (name := parameter.name) in bound.arguments:
                many = parameter.kind is Parameter.VAR_POSITIONAL
                given = bound.arguments[name] if many else [bound.arguments[name]]
                values = [_converted(name, value, kind, option) for value in given]
                bound.arguments[name] = values if many else values[0]
        return function(*bound.args, **bound.kwargs)

    return call


def _converted(name: str, value: object, kind: Any, option: Option) -> object:
    from pydantic import Field, TypeAdapter, ValidationError

    try:
        limits = Field(ge=option.min, le=option.max)
        value = TypeAdapter(Annotated[kind, limits]).validate_python(value)
    except ValidationError as error:
        cause = error.errors()[0]["msg"].removeprefix("Input ")
        raise UserError(f"{name} = {value!r:.80}: {cause}. ({option.help})") from None
    return value.expanduser() if isinstance(value, Path) else value


def whole_numbers(given: str | list[int], name: str) -> list[int]:
    """From a list, or from text such as "1,2,3" or "1-20"."""
    text = given if isinstance(given, str) else ",".join(map(str, given))
    numbers: set[int] = set()
    for item in re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", text).strip(", ")):
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not span:
            raise UserError(f"{name} has {item!r}. Write whole numbers, such as 1,2,3 or 1-20.")
        if len(numbers) + len(span) > MOST_NUMBERS:
            raise UserError(f"{name} has more than the limit of {MOST_NUMBERS} numbers.")
        numbers.update(span)
    return sorted(numbers)
