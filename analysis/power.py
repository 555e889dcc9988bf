"""Power against sample size, by simulating the report's own test."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.accuracy import MEASURE, is_own
from analysis.comparisons import hypothesised
from analysis.export.tables import write_csv
from analysis.figures.power import power_curves
from analysis.figures.style import save
from analysis.geometry import Floats
from analysis.inference import ALPHA, DIFFERENCE, welch
from analysis.output import Results, require_own_folder
from analysis.page import measure_label, percent, points
from analysis.trials import load_trials
from analysis.verdicts import FEWEST, LIMITS, Verdict
from study.errors import UserError
from study.progress import Progress
from study.settings import Settings
from study.task.measures import Measure

MAX_SIZE = 2000
STUDIES = 4000
"""Simulated studies behind each figure, whose standard error is then under 1 point."""


def planned(effect: float, baseline: float, sd: float) -> pd.DataFrame:
    """A scenario for `power`: accuracies of `baseline + effect` and `baseline`, each with `sd`."""
    means = baseline + effect, baseline
    if not all(0 <= round(mean, 9) <= 1 for mean in means):
        raise UserError(
            f"A baseline of {baseline:g} and an effect of {effect:g} give accuracies of"
            f" {means[1]:g} and {means[0]:g}. Both must lie between 0 and 1: write 15 points as"
            " 0.15."
        )
    require_possible_sd(sd)
    row = {"mean_first": means[0], "mean_second": means[1]}
    row |= {"sd_first": feasible_sd(means[0], sd), "sd_second": feasible_sd(means[1], sd)}
    return pd.DataFrame([{"scenario": "planned effect"} | row])


def require_possible_sd(sd: float) -> None:
    if not 0 < sd < 0.5:
        raise UserError(
            f"The standard deviation of accuracies must be above 0 and below 0.5, but it is {sd:g}."
            " Write 30 points as 0.3."
        )


def feasible_sd(mean: float, sd: float) -> float:
    """`sd`, or just under the most that accuracies with this mean can vary, if that is less."""
    return min(sd, 0.995 * math.sqrt(max(0, mean * (1 - mean))))


def pilot_trials(pilot: Path, simulated: bool = False) -> pd.DataFrame:
    trials = load_trials(pilot, simulated=simulated)
    if not simulated and not (trials["source"] == "human").any():
        raise UserError(
            f"{pilot} cannot serve as a pilot, as no real person has finished it. Simulated"
            " participants vary as they were built to, and not as people do. Plan with an assumed"
            " spread instead: see --help."
        )
    return trials


def piloted(effects: pd.DataFrame) -> pd.DataFrame:
    """Scenarios for `power`: the participants' rows of `effects(trials)` that can be judged."""
    unfit = effects["verdict"].isin([Verdict.TOO_FEW, *LIMITS])
    rows = effects[is_own(effects) & ~unfit & (effects["method"] == "welch")]
    if rows.empty:
        raise UserError(
            f"This study cannot serve as a pilot: that takes {FEWEST} usable participants on each"
            " side of a contrast, away from floor and ceiling. Give an effect instead, as in"
            " --effect 0.15."
        )
    measures = [measure_label(Measure(*key)) for key in rows[MEASURE].to_numpy()]
    names = rows["contrast"] + ", " + rows["rotation"] + ", " + measures
    moments = ["mean_first", "mean_second", "sd_first", "sd_second"]
    return rows.assign(scenario=names)[["scenario", "source", *moments, "ci_low", "ci_high"]]


def family_size(settings: Settings) -> int:
    """The number of contrasts that the report would correct for."""
    design = settings.design
    kinds = {measure.kind for measure in design.measures}
    usual = len(design.compared) * len(design.rotations) * len(kinds)
    return len(hypothesised(settings)) or max(1, usual)


def power(
    scenarios: pd.DataFrame, sizes: Sequence[int], *, family: int = 8, seed: int = 1
) -> pd.DataFrame:
    """For each scenario and number of participants a condition, how often the effect is found.

    Participants' accuracies are drawn from a beta distribution with each group's mean and standard
    deviation. `power` is for p < .05 in the right direction. `power_corrected` is for
    p < .05 / `family`, which is the most that Holm's correction can ask.
    """
    if not sizes or not all(FEWEST <= size <= MAX_SIZE for size in sizes):
        raise UserError(f"Sample sizes must lie between {FEWEST} and {MAX_SIZE} a condition.")
    rng, rows = np.random.default_rng(seed), []
    for scenario in scenarios.to_dict("records"):
        groups = [
            draw_accuracies(
                scenario[f"mean_{side}"], scenario[f"sd_{side}"], (STUDIES, max(sizes)), rng
            )
            for side in ("first", "second")
        ]
        truth = scenario["mean_first"] - scenario["mean_second"]
        for size in sorted(set(sizes)):
            estimate, _, _, p = welch([group[:, :size] for group in groups], DIFFERENCE)
            p = np.where(estimate * truth >= 0, p, 1)
            found = {"power": np.mean(p < ALPHA), "power_corrected": np.mean(p < ALPHA / family)}
            rows.append(scenario | {"per_condition": size} | found)
    return pd.DataFrame(rows)


def power_results(
    scenarios: pd.DataFrame,
    sizes: list[int],
    settings: Settings,
    out: Path | None,
    progress: Progress,
) -> Results:
    """`power` in words and as a figure, which are also saved if there is a folder `out`."""
    if out:
        require_own_folder(out, "power")
    table = power(scenarios, sizes, family=(family := family_size(settings)))
    said, figure = list(_in_words(table, family)), power_curves(table)
    if out:
        save(figure, out, "power")
        write_csv(table, out / "power.csv")
        said.append(f"Wrote power.csv and a figure to {out}.")
    return Results(said, {"power": table}, {"power": figure})


def _in_words(table: pd.DataFrame, family: int) -> Iterator[str]:
    for name, rows in table.groupby("scenario", sort=False):
        given = rows.iloc[0]
        groups = " against ".join(
            f"{percent(given[f'mean_{side}'])} (SD {100 * given[f'sd_{side}']:.0f} points)"
            for side in ("first", "second")
        )
        yield f"{str(name).capitalize()}: {groups}"
        if "source" in given:
            who = "Simulated pilot" if given["source"] == "simulated" else "Pilot"
            yield f"  {who}'s 95% interval: {points(given.ci_low)} to {points(given.ci_high)}"
        for label, cells in {
            "participants a condition": map(str, rows["per_condition"]),
            "power at p < .05": map(percent, rows["power"]),
            f"corrected for {family} contrasts": map(percent, rows["power_corrected"]),
        }.items():
            yield f"  {label:27}" + "".join(f"{cell:>5}" for cell in cells)
        yield ""
    if "source" in table:
        yield "A pilot's effect is uncertain. Plan for the smallest that matters, with --effect."


def draw_accuracies(
    mean: float, sd: float, shape: tuple[int, int], rng: np.random.Generator
) -> Floats:
    """Participants' accuracies from a beta distribution, as an array of studies by participants."""
    if (sd := feasible_sd(mean, sd)) < 1e-6:
        return np.full(shape, mean)
    concentration = mean * (1 - mean) / sd**2 - 1
    return rng.beta(mean * concentration, (1 - mean) * concentration, shape)
