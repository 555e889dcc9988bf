"""What models expect of a design, and the sample that would show it: one page and its tables."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from analysis.accuracy import learning_curve
from analysis.comparisons import Comparison
from analysis.contrasts import effects, interactions
from analysis.figures.curves import learning_curves, retention
from analysis.figures.effects import effects_side_by_side
from analysis.figures.style import colours
from analysis.geometry import chance
from analysis.hypotheses import hypotheses
from analysis.output import Results, require_own_folder, write_results
from analysis.prediction.cost import SampleCost
from analysis.prediction.forecasts import forecasts
from analysis.prediction.power import power_table, searched_sizes
from analysis.prediction.spread import Spread
from analysis.prediction.stored import store_predictions
from analysis.prediction.sweep import ranges_of, separator_table, values_in_words, whole_sweep
from analysis.prediction.sweep_section import SweepSection, ranges_figure
from analysis.prediction.tables import disagreements, effects_by_network
from analysis.report.phrases import comparison_words
from analysis.simulated_studies import STUDIES
from analysis.verdicts import FEWEST
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.settings import Settings
from study.storage.database import snapshot
from study.storage.plans import hypothesis_numbers
from study.task.measures import GROUPS

MOST_DISAGREEMENTS = 5


def check_predictable(settings: Settings, out: Path) -> None:
    """Refuse before the models run, which takes minutes."""
    if not settings.design.compared:
        raise UserError(
            "This design compares no two curricula, so there is no effect to predict. Add one to"
            " design.curricula, or list a pair in design.contrasts."
        )
    require_own_folder(out, "predict")


def write_prediction(
    study: Study,
    trials: pd.DataFrame,
    descriptions: Mapping[str, str],
    spread: Spread,
    cost: SampleCost,
    out: Path,
    progress: Progress = silent,
    swept: Mapping[str, pd.DataFrame] | None = None,
) -> Results:
    """Write the page and tables for the models' simulated `trials`, and store their effects.

    `swept` holds some of the models' tables from `Sweeper.sweep`.
    """
    settings = study.settings
    tables = {
        "power": power_table(trials, settings, spread, progress),
        "effects": effects(trials, settings),
        "tables/interactions": interactions(trials, settings),
        "tables/networks": effects_by_network(trials, settings),
        "tables/learning": learning_curve(trials),
    }
    both = tables["effects"], tables["tables/interactions"]
    found = pd.concat([table for table in both if len(table)], ignore_index=True)
    tables["tables/disagreements"] = disagreements(found)

    palette = colours(descriptions)
    with snapshot(study.engine) as db:
        numbered = hypothesis_numbers(db, settings)
    numbers, section, sweep_figure = list(numbered), None, None
    if swept:
        tables["sweep"] = whole_sweep(found, swept, settings, progress)
        section = SweepSection(ranges_of(tables["sweep"]), settings, numbered)
        tables["tables/separators"] = separator_table(section.separators)
        sweep_figure = ranges_figure(section, palette)
    expected = forecasts(tables["power"], found, tables["tables/networks"], settings, numbers)
    notes = settings.untestable + [
        f"H{number} is about a fitted parameter, so its power is not simulated here. `recover`"
        " shows how well the design determines that parameter."
        for number, each in zip(numbers, settings.analysis.hypotheses, strict=True)
        if each in settings.parameter_hypotheses
    ]
    widest = tables["tables/disagreements"].head(MOST_DISAGREEMENTS).to_dict("records")
    closing = f"The standard deviation between people is {spread.origin}. {cost.summary()}"
    said = [forecast.summary() for forecast in expected] + (section.summary() if section else [])
    results = write_results(
        "predict",
        out,
        tables,
        {**_draw(trials, tables, settings, numbers, palette), "sweep": sweep_figure},
        [*said, *notes, closing],
        "prediction/page.html",
        settings=settings,
        forecasts=expected,
        notes=notes,
        sweep=section,
        swept_values=section and values_in_words(tables["sweep"]),
        has_networks=not tables["tables/networks"].empty,
        disagreements=[row | {"words": comparison_words(Comparison.in_row(row))} for row in widest],
        descriptions=descriptions,
        palette=palette,
        spread=spread,
        cost=cost,
        each=int(tables["effects"]["n_first"].min()),
        STUDIES=STUDIES,
        FEWEST=FEWEST,
        MOST=searched_sizes(settings)[-1],
    )
    for name in {"sweep", "tables/separators"} - tables.keys():  # an earlier sweep's
        (out / f"{name}.csv").unlink(missing_ok=True)
    store_predictions(study, found, descriptions, spread, section.ranges if section else None)
    return results


def _draw(
    trials: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    settings: Settings,
    numbers: list[int],
    palette: dict[str, str],
) -> dict[str, Figure]:
    shown = hypotheses(trials, settings) if settings.hypotheses else tables["effects"]
    if settings.hypotheses:
        shown["hypothesis"] = [numbers[place - 1] for place in shown["hypothesis"]]
    figures = {"effects": effects_side_by_side(shown, palette, settings.analysis.smallest_effect)}
    guess = chance(trials)
    for cues, curves in tables["tables/learning"].groupby("cues"):
        figures[f"learning-{cues}"] = learning_curves(curves, palette, guess)
    if probed := {measure.kind for measure in settings.design.measures if measure.cues in GROUPS}:
        by_group = learning_curve(trials, ["group"])
        figures["retention"] = retention(by_group[by_group["cues"].isin(probed)], palette, guess)
    return figures
