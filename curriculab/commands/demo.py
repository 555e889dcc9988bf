"""`demo`: the whole job, on simulated participants."""

import multiprocessing
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.terminal import progress_bars, suggest
from study.errors import UserError

if TYPE_CHECKING:
    from study.folder import Study
    from study.progress import Progress

TITLE = "Treasure hunt (demo)"
PARTICIPANTS = 48
NETWORKS = ("network", "network-frozen")
LANGUAGE_MODEL = "hf:HuggingFaceTB/SmolLM2-135M"


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put it all.")] = Path("demo"),
) -> None:
    """Make a study, rehearse it, yoke the network and a language model, and write the report.

    It takes a few minutes the first time. If interrupted, run it again to carry on.
    """
    from analysis.export import export_trials
    from analysis.report import write_report

    study, left_out = _demo_study(out), None
    with progress_bars() as progress:
        with _training_meanwhile(study):
            _rehearse(study, progress)
            try:
                _yoke(study, LANGUAGE_MODEL, progress)
            except UserError as error:
                left_out = error
        for name in NETWORKS:
            _yoke(study, name, progress)
        export_trials(study, out / "trials.csv", simulated=True)
        page = write_report(study, out / "report", simulated=True, progress=progress)

    if left_out:
        print(f"The language model was left out. {left_out}")
    print(f"The participants were simulated. Their trials and the models' are in {out}/trials.csv.")
    print(f"Report: {page.resolve()}")
    print(f"Take the task yourself: {suggest('serve', out)}")


def _demo_study(folder: Path) -> "Study":
    from study.folder import SETTINGS_FILE, create_study, open_study
    from study.settings import Settings
    from study.settings.design import PRESETS

    os.environ.pop("DATABASE_URL", None)  # a demo must never reach a real study's database
    if not (folder / SETTINGS_FILE).exists():
        create_study(folder, Settings(title=TITLE, design=PRESETS["short"]))
    study = open_study(folder)
    if study.settings.title != TITLE:
        raise UserError(f"{folder} holds a study that is not a demo. Choose another --out.")
    return study


@contextmanager
def _training_meanwhile(study: "Study") -> Iterator[None]:
    """Training takes one core. Whatever is left when the block ends resumes with a progress bar."""
    from model_runner.network.cache import metalearned

    spawn = multiprocessing.get_context("spawn")
    training = spawn.Process(target=metalearned, args=(study.settings.network,))
    training.start()
    try:
        yield
    finally:
        training.terminate()
        training.join()


def _rehearse(study: "Study", progress: "Progress") -> None:
    from model_runner.runs import finishers
    from server.rehearsal.cleanup import require_same_design
    from server.rehearsal.crowd import Crowd, own_server, rehearse
    from study.storage.tables import Source

    if (needed := PARTICIPANTS - len(finishers(study.engine, Source.SIMULATED))) > 0:
        require_same_design(study)
        with own_server(study) as url:
            rehearse(study, url, Crowd(needed), progress)


def _yoke(study: "Study", name: str, progress: "Progress") -> None:
    """In two processes at most, as each holds a copy of the model."""
    from model_runner.devices import pick_device, worker_count
    from model_runner.jobs import Local
    from model_runner.learner import Options
    from model_runner.registry import make_learner
    from model_runner.yoking import yoke
    from study.storage.tables import Source

    learner = make_learner(name, Options(study.settings, folder=study.folder))
    pool = Local(min(2, worker_count(pick_device("auto"))))
    yoke(study, learner, Source.SIMULATED, progress, pool)


COMMANDS = (demo,)
