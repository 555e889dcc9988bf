"""The report: one self-contained page, with its figures and tables as files beside it."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import time

import pandas as pd
from matplotlib.figure import Figure

from analysis.accuracy import CUES, is_own, rows_of
from analysis.contrasts import TableRow
from analysis.figures.curves import learning_curves, retention
from analysis.figures.dots import accuracy_dots, parameter_dots
from analysis.figures.effects import effects_side_by_side
from analysis.figures.maps import click_maps, error_maps
from analysis.figures.style import colours
from analysis.figures.task import task_diagram
from analysis.hypotheses import about_participants
from analysis.output import Results, require_own_folder, write_results
from analysis.parameters import Status, with_conditions
from analysis.report.beyond_models import beyond_models
from analysis.report.cautions import cautions, departed_plans, loss
from analysis.report.first_screen import FirstScreen
from analysis.report.methods import methods
from analysis.report.paper import write_paper_tables
from analysis.report.parameter_lines import exploratory_parameter_lines, undetermined
from analysis.report.phrases import comparison_words
from analysis.report.results import StudyResults, compute, table_name
from analysis.strategies import click_errors, novel_clicks
from analysis.verdicts import FEWEST
from study.folder import Study
from study.progress import Progress, silent
from study.task.grid import Rotation
from study.task.measures import Measure
from study.task.schedule import Phase


def write_report(
    study: Study,
    out: Path,
    *,
    simulated: bool = False,
    models: Collection[str] | None = None,
    progress: Progress = silent,
) -> Results:
    """Write the report into the folder `out`, on every model's run or only on `models`."""
    require_own_folder(out, "report")
    results = compute(study, simulated, progress, models)
    palette = colours([results.source.value, *(run.learner for run in results.provenance.runs)])
    screen = FirstScreen(results.tables, results.settings, results.conditions)
    rehearsal = ["Rehearsal: these participants were simulated."] * (results.source == "simulated")
    beyond = beyond_models(results.tables["model_reach"])
    written = write_results(
        "report",
        out,
        {table_name(name): table for name, table in results.tables.items()},
        _draw(results, screen, palette),
        [*rehearsal, screen.headline, *cautions(results), *beyond],
        "report/report.html",
        progress,
        results=results,
        tables=_Rows(results.tables),
        screen=screen,
        comparison_words=comparison_words,
        cautions=cautions(results),
        beyond=beyond,
        loss=loss(results),
        decided=about_participants(results.tables["hypotheses"]).to_dict("records"),
        parameter_lines=exploratory_parameter_lines(results.tables),
        undetermined=undetermined(results.tables["parameters"]),
        departed=departed_plans(results.plans),
        methods=methods(results) if len(results.sample) else {},
        palette=palette,
        FEWEST=FEWEST,
        now=time(),
    )
    write_paper_tables(results, screen, out / "paper")
    return written


@dataclass(frozen=True)
class _Rows:
    """Each table as a list of rows, once a template asks for it. None asks for the longest."""

    _tables: dict[str, pd.DataFrame]

    def __getitem__(self, name: str) -> list[TableRow]:
        return self._tables[name].to_dict("records")


def _draw(
    results: StudyResults, screen: FirstScreen, palette: dict[str, str]
) -> dict[str, Figure | None]:
    """Each figure, or None if it has no rows."""
    tables, trials = results.tables, results.trials
    shown = {line.comparison.measure for line in screen.lines}
    shown |= set() if any(measure.cues == "novel" for measure in shown) else {Measure("novel")}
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
        return rows("retention", results.probed, fitted=fitted)

    fitted = with_conditions(tables["parameters"], tables["participant_accuracy"])
    groups = partial(retention, colours=palette, chance=results.chance)
    figures: dict[str, tuple[pd.DataFrame, Callable[[pd.DataFrame], Figure]]] = {
        "effects": (pd.DataFrame(estimates), lambda t: effects_side_by_side(t, palette, smallest)),
        "task": (
            results.sample[results.sample["curriculum"].isin(results.design.curricula)],
            lambda _: task_diagram(results.design, _imported_examples(results)),
        ),
        "accuracy": (
            rows_of(rows("participant_accuracy", [measure.cues for measure in shown]), shown),
            lambda t: accuracy_dots(t, palette, results.chance),
        ),
        **{f"learning-{kind}": (rows("learning", [kind]), curves) for kind in CUES},
        "retention": (by_group(fitted=False), groups),
        **{f"fitted-{kind}": (rows("learning", [kind], fitted=True), curves) for kind in CUES},
        "fitted-retention": (by_group(fitted=True), groups),
        "parameters": (
            fitted[fitted["status"] != Status.FLAT],
            lambda t: parameter_dots(t, palette),
        ),
        "clicks": (novel_clicks(trials), lambda t: click_maps(t, palette)),
        "errors": (click_errors(trials), lambda t: error_maps(t, palette)),
    }
    return {name: draw(table) if len(table) else None for name, (table, draw) in figures.items()}


def _imported_examples(results: StudyResults) -> dict[str, pd.DataFrame]:
    """One participant's study trials, for each curriculum that only imported people had."""
    examples = {}
    for curriculum, people in results.sample.groupby("curriculum"):
        if people["design"].isna().all():
            with_a_rule = people["rotation"] != Rotation.SCRAMBLED
            example = people["participant"].iloc[with_a_rule.argmax()]
            theirs = results.trials["participant"] == example
            studied = theirs & is_own(results.trials) & (results.trials["phase"] == Phase.STUDY)
            examples[str(curriculum)] = results.trials[studied].sort_values("trial")
    return examples
