"""Options that the commands which run models share."""

from collections.abc import Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from model_runner.jobs import Pool
    from model_runner.learner import Learner, Options
    from model_runner.yoking import YokingResult
    from study.settings import Settings


class Cluster(StrEnum):
    LOCAL = "local"
    SLURM = "slurm"


class Preset(StrEnum):
    FAST = "fast"
    PAPER = "paper"


SeedOption = Annotated[int, typer.Option(min=0, help="The network's seed.")]
ModelsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="MODEL...",
        help="network, network-frozen, network-scratch, exemplar, additive, rule,"
        " hf:NAME_OR_FOLDER, openai:NAME, FILE.py:Class, or a name from [learners].",
    ),
]
OneSeedOption = Annotated[
    int | None,
    typer.Option(
        "--seed",
        min=0,
        help="Give every participant this one network. It also seeds other models' draws.",
        show_default="one of ten networks for each participant",
    ),
]
LimitOption = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="N",
        help="Only N participants, spread over the conditions. Every model gets the same N.",
    ),
]
DeviceOption = Annotated[
    str, typer.Option(help="cpu, cuda, cuda:N or mps. auto takes a GPU if there is one.")
]
PresetOption = Annotated[
    Preset | None,
    typer.Option(
        case_sensitive=False,
        help="Use this preset's settings for the network, in place of all the study file's.",
    ),
]
ClusterOption = Annotated[
    Cluster, typer.Option(case_sensitive=False, help="Run jobs here, or as a SLURM array.")
]
WorkersOption = Annotated[
    int | None,
    typer.Option(
        min=1, help="Local processes.", show_default="one a core for networks and fits, otherwise 1"
    ),
]
FormatOption = Annotated[
    str | None,
    typer.Option(
        "--format",
        metavar="NAME",
        help="The prompt format, for language models.",
        show_default="the study file's",
    ),
]
DryRunOption = Annotated[
    bool, typer.Option("--dry-run", help="Show a language model's prompts and cost, and stop.")
]


def chosen_settings(folder: Path | None, preset: Preset | None) -> "Settings":
    from study.folder import settings_or_defaults
    from study.settings.network import Network

    settings = settings_or_defaults(folder)
    if preset is None:
        return settings
    return settings.model_copy(update={"network": Network(preset=preset.value)})


def chosen_learners(names: Sequence[str], options: "Options") -> Iterator["Learner"]:
    """Each learner in turn. A misspelt last name does not wait for the first model's run."""
    from model_runner.registry import load_learner, resolve

    for name in names:
        resolve(name, options)
    return (load_learner(name, options) for name in dict.fromkeys(names))


def chosen_pool(
    cluster: Cluster, workers: int | None, device: str, folder: Path
) -> tuple["Pool | None", str]:
    """Where jobs run, and their device. A login node has no GPU, so each job finds its own."""
    from model_runner.jobs import Local, Slurm

    if cluster is Cluster.LOCAL:
        return Local(workers) if workers else None, device
    gpu = device.lower().startswith("cuda")
    return Slurm(folder.resolve() / "cache" / "slurm", gpu), "auto" if gpu else device


def mention_invalid(count: int) -> None:
    if count:
        print(f"{count} of the answers were not two numbers, and count as wrong.")


def print_stored(done: "YokingResult", name: str, verb: str) -> None:
    who = f"{done.added} {done.source} participant{'' if done.added == 1 else 's'}"
    before = f" ({done.done_before} done before)" if done.done_before else ""
    print(f"{done.label}: {verb} to {who}{before}.")
    mention_invalid(done.invalid)
    if done.label != name:
        print(f"It is labelled {done.label} because {name} has a run with other settings or code.")
