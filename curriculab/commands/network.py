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
    SeedOption,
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
    seed: SeedOption = 1,
    preset: PresetOption = None,
    device: DeviceOption = "auto",
    folder: OptionalStudyOption = None,
) -> None:
    """Metalearn a network and cache it. `run` and `replicate` do this by themselves if need be."""
    from model_runner.network.cache import metalearned

    with progress_bars() as progress:
        trained = metalearned(chosen_settings(folder, preset).network, seed, device, progress)
    print(
        f"Network {seed} scores {trained.accuracy:.3f} on validation episodes after"
        f" {trained.steps} steps. It is cached at {trained.path}."
    )
    needs = f'put preset = "{preset}" under [network] in study.toml, then run ' if preset else ""
    print(f"Next: {needs}`{suggest(f'run network --seed {seed}', folder or Path())}`.")


def replicate(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the tables and report.")],
    model: Annotated[
        str, typer.Option(help="network, or any model of `run` for the few-shot stage alone.")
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
    replication = Replication(model, options, chosen, episodes, split)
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
