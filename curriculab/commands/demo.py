"""`demo`: the whole job, on simulated participants."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.terminal import progress_bars, suggest
from study.errors import UserError

if TYPE_CHECKING:
    from study.folder import Study
    from study.progress import Progress

TITLE = "Treasure hunt (demo)"
PARTICIPANTS = 80
DESIGN = {"rounds": 4, "repeats": 3, "break_every": 2}
"""What the demo changes in the `forgetting` preset, so that there are curves to see."""

RIVAL = "rule"
LANGUAGE_MODEL = "hf:HuggingFaceTB/SmolLM2-135M"
LANGUAGE_MODEL_PARTICIPANTS = 2


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put it all.")] = Path("demo"),
) -> None:
    """Preregister a study, fill it with simulated participants, run models, and write the report.

    It takes a few minutes the first time. If interrupted, run it again to carry on.
    """
    from analysis.export import export_trials
    from analysis.preregistration import preregister
    from analysis.report import write_report
    from server.rehearsal.cleanup import require_same_design
    from server.rehearsal.seeded import add_seeded_participants

    study = _demo_study(out)
    require_same_design(study)
    preregister(study)
    with progress_bars() as progress:
        add_seeded_participants(study, PARTICIPANTS, progress)
        left_out = _run_models(study, progress)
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
    from study.settings.presets import preset_settings

    os.environ.pop("DATABASE_URL", None)  # a demo must never reach a real study's database
    if not (folder / SETTINGS_FILE).exists():
        preset = preset_settings("forgetting")
        changed = {
            "title": TITLE,
            "design": preset.design.model_dump() | DESIGN,
            "analysis": preset.analysis,
            "recruitment": {"per_condition": PARTICIPANTS // len(preset.design.conditions)},
        }
        create_study(folder, Settings.model_validate(changed))
    study = open_study(folder)
    if study.settings.title != TITLE:
        raise UserError(f"{folder} holds a study that is not a demo. Choose another --out.")
    return study


def _run_models(study: "Study", progress: "Progress") -> UserError | None:
    """Returns why the language model could not run, as when there is no way to download it."""
    from model_runner.fitting import fit
    from model_runner.learner import Options
    from model_runner.registry import make_learner
    from model_runner.yoking import yoke
    from study.storage.tables import Source

    options, bots = Options(study.settings, seed=None, folder=study.folder), Source.SIMULATED
    yoke(study, make_learner("network", options), bots, progress)
    fit(study, make_learner(RIVAL, options), bots, progress)
    try:
        language_model = make_learner(LANGUAGE_MODEL, options)
        yoke(study, language_model, bots, progress, limit=LANGUAGE_MODEL_PARTICIPANTS)
    except UserError as error:
        return error
    return None


COMMANDS = (demo,)
