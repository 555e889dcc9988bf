"""Commands for planning a study: `power`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.terminal import (
    OptionalStudyOption,
    SimulatedOption,
)
from study.errors import UserError

if TYPE_CHECKING:
    import pandas as pd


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
    ] = 0.3,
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
        from analysis.trials import load_trials

        scenarios = planning.piloted(effects(load_trials(folder or ".", simulated=simulated)))
    family = planning.family_size(settings_or_defaults(folder).design)
    table = planning.power(scenarios, counts, family=family)
    _print_power(table, family)
    if out:
        from analysis.export.tables import write_csv
        from analysis.figures.power import power_curves
        from analysis.figures.style import save

        write_csv(table, out / "power.csv")
        save(power_curves(table), out, "power")
        print(f"Wrote power.csv, power.svg and power.png to {out}.")
    print("Next: set per_condition under [recruitment] in study.toml.")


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


COMMANDS = (power,)
