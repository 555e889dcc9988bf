"""Power against sample size, for one effect at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from analysis.accuracy import MEASURE, is_own
from analysis.comparisons import Comparison, hypothesised
from analysis.export.tables import write_csv
from analysis.figures.power import power_curves
from analysis.figures.style import save
from analysis.output import Results, require_own_folder
from analysis.page import measure_label, percent, points
from analysis.simulated_studies import SimulatedStudies, feasible_sd, require_possible_sd
from analysis.trials import load_trials
from analysis.verdicts import FEWEST, LIMITS, Verdict
from study.errors import UserError
from study.progress import Progress, silent
from study.settings import Settings
from study.task.measures import Measure

MAX_SIZE = 2000
_ANY_CONTRAST = {"contrast": "blocked-interleaved", "rotation": "unrotated", "cues": "novel"}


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
    rows = effects[is_own(effects) & ~unfit & (effects["method"] != "bound")]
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
    scenarios: pd.DataFrame, sizes: Sequence[int], *, family: int = 8, progress: Progress = silent
) -> pd.DataFrame:
    """For each scenario and sample size, how often the report would find the effect.

    `power` is for an effect that is the only hypothesis. `power_corrected` is for one of `family`
    contrasts, where no other has an effect to ease Holm's correction.
    """
    if not sizes or not all(FEWEST <= size <= MAX_SIZE for size in sizes):
        raise UserError(f"Sample sizes must lie between {FEWEST} and {MAX_SIZE} a condition.")
    rows = []
    for done, scenario in enumerate(scenarios.to_dict("records"), 1):
        means, sds = ([scenario[f"{k}_first"], scenario[f"{k}_second"]] for k in ("mean", "sd"))
        expected = _ANY_CONTRAST | {"expect": "negative" if means[0] < means[1] else "positive"}
        settings = Settings.model_validate({"analysis": {"hypotheses": [expected]}})
        [effect] = settings.hypotheses
        cells = [(effect.measure, each) for each in Comparison.of(effect, settings).conditions]
        studies = SimulatedStudies(
            settings, *(dict(zip(cells, v, strict=True)) for v in (means, sds))
        )
        for size in sorted(set(sizes)):
            alone, corrected = (studies.power(size, others)[effect] for others in (0, family - 1))
            found = {"per_condition": size, "power": alone, "power_corrected": corrected}
            rows.append(scenario | found)
        progress("Simulating power", done, len(scenarios))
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
    table = power(scenarios, sizes, family=(family := family_size(settings)), progress=progress)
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
