"""Commands for planning a study: `predict`, `preregister` and `power`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.model_options import (
    Cluster,
    ClusterOption,
    DeviceOption,
    OneSeedOption,
    WorkersOption,
    chosen_learners,
    chosen_pool,
)
from curriculab.terminal import (
    OptionalStudyOption,
    SimulatedOption,
    StudyOption,
    load,
    progress_bars,
    suggest,
)
from study.errors import UserError

if TYPE_CHECKING:
    import pandas as pd

    from study.folder import Study


USUAL_MODELS = ("network", "exemplar", "additive", "rule")
USUAL_SD = 0.3


def predict(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to put the page and tables.")],
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[MODEL]...", help="Any that `run` takes.", show_default=" ".join(USUAL_MODELS)
        ),
    ] = None,
    schedules: Annotated[
        int, typer.Option(min=5, max=1000, help="How many each model answers in each condition.")
    ] = 30,
    sd: Annotated[
        float | None,
        typer.Option(
            help="The standard deviation of accuracy between people.", show_default=str(USUAL_SD)
        ),
    ] = None,
    pilot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Instead, take it from this study's people.")
    ] = None,
    seed: OneSeedOption = None,
    device: DeviceOption = "auto",
    cluster: ClusterOption = Cluster.LOCAL,
    workers: WorkersOption = None,
    folder: StudyOption = Path(),
) -> None:
    """Show what each model expects of this design, with the power and the cost."""
    if sd is not None and pilot:
        raise UserError("--sd and --pilot both say how much people vary. Give one of them.")
    study = load(folder)
    import pandas as pd

    from analysis.prediction import check_predictable, write_prediction
    from analysis.prediction.cost import SampleCost
    from analysis.prediction.power import Spread
    from model_runner.learner import Options
    from model_runner.runs import Run
    from model_runner.simulation import simulate
    from server.recruiters.prolific import MINIMUM_HOURLY_CENTS

    settings = study.settings
    check_predictable(settings, out)
    assumed = Spread.assumed(USUAL_SD if sd is None else sd)
    spread = Spread.of_pilot(pilot_trials(load(pilot))) if pilot else assumed
    cost = SampleCost(settings, MINIMUM_HOURLY_CENTS.get(settings.payment.currency.upper(), 0))
    pool, device = chosen_pool(cluster, workers, device, study.folder)
    options = Options(settings, seed, device, folder=study.folder)
    answers, descriptions = [], {}
    with progress_bars() as progress:
        for learner in chosen_learners(models or USUAL_MODELS, options):
            answers.append(
                simulate(learner, settings.design, schedules, progress=progress, pool=pool)
            )
            descriptions[learner.label] = Run.of(learner).description
        trials = pd.concat(answers, ignore_index=True)
        forecasts = write_prediction(study, trials, descriptions, spread, cost, out, progress)
    print(*(forecast.summary() for forecast in forecasts), *settings.untestable, sep="\n")
    print(f"The spread between people is {spread.origin}. {cost.summary()}")
    page = (out / "index.html").resolve().as_uri()
    print(f"Next: open {page}, settle the plan, and run `{suggest('preregister', folder)}`.")


def preregister(folder: StudyOption = Path()) -> None:
    """Write preregistration.md, and record the plan that every later report is held to."""
    study = load(folder)
    from analysis import preregistration

    plan, path = preregistration.preregister(study), folder / preregistration.DOCUMENT
    news = "Recorded" if plan.is_new else "Nothing has changed since"
    print(f"{news} version {plan.version} of the plan, whose hash is {plan.hash}.")
    print(f"Real participants who had begun the task by then: {plan.people}.")
    print(f"It holds the predictions of: {', '.join(plan.predicted) or 'no model'}.")
    if plan.outdated:
        print(
            f"Settings or code have changed since {', '.join(plan.outdated)} predicted. To include"
            f" them, run `{suggest('predict --out prediction', folder)}` with those models first."
        )
    print(f"Next: upload {path} to OSF or AsPredicted. Only their timestamp is independent proof.")


def power(
    effect: Annotated[
        float | None,
        typer.Option(
            help="The true difference in accuracy: 0.15 is 15 points.",
            show_default="the effects in this study, as a pilot",
        ),
    ] = None,
    baseline: Annotated[
        float, typer.Option(help="With --effect: the accuracy that the effect is added to.")
    ] = 0.4,
    sd: Annotated[
        float, typer.Option(help="With --effect: the standard deviation between participants.")
    ] = USUAL_SD,
    sizes: Annotated[
        str, typer.Option(metavar="N,N,...", help="Participants in each condition.")
    ] = "10,20,30,50,75,100,150,200,300",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write power.csv and a figure here.")
    ] = None,
    simulated: SimulatedOption = False,
    folder: OptionalStudyOption = None,
) -> None:
    """Simulate power against sample size, for a given effect or for this study's as a pilot."""
    from analysis import power as planning
    from study.folder import settings_or_defaults

    try:
        counts = [int(size) for size in sizes.replace(",", " ").split()]
    except ValueError:
        raise UserError(f"--sizes should look like 20,50,100, not {sizes!r}.") from None
    if effect is not None:
        scenarios = planning.planned(effect, baseline, sd)
    elif folder is None and not Path("study.toml").exists():
        raise UserError("Give an effect, as in --effect 0.15, or a pilot with --study DIR.")
    else:
        from analysis.contrasts import effects

        pilot = load(folder or Path())
        scenarios = planning.piloted(effects(pilot_trials(pilot, simulated), pilot.settings))
    family = planning.family_size(settings_or_defaults(folder))
    table = planning.power(scenarios, counts, family=family)
    _print_power(table, family)
    if out:
        from analysis.export.tables import write_csv
        from analysis.figures.power import power_curves
        from analysis.figures.style import save

        write_csv(table, out / "power.csv")
        save(power_curves(table), out, "power")
        print(f"Wrote power.csv and a figure to {out}.")
    print("Next: set per_condition under [recruitment] in study.toml.")


def pilot_trials(pilot: "Study", simulated: bool = False) -> "pd.DataFrame":
    from analysis.trials import load_trials

    trials = load_trials(pilot, simulated=simulated)
    if not simulated and not (trials["source"] == "human").any():
        raise UserError(
            f"{pilot.folder} cannot serve as a pilot, as no real person has finished it. Simulated"
            " participants vary as they were built to, and not as people do. Plan with an assumed"
            " spread instead: see --help."
        )
    return trials


def _print_power(table: "pd.DataFrame", family: int) -> None:
    from analysis.page import percent, points

    for name, rows in table.groupby("scenario", sort=False):
        given = rows.iloc[0]
        groups = " against ".join(
            f"{percent(given[f'mean_{side}'])} (SD {100 * given[f'sd_{side}']:.0f} points)"
            for side in ("first", "second")
        )
        print(f"{str(name).capitalize()}: {groups}")
        if "source" in given:
            who = "Simulated pilot" if given["source"] == "simulated" else "Pilot"
            print(f"  {who}'s 95% interval: {points(given.ci_low)} to {points(given.ci_high)}")
        for label, cells in {
            "participants a condition": map(str, rows["per_condition"]),
            "power at p < .05": map(percent, rows["power"]),
            f"corrected for {family} contrasts": map(percent, rows["power_corrected"]),
        }.items():
            print(f"  {label:27}" + "".join(f"{cell:>5}" for cell in cells))
        print()
    if "source" in table:
        print("A pilot's effect is uncertain. Plan for the smallest that matters, with --effect.")


COMMANDS = (predict, preregister, power)
