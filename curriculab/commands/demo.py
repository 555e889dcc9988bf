"""`demo`: the whole job, on simulated participants."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.api import Study, new_study, open_study
from curriculab.progress import progress_bars
from curriculab.terminal import suggest
from study.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

TITLE = "Treasure hunt (demo)"
PARTICIPANTS = 80
NETWORK_DRAWS = 2
"""The networks that each probability is a mean over. The usual ten take five times as long."""
RIVAL = "rule"
LANGUAGE_MODEL = "hf:HuggingFaceTB/SmolLM2-135M"
LANGUAGE_MODEL_PARTICIPANTS = 2


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put it all.")] = Path("demo"),
) -> None:
    """Preregister a study, fill it with simulated participants, run models, and write the report.

    It takes a few minutes the first time. If interrupted, run it again to carry on.
    """
    from server.rehearsal.cleanup import require_same_design
    from server.rehearsal.seeded import add_seeded_participants

    study = _demo_study(out)
    require_same_design(study.open())
    study.preregister()
    with progress_bars() as progress:
        add_seeded_participants(study.open(), PARTICIPANTS, progress)
    study.run("network", simulated=True)
    study.run("decay", simulated=True)
    study.fit(RIVAL, simulated=True)
    left_out = ""
    try:
        study.run(LANGUAGE_MODEL, limit=LANGUAGE_MODEL_PARTICIPANTS, simulated=True)
    except UserError as error:  # as when there is no way to download it
        left_out = str(error)
    study.export(out / "trials.csv", simulated=True)
    report = study.report(simulated=True)

    if left_out:
        print(f"The language model was left out. {left_out}")
    print(_story(report.tables["hypotheses"]))
    print(f"The participants were simulated. Their trials and the models' are in {out}/trials.csv.")
    print(f"Report: {report.page}")
    print(f"Take the task yourself: {suggest('serve', out)}")


def _story(hypotheses: "pd.DataFrame") -> str:
    """What the theory and its null predict of these trials, in the report's own numbers."""
    from analysis.page import points

    lines = ["Blocked minus interleaved, in points of accuracy:"]
    for number, question in (1, "with a rule, on novel cues"), (2, "with no rule, on extra cues"):
        effects = hypotheses[hypotheses["hypothesis"] == number].set_index("learner")["estimate"]
        each = (f"{name} {points(effects[name], '+', 0)}" for name in ("network", "decay"))
        lines.append(f"  {question}: {', '.join(each)}")
    return "\n".join(lines)


def _demo_study(folder: Path) -> Study:
    from study.settings.design import PRESETS

    os.environ.pop("DATABASE_URL", None)  # a demo must never reach a real study's database
    if not (folder / "study.toml").exists():
        places = {"per_condition": PARTICIPANTS // len(PRESETS["forgetting"].conditions)}
        network = {"yoked": {"draws": NETWORK_DRAWS}}
        new_study(folder, "forgetting", title=TITLE, recruitment=places, network=network)
    study = open_study(folder)
    if study.settings.title != TITLE:
        raise UserError(f"{folder} holds a study that is not a demo. Choose another --out.")
    return study


COMMANDS = (demo,)
