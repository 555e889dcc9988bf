"""`fit` and `recover`."""

from pathlib import Path
from typing import Annotated

import typer

from curriculab.model_options import (
    Cluster,
    ClusterOption,
    DeviceOption,
    LimitOption,
    ModelsArgument,
    OneSeedOption,
    WorkersOption,
    chosen_learners,
    chosen_pool,
    print_stored,
)
from curriculab.terminal import (
    OptionalStudyOption,
    SimulatedOption,
    StudyOption,
    load,
    progress_bars,
    suggest,
)


def fit(
    models: ModelsArgument,
    limit: LimitOption = None,
    seed: OneSeedOption = None,
    device: DeviceOption = "auto",
    cluster: ClusterOption = Cluster.LOCAL,
    workers: WorkersOption = None,
    simulated: SimulatedOption = False,
    folder: StudyOption = Path(),
) -> None:
    """Fit models to each finished participant's clicks. Running again does only what is new."""
    from model_runner import fitting
    from model_runner.learner import Options
    from study.storage.tables import Source

    study = load(folder)
    pool, device = chosen_pool(cluster, workers, device, study.folder)
    options = Options(study.settings, seed, device, folder=study.folder)
    fitting.require_parameters(models, options)
    source = Source.SIMULATED if simulated else None
    for learner in chosen_learners(models, options):
        with progress_bars() as progress:
            done = fitting.fit(study, learner, source, progress, pool, limit)
        print_stored(done, f"{learner.label}-fitted", "fitted")
    print(f"Next: `{suggest('report --simulated' if simulated else 'report', folder)}`.")


def recover(
    models: ModelsArgument,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the page and tables.")],
    participants: Annotated[
        int,
        typer.Option(
            min=4, max=10_000, help="Simulated participants for each model, over all conditions."
        ),
    ] = 80,
    seed: OneSeedOption = None,
    device: DeviceOption = "auto",
    cluster: ClusterOption = Cluster.LOCAL,
    workers: WorkersOption = None,
    folder: OptionalStudyOption = None,
) -> None:
    """Simulate models on this design and fit them all, to see what the design can identify."""
    from analysis.recovery import write_recovery
    from model_runner.fitting import require_parameters
    from model_runner.fitting.recovery import simulate_and_fit
    from model_runner.learner import Options
    from study.folder import settings_or_defaults

    settings = settings_or_defaults(folder)
    pool, device = chosen_pool(cluster, workers, device, out)
    options = Options(settings, seed, device, folder=(folder or Path()).resolve())
    require_parameters(models, options)
    learners = list(chosen_learners(models, options))
    with progress_bars() as progress:
        parameters, fits = simulate_and_fit(
            learners, settings.design, participants, out / "cache", progress, pool
        )
    descriptions = {learner.label: learner.description for learner in learners}
    for sentence in write_recovery(parameters, fits, settings.design, descriptions, out):
        print(sentence)
    print(f"Open {out / 'index.html'}")


COMMANDS = (fit, recover)
