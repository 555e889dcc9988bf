"""What models expect of a design, and the sample that would show it: one page and its tables."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from analysis.accuracy import MEASURE, learning_curve
from analysis.comparisons import Comparison, all_comparisons
from analysis.contrasts import TableRow, effects, interactions
from analysis.figures.curves import learning_curves, retention
from analysis.figures.effects import effects_side_by_side
from analysis.figures.style import colours
from analysis.geometry import chance
from analysis.hypotheses import hypotheses
from analysis.output import Results, require_own_folder, write_results
from analysis.page import percent, points
from analysis.prediction.cost import SampleCost
from analysis.prediction.power import SIZES, SMALLEST, STUDIES, Spread, power_table
from analysis.prediction.stored import store_predictions
from analysis.prediction.tables import COMPARISON, disagreements, effects_by_network
from analysis.report.wording import comparison_words, hypothesis_sentence
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.settings import Settings
from study.task.measures import GROUPS, Measure

MOST_DISAGREEMENTS = 5


@dataclass(frozen=True)
class Forecast:
    """All that the page says of one hypothesis, or of one contrast if there are no hypotheses."""

    heading: str
    smallest: TableRow
    """Its row of `power_table` for the smallest effect that matters."""
    models: list[TableRow]
    """Each model's row of `power_table`, with its interval and its networks' estimates."""

    def summary(self) -> str:
        row, needed = self.smallest, self.smallest["needed"]
        effects = ", ".join(f"{m['learner']} {points(m['estimate'], '+', 0)}" for m in self.models)
        count = f"over {SIZES[-1]:,}" if math.isnan(needed) else f"{needed:,.0f}"
        return (
            f"{self.heading}\n  Predicted, in points: {effects}.\n  If the effect is"
            f" {points(row['effect'], '+', 0)} points, the power is {percent(row['power'])}, and"
            f" 80% takes {count} people a condition."
        )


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
) -> Results:
    """Write the page and tables for the models' simulated `trials`, and store their effects."""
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
    forecasts = _forecasts(tables["power"], found, tables["tables/networks"], settings)
    widest = tables["tables/disagreements"].head(MOST_DISAGREEMENTS).to_dict("records")
    closing = f"The spread between people is {spread.origin}. {cost.summary()}"
    results = write_results(
        "predict",
        out,
        tables,
        _draw(trials, tables, settings, palette),
        [*(forecast.summary() for forecast in forecasts), *settings.untestable, closing],
        "prediction/page.html",
        settings=settings,
        forecasts=forecasts,
        has_networks=not tables["tables/networks"].empty,
        disagreements=[
            row | {"words": comparison_words(_comparison(row, settings))} for row in widest
        ],
        descriptions=descriptions,
        palette=palette,
        spread=spread,
        cost=cost,
        each=int(tables["effects"]["n_first"].min()),
        STUDIES=STUDIES,
        MOST=SIZES[-1],
    )
    store_predictions(study, found, descriptions)
    return results


def _comparison(row: TableRow, settings: Settings) -> Comparison:
    """The comparison that a table's row is about."""
    every = all_comparisons(
        settings.design.conditions, [Measure(*(row[key] for key in MEASURE))], settings
    )
    return next(each for each in every if each.columns.items() <= row.items())


def _forecasts(
    power: pd.DataFrame, found: pd.DataFrame, networks: pd.DataFrame, settings: Settings
) -> list[Forecast]:
    keys = ["learner", *COMPARISON]
    models = power.rename(columns={"effect_from": "learner"})
    models = models.merge(found[[*keys, "estimate", "ci_low", "ci_high"]])
    by_network = networks.groupby(keys)["estimate"].agg(sorted).to_dict()
    forecasts: list[Forecast] = []
    for row in power[power["effect_from"] == SMALLEST].to_dict("records"):
        same = [*COMPARISON, "expect"] if settings.hypotheses else COMPARISON
        own = [
            model | {"networks": by_network.get(tuple(model[key] for key in keys), [])}
            for model in models.to_dict("records")
            if all(model[key] == row[key] for key in same)
        ]
        heading = comparison_words(_comparison(row, settings))
        if settings.hypotheses:
            number = settings.analysis.hypotheses.index(settings.hypotheses[len(forecasts)]) + 1
            heading = f"H{number}. {hypothesis_sentence(_comparison(row, settings), row['expect'])}"
        forecasts.append(Forecast(heading, row, own))
    return forecasts


def _draw(
    trials: pd.DataFrame,
    tables: Mapping[str, pd.DataFrame],
    settings: Settings,
    palette: dict[str, str],
) -> dict[str, Figure]:
    shown = hypotheses(trials, settings) if settings.hypotheses else tables["effects"]
    figures = {"effects": effects_side_by_side(shown, palette, settings.analysis.smallest_effect)}
    guess = chance(trials)
    for cues, curves in tables["tables/learning"].groupby("cues"):
        figures[f"learning-{cues}"] = learning_curves(curves, palette, guess)
    if probed := {measure.kind for measure in settings.design.measures if measure.cues in GROUPS}:
        by_group = learning_curve(trials, ["group"])
        figures["retention"] = retention(by_group[by_group["cues"].isin(probed)], palette, guess)
    return figures
