"""Models on the participants' trials: `run`, `fit` and `delete_run`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from curriculab.api import options as shared
from curriculab.api.base import StudyFolder, Summary
from curriculab.api.options import Option, checked
from curriculab.progress import progress_bars
from study.errors import UserError

if TYPE_CHECKING:
    from model_runner.jobs import Pool
    from model_runner.learner import Learner, Options
    from model_runner.yoking import YokingResult


class Models(StudyFolder):
    @checked
    def run(
        self,
        *models: shared.Model,
        limit: shared.Limit = None,
        seed: shared.Seed = None,
        device: shared.Device = "auto",
        cluster: shared.Cluster = "local",
        workers: shared.Workers = None,
        format: shared.Format = None,
        dry_run: shared.DryRun = False,
        simulated: shared.Simulated = False,
    ) -> Summary:
        """Give models each finisher's own trials. Running again does only what is new."""
        from model_runner import yoking
        from model_runner.learner import Options
        from study.storage.tables import Source

        study, source = self.open(), Source.SIMULATED if simulated else None
        pool, device = chosen_pool(cluster, workers, device, self.folder)
        learners = chosen_learners(
            models, Options(study.settings, seed, device, format, self.folder)
        )
        if dry_run:
            return Summary([yoking.dry_run(study, each, source, limit) for each in learners])
        with progress_bars() as bars:
            done = {m.label: yoking.yoke(study, m, source, bars, pool, limit) for m in learners}
        return _summary(done, "yoked")

    @checked
    def fit(
        self,
        *models: shared.Model,
        limit: shared.Limit = None,
        seed: shared.Seed = None,
        device: shared.Device = "auto",
        cluster: shared.Cluster = "local",
        workers: shared.Workers = None,
        dry_run: Annotated[bool, Option("Say how many passes it needs, and how long.")] = False,
        simulated: shared.Simulated = False,
    ) -> Summary:
        """Fit models to each finished participant's clicks. Running again does only what is new."""
        from model_runner import fitting
        from model_runner.learner import Options
        from study.storage.tables import Source

        study, source = self.open(), Source.SIMULATED if simulated else None
        pool, device = chosen_pool(cluster, workers, device, self.folder)
        options = Options(study.settings, seed, device, folder=self.folder)
        fitting.require_parameters(models, options)
        learners = chosen_learners(models, options)
        if dry_run:
            return Summary([fitting.dry_run(study, each, source, limit) for each in learners])
        with progress_bars() as bars:
            done = {
                f"{learner.label}-fitted": fitting.fit(study, learner, source, bars, pool, limit)
                for learner in learners
            }
        return _summary(done, "fitted")

    @checked
    def delete_run(self, label: Annotated[str, Option("Its name in the report.")]) -> Summary:
        """Erase one model's run. The report's record still says that it existed."""
        from study.storage.deleted_runs import delete_run

        return Summary([f"Deleted {delete_run(self.open().engine, label)}."])


def chosen_learners(models: Sequence[str | type], options: "Options") -> Iterator["Learner"]:
    """Each learner in turn. A misspelt last name does not wait for the first model's run."""
    from model_runner.registry import load_learner, resolve

    labels = [resolve(model, options)[2].label for model in dict.fromkeys(models)]
    if not labels or len(set(labels)) < len(labels):
        raise UserError("Give one model or more, no two of which have the same name.")
    return (load_learner(model, options) for model in dict.fromkeys(models))


def chosen_pool(
    cluster: str, workers: int | None, device: str, folder: Path
) -> tuple["Pool | None", str]:
    """Where jobs run, and their device. A login node has no GPU, so each job finds its own."""
    from model_runner.jobs import Local, Slurm

    if cluster == "local":
        return Local(workers) if workers else None, device
    gpu = device.lower().startswith("cuda")
    return Slurm(folder.resolve() / "cache" / "slurm", gpu), "auto" if gpu else device


def _summary(results: dict[str, "YokingResult"], verb: str) -> Summary:
    said = []
    for name, done in results.items():
        who = f"{done.added} {done.source} participant{'' if done.added == 1 else 's'}"
        before = f" ({done.done_before} done before)" if done.done_before else ""
        said.append(f"{done.label}: {verb} to {who}{before}.")
        if done.invalid:
            said.append(f"{done.invalid} of the answers were not two numbers, and count as wrong.")
        if done.label != name:
            said.append(
                f"It is labelled {done.label} because {name} has a run with other settings or"
                " code. `delete-run` erases one that is not wanted."
            )
    return Summary(said, [done.label for done in results.values()])
