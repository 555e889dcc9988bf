"""Options that the commands which run models share."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from model_runner.jobs import Pool
    from study.settings import Settings


class Cluster(StrEnum):
    LOCAL = "local"
    SLURM = "slurm"


class Preset(StrEnum):
    FAST = "fast"
    PAPER = "paper"


SeedOption = Annotated[int, typer.Option(min=0, help="The network's seed.")]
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
        min=1, help="Local processes.", show_default="one a core for networks, otherwise 1"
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
