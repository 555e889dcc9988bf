"""Commands for the paper's network and protocol: `train` and `replicate`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from curriculab.model_options import (
    Cluster,
    ClusterOption,
    DeviceOption,
    DryRunOption,
    FormatOption,
    PresetOption,
    WorkersOption,
    chosen_pool,
    chosen_settings,
    mention_invalid,
)
from curriculab.terminal import (
    OptionalStudyOption,
    progress_bars,
    suggest,
)
from study.errors import UserError

MAX_SEEDS = 1000


def train(
    seed: Annotated[
        int | None, typer.Option(min=0, help="One network's seed.", show_default="all of 1 to 10")
    ] = None,
    rebuild: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Train into this folder, even what is already to hand."),
    ] = None,
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    folder: OptionalStudyOption = None,
) -> None:
    """Metalearn the networks that `run` yokes, unless they ship with curriculab or are cached.

    `run` does this by itself if need be.
    """
    from model_runner.network.cache import POPULATION, SHIPPED, metalearn_population

    settings = chosen_settings(folder, preset).network
    seeds = POPULATION if seed is None else [seed]
    with progress_bars() as progress:
        networks = metalearn_population(settings, seeds, device, progress, rebuild)
    for number, trained in networks.items():
        where = (
            "ships with curriculab" if trained.path.parent == SHIPPED else f"is at {trained.path}"
        )
        print(
            f"Network {number} scores {trained.accuracy:.3f} on validation episodes after"
            f" {trained.steps} steps. It {where}."
        )
    if rebuild:
        return
    needs = f'put preset = "{preset}" under [network] in study.toml, then run ' if preset else ""
    command = "run network" if seed is None else f"run network --seed {seed}"
    print(f"Next: {needs}`{suggest(command, folder or Path())}`.")


def replicate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the tables and report.")],
    model: Annotated[
        str, typer.Option(help="network, or another built-in model for the few-shot stage alone.")
    ] = "network",
    seeds: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help="Such as 1,2,3 or 1-20. Each seed has its own network and episodes.",
            show_default="1-10 for networks, otherwise 1",
        ),
    ] = None,
    episodes: Annotated[
        int, typer.Option(min=1, max=1000, help="For each seed and condition.")
    ] = 10,
    validation: Annotated[
        bool,
        typer.Option("--validation", help="Use validation episodes, to try settings or prompts."),
    ] = False,
    controls: Annotated[
        bool,
        typer.Option(
            "--controls",
            help="Repeat both stages with networks that know all nine numbers, on the unrotated,"
            " shifted, rotated and scrambled tasks.",
        ),
    ] = False,
    finetune: Annotated[
        bool, typer.Option("--finetune", help="Add the fine-tuning stage, for --model hf:NAME.")
    ] = False,
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    cluster: ClusterOption = Cluster.LOCAL,
    workers: WorkersOption = None,
    prompt_format: FormatOption = None,
    dry_run: DryRunOption = False,
    folder: OptionalStudyOption = None,
) -> None:
    """Run the protocol of Russin, Pavlick and Frank, and set the results beside theirs.

    If interrupted, run it again to carry on.
    """
    from model_runner.learner import Options
    from model_runner.replication.protocol import Replication
    from study.folder import SETTINGS_FILE
    from study.task.mappings import Split

    chosen = _seeds(seeds or ("1-10" if model.startswith("network") else "1"))
    pool, device = chosen_pool(cluster, workers, device, out)
    home = folder or (Path() if Path(SETTINGS_FILE).exists() else out)
    options = Options(
        chosen_settings(folder, preset), chosen[0], device, prompt_format, home.resolve()
    )
    split = Split.VALIDATION if validation else Split.HELD_OUT
    replication = Replication(model, options, chosen, episodes, split, controls, finetune)
    if dry_run:
        print(replication.dry_run())
        return
    with progress_bars() as progress:
        tables = replication.run(out, pool, progress)

    from analysis.replication import write_report

    page, findings = write_report(out)
    print(*findings, sep="\n")
    mention_invalid(sum(row["answer_1"] is None for row in tables.get("answers", [])))
    print(f"Wrote {out / 'results.csv'}. Next: open {page.resolve()}")


def _seeds(text: str) -> list[int]:
    seeds: set[int] = set()
    for item in re.split(r"[,;\s]+", re.sub(r"\s*[-–]\s*", "-", text).strip(", ")):
        found = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not span:
            raise UserError(f"--seeds has {item!r}. Write whole numbers, such as 1,2,3 or 1-20.")
        if len(seeds) + len(span) > MAX_SEEDS:
            raise UserError(f"--seeds has more than the limit of {MAX_SEEDS} seeds.")
        seeds.update(span)
    return sorted(seeds)


COMMANDS = (train, replicate)
