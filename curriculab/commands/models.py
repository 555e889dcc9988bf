"""`run`: yoke models to the participants."""

from pathlib import Path

from curriculab.model_options import (
    Cluster,
    ClusterOption,
    DeviceOption,
    DryRunOption,
    FormatOption,
    LimitOption,
    ModelsArgument,
    OneSeedOption,
    WorkersOption,
    chosen_learners,
    chosen_pool,
    print_stored,
)
from curriculab.terminal import (
    SimulatedOption,
    StudyOption,
    load,
    progress_bars,
    suggest,
)


def run(
    models: ModelsArgument,
    limit: LimitOption = None,
    seed: OneSeedOption = None,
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
    from study.storage.tables import Source

    study = load(folder)
    pool, device = chosen_pool(cluster, workers, device, study.folder)
    options = Options(study.settings, seed, device, prompt_format, study.folder)
    source = Source.SIMULATED if simulated else None
    for learner in chosen_learners(models, options):
        if dry_run:
            print(yoking.dry_run(study, learner, source, limit))
            continue
        with progress_bars() as progress:
            done = yoking.yoke(study, learner, source, progress, pool, limit)
        print_stored(done, learner.label, "yoked")
    if not dry_run:
        print(f"Next: `{suggest('report --simulated' if simulated else 'report', folder)}`.")


COMMANDS = (run,)
