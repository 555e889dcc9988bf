"""`run`: yoke models to the participants."""

from pathlib import Path
from typing import Annotated

import typer

from curriculab.model_options import (
    Cluster,
    ClusterOption,
    DeviceOption,
    DryRunOption,
    FormatOption,
    SeedOption,
    WorkersOption,
    chosen_pool,
    mention_invalid,
)
from curriculab.terminal import (
    SimulatedOption,
    StudyOption,
    load,
    progress_bars,
    suggest,
)


def run(
    models: Annotated[
        list[str],
        typer.Argument(
            metavar="MODEL",
            help="network, network-frozen, network-scratch, hf:NAME_OR_FOLDER or openai:NAME.",
        ),
    ],
    seed: SeedOption = 1,
    device: DeviceOption = "auto",
    cluster: ClusterOption = Cluster.LOCAL,
    workers: WorkersOption = None,
    prompt_format: FormatOption = None,
    dry_run: DryRunOption = False,
    simulated: SimulatedOption = False,
    folder: StudyOption = Path(),
) -> None:
    """Give models each finished participant's own trials. Running again does only what is new."""
    from model_runner import yoking
    from model_runner.learner import Options
    from model_runner.registry import learner_class, make_learner
    from study.storage.tables import Source

    study = load(folder)
    for name in models:
        learner_class(name)  # a misspelt last name should not wait for the first model's run
    pool, device = chosen_pool(cluster, workers, device, study.folder)
    options = Options(study.settings, seed, device, prompt_format, study.folder)
    source = Source.SIMULATED if simulated else None
    for name in dict.fromkeys(models):
        if dry_run:
            print(yoking.dry_run(study, make_learner(name, options), source))
            continue
        with progress_bars() as progress:
            done = yoking.yoke(study, make_learner(name, options), source, progress, pool)
        who = f"{done.added} {done.source} participant{'' if done.added == 1 else 's'}"
        before = f" ({done.done_before} done before)" if done.done_before else ""
        print(f"{done.label}: yoked to {who}{before}.")
        mention_invalid(done.invalid)
        if done.label != name:
            print(f"It is labelled {done.label} because {name} has a run with other settings.")
    if not dry_run:
        print(f"Next: `{suggest('report --simulated' if simulated else 'report', folder)}`.")


COMMANDS = (run,)
