"""The report: one self-contained page, with its figures and tables as files beside it."""

from collections.abc import Callable
from pathlib import Path
from time import time

import pandas as pd
from matplotlib.figure import Figure

from analysis.contrasts import contrast_label
from analysis.export.tables import write_csv
from analysis.figures.curves import learning_curves, retention
from analysis.figures.effects import effects_side_by_side
from analysis.figures.maps import click_maps, error_maps
from analysis.figures.style import colours, save
from analysis.page import write_page
from analysis.report.cautions import cautions
from analysis.report.findings import findings
from analysis.report.methods import methods
from analysis.report.results import StudyResults, compute
from analysis.strategies import click_errors
from analysis.verdicts import FEWEST, SMALL
from study.folder import Study
from study.progress import Progress, silent


def write_report(
    study: Study, out: Path, *, simulated: bool = False, progress: Progress = silent
) -> Path:
    """Write the report into the folder `out`, and return the path of its page."""
    (out / "figures").mkdir(parents=True, exist_ok=True)
    results = compute(study, simulated, progress)
    palette = colours([results.source.value, *(run.learner for run in results.provenance.runs)])
    images = _draw(results, palette, out / "figures", progress)
    for name, table in results.tables.items():
        write_csv(table, out / ("effects.csv" if name == "effects" else f"tables/{name}.csv"))
    write_page(
        "report/report.html",
        out / "index.html",
        results=results,
        tables={name: table.to_dict("records") for name, table in results.tables.items()},
        findings=findings(results),
        cautions=cautions(results),
        methods=methods(results) if len(results.sample) else {},
        palette=palette,
        FEWEST=FEWEST,
        SMALL=SMALL,
        contrast_label=contrast_label,
        images=images,
        now=time(),
    )
    return out / "index.html"


def _draw(
    results: StudyResults, palette: dict[str, str], folder: Path, progress: Progress
) -> dict[str, str]:
    """Save each figure that has data, and remove an earlier report's copy of one that has none."""

    def of(table: str, cues: str) -> pd.DataFrame:
        return results.tables[table][results.tables[table]["cues"] == cues]

    chance, clicks = results.chance, click_errors(results.trials)
    plans: dict[str, tuple[pd.DataFrame, Callable[[pd.DataFrame], Figure]]] = {
        "effects": (results.tables["effects"], lambda t: effects_side_by_side(t, palette)),
        "learning-novel": (of("learning", "novel"), lambda t: learning_curves(t, palette, chance)),
        "learning-study": (of("learning", "study"), lambda t: learning_curves(t, palette, chance)),
        "retention": (of("retention", "study"), lambda t: retention(t, palette, chance)),
        "clicks": (clicks, lambda t: click_maps(t, palette)),
        "errors": (clicks, lambda t: error_maps(t, palette)),
    }
    images = {}
    for done, (name, (table, draw)) in enumerate(plans.items(), 1):
        if len(table):
            images[name] = save(draw(table), folder, name)
        else:
            for suffix in "svg", "png":
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)
        progress("Drawing figures", done, len(plans))
    return images
