"""What the prediction's page, the terminal and the preregistration say of each hypothesis."""

import math
from dataclasses import dataclass

import pandas as pd

from analysis.comparisons import Comparison
from analysis.contrasts import TableRow
from analysis.page import percent, points
from analysis.prediction.power import SMALLEST, searched_sizes
from analysis.prediction.tables import COMPARISON
from analysis.report.phrases import comparison_words, hypothesis_sentence
from study.settings import Settings

_SOURCES = {
    "pilot": "from the pilot",
    "assumption": "an assumption",
    "pilot and assumption": "partly from the pilot and partly assumed",
}


@dataclass(frozen=True)
class Forecast:
    """All that the page says of one hypothesis, or of one contrast if there are no hypotheses."""

    heading: str
    comparison: Comparison
    smallest: TableRow
    """Its row of `power_table` for the smallest effect that matters."""
    models: list[TableRow]
    """Each model's row of `power_table`, with its interval, networks' estimates and remark."""
    most: int
    """The largest sample that was tried."""

    @property
    def subtraction(self) -> str:
        """What a signed number stands for, as a heading may name the curricula the other way."""
        effect = " − ".join(self.comparison.pair)
        if not self.comparison.is_interaction:
            return effect
        return f"{effect} when {' minus that when '.join(self.comparison.rotations)}"

    @property
    def basis(self) -> str:
        row = self.smallest
        rests = f"Power rests on {_spread(row)}." if not row["limit"] else power_words(row)
        return f"Points are {self.subtraction}. {rests}"

    def summary(self) -> str:
        effects = ", ".join(
            f"{model['learner']} {points(model['estimate'], '+', 0)}"
            + (f" ({model['remark']})" if model["remark"] else "")
            for model in self.models
        )
        needed, power = self.smallest["needed"], power_words(self.smallest)
        if not self.smallest["limit"]:
            count = f"over {self.most:,}" if math.isnan(needed) else f"{needed:,.0f}"
            power += f" 80% takes {count} people a condition."
            own = (f"{model['learner']} {percent(model['power'])}" for model in self.models)
            power += f"\n  Power for each model's own effect: {', '.join(own)}."
        return (
            f"{self.heading}\n  Predicted, in points of {self.subtraction}: {effects}.\n  {power}"
        )


def power_words(row: TableRow) -> str:
    """A row of `power_table` for the smallest effect that matters, as a sentence."""
    if row["limit"]:
        return f"No sample is expected to decide this: {row['limit']}."
    size = f"{100 * abs(row['effect']):.3g} points"
    true = "there is no effect" if row["expect"] == "none" else f"the effect is {size}"
    return f"If {true}, the power is {percent(row['power'])}, with {_spread(row)}."


def _spread(row: TableRow) -> str:
    sd = points(row["sd"], digits=0)
    return f"a standard deviation of {sd} points between people ({_SOURCES[row['sd_from']]})"


def forecasts(
    power: pd.DataFrame,
    effects: pd.DataFrame,
    networks: pd.DataFrame,
    settings: Settings,
    numbers: list[int],
) -> list[Forecast]:
    """`numbers` holds the lasting number of each of the study file's hypotheses."""
    keys = ["learner", *COMPARISON]
    models = power.rename(columns={"effect_from": "learner"})
    models = models.merge(effects[[*keys, "estimate", "ci_low", "ci_high"]])
    by_network = networks.groupby(keys)["estimate"].agg(sorted).to_dict()
    found = []
    for place, row in enumerate(power[power["effect_from"] == SMALLEST].to_dict("records")):
        same = [*COMPARISON, "expect"] if settings.hypotheses else COMPARISON
        own = [
            model
            | {"networks": by_network.get(tuple(model[key] for key in keys), [])}
            | {"remark": _remark(model, row)}
            for model in models.to_dict("records")
            if all(model[key] == row[key] for key in same)
        ]
        heading = comparison_words(comparison := Comparison.in_row(row))
        if settings.hypotheses:
            number = numbers[settings.analysis.hypotheses.index(settings.hypotheses[place])]
            heading = f"H{number}. {hypothesis_sentence(comparison, row['expect'])}"
        found.append(Forecast(heading, comparison, row, own, searched_sizes(settings)[-1]))
    return found


def _remark(model: TableRow, smallest: TableRow) -> str:
    """Why a model's estimate would not support the hypothesis, where its size does not show it."""
    if model["limit"] and not smallest["limit"]:
        return "at floor"
    opposite = {"positive": model["ci_high"] < 0, "negative": model["ci_low"] > 0}
    return "the opposite" if opposite.get(model["expect"]) else ""
