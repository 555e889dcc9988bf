"""The report: one self-contained page, with its figures and tables as files beside it."""

from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from time import time

import pandas as pd
from matplotlib.figure import Figure

from analysis.accuracy import is_own
from analysis.export.tables import write_csv
from analysis.figures.curves import learning_curves, retention
from analysis.figures.dots import accuracy_dots, parameter_dots
from analysis.figures.effects import effects_side_by_side
from analysis.figures.maps import click_maps, error_maps
from analysis.figures.style import colours, save
from analysis.figures.task import task_diagram
from analysis.page import write_page
from analysis.ranking import informative_parameters
from analysis.report.cautions import cautions, departed_plans
from analysis.report.first_screen import FirstScreen
from analysis.report.methods import methods
from analysis.report.results import StudyResults, compute
from analysis.report.wording import comparison_words
from analysis.strategies import click_errors, novel_clicks
from analysis.verdicts import FEWEST
from study.folder import Study
from study.progress import Progress, silent


def write_report(
    study: Study, out: Path, *, simulated: bool = False, progress: Progress = silent
) -> Path:
    """Write the report into the folder `out`, and return the path of its page."""
    (out / "figures").mkdir(parents=True, exist_ok=True)
    results = compute(study, simulated, progress)
    palette = colours([results.source.value, *(run.learner for run in results.provenance.runs)])
    screen = FirstScreen(results.tables, results.settings, results.conditions)
    images = _draw(results, screen, palette, out / "figures", progress)
    for name, table in results.tables.items():
        write_csv(table, out / ("effects.csv" if name == "effects" else f"tables/{name}.csv"))
    write_page(
        "report/report.html",
        out / "index.html",
        results=results,
        tables={name: table.to_dict("records") for name, table in results.tables.items()},
        screen=screen,
        comparison_words=comparison_words,
        cautions=cautions(results),
        departed=departed_plans(results.plans),
        methods=methods(results) if len(results.sample) else {},
        palette=palette,
        FEWEST=FEWEST,
        images=images,
        now=time(),
    )
    return out / "index.html"


def _draw(
    results: StudyResults,
    screen: FirstScreen,
    palette: dict[str, str],
    folder: Path,
    progress: Progress,
) -> dict[str, str]:
    """Save each figure that has data, and remove an earlier report's copy of one that has none."""
    figures, images = _figures(results, screen, palette), {}
    for done, (name, (table, draw)) in enumerate(figures.items(), 1):
        if len(table):
            images[name] = save(draw(table), folder, name)
        else:
            for suffix in "svg", "png", "pdf":
                (folder / f"{name}.{suffix}").unlink(missing_ok=True)
        progress("Drawing figures", done, len(figures))
    return images


def _figures(
    results: StudyResults, screen: FirstScreen, palette: dict[str, str]
) -> dict[str, tuple[pd.DataFrame, Callable[[pd.DataFrame], Figure]]]:
    """Each figure's name, its rows, and what draws them."""
    tables, trials = results.tables, results.trials
    shown = {line.comparison.cues for line in screen.lines} | {"novel"}
    estimates = [
        row | ({"hypothesis": line.hypothesis} if line.hypothesis else {})
        for line in screen.lines
        for row in line.rows.values()
    ]
    smallest = results.settings.analysis.smallest_effect
    curves = partial(learning_curves, colours=palette, chance=results.chance)

    def rows(table: str, cues: Collection[str], *, fitted: bool = False) -> pd.DataFrame:
        """The participants' rows, with either the fitted models' or the other models'."""
        found = tables[table][tables[table]["cues"].isin(cues)]
        models = ~is_own(found) & (found["learner"].isin(results.fitted) == fitted)
        return found[is_own(found) | models] if models.any() or not fitted else found[:0]

    def by_group(*, fitted: bool) -> pd.DataFrame:
        return rows("retention", ["study"] if results.probed else [], fitted=fitted)

    groups = partial(retention, colours=palette, chance=results.chance)
    return {
        "effects": (pd.DataFrame(estimates), lambda t: effects_side_by_side(t, palette, smallest)),
        "task": (
            results.sample[results.sample["curriculum"].isin(results.design.curricula)],
            lambda _: task_diagram(results.design),
        ),
        "accuracy": (
            rows("participant_accuracy", shown),
            lambda t: accuracy_dots(t, palette, results.chance),
        ),
        "learning-novel": (rows("learning", ["novel"]), curves),
        "learning-study": (rows("learning", ["study"]), curves),
        "retention": (by_group(fitted=False), groups),
        "fitted-novel": (rows("learning", ["novel"], fitted=True), curves),
        "fitted-study": (rows("learning", ["study"], fitted=True), curves),
        "fitted-retention": (by_group(fitted=True), groups),
        "parameters": (
            informative_parameters(tables["parameters"], tables["participant_accuracy"]),
            lambda t: parameter_dots(t, palette),
        ),
        "clicks": (novel_clicks(trials), lambda t: click_maps(t, palette)),
        "errors": (click_errors(trials), lambda t: error_maps(t, palette)),
    }
