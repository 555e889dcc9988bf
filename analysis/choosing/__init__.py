"""Which design best tells some models apart within a budget: a page, a table and a study file."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from analysis.choosing import race as racing
from analysis.choosing import studies
from analysis.choosing.candidates import Budget, Candidate
from analysis.choosing.figure import scores_figure
from analysis.choosing.race import Race
from analysis.choosing.separating import Separating, separating_hypotheses
from analysis.figures.style import colours
from analysis.output import Results, write_results
from analysis.page import counted, listed, percent
from analysis.report.phrases import hypothesis_sentence
from study.files import replacing
from study.settings import Settings
from study.settings.reading import checked_settings
from study.settings.writing import commented_toml

BEST = "best.toml"
MOST_NAMED = 3


def write_choice(
    candidates: Sequence[Candidate],
    race: Race,
    models: Sequence[str],
    budget: Budget,
    sd: float,
    out: Path,
) -> Results:
    """`models` are the names of those that were simulated, in the same order."""
    settings, confused = budget.settings, race.fresh.confused_pairs()
    separates = len(confused) < len(models) * (len(models) - 1) // 2
    smallest = settings.analysis.smallest_effect
    separating = separating_hypotheses(race.winner, race.pools, sd, smallest) if separates else []
    designs = _designs(candidates, race, separates=separates)
    confusion = pd.DataFrame(race.fresh.confusion.mean(axis=0), list(models), list(models))
    shares = confusion.rename_axis(index="made_by", columns="put_down_to").stack()
    tables = {
        "designs": designs,
        "tables/confusion": pd.Series(shares, name="share").reset_index(),
        "tables/hypotheses": pd.DataFrame(
            [
                {"hypothesis": number, **each.comparison.columns, "expect": each.hypothesis.expect}
                | {"learner": name, "supported": share}
                for number, each in enumerate(separating, 1)
                for name, share in zip(models, each.supported, strict=True)
            ],
            columns=_HYPOTHESES,
        ),
    }
    if separates:
        findings = _findings(designs, race, models, budget, separating)
    else:
        findings = [_nothing_separates(race, models, budget)]
    results = write_results(
        "choose",
        out,
        tables,
        {"scores": scores_figure(designs.dropna(subset="score"), 1 / len(models))},
        findings,
        "choosing/page.html",
        designs=designs.to_dict("records"),
        separates=separates,
        separating=separating,
        hypothesis_sentence=hypothesis_sentence,
        confusion=confusion.to_numpy(),
        models=models,
        palette=colours(models),
        budget=budget,
        sd=sd,
        race=race,
        racing=racing,
        studies=studies,
    )
    if separates:
        with replacing(out / BEST) as scratch:
            scratch.write_text(commented_toml(_best(settings, race, separating)), encoding="utf-8")
    else:
        (out / BEST).unlink(missing_ok=True)
    return results


_HYPOTHESES = ["hypothesis", "contrast", "rotation", "cues", "stage", "rounds", "expect"]
_HYPOTHESES += ["learner", "supported"]


def _designs(candidates: Sequence[Candidate], race: Race, *, separates: bool) -> pd.DataFrame:
    """The rows of `designs.csv`, the best first."""
    named, rows = {each.name: each for each in candidates}, []
    for name in dict.fromkeys([*race.order, *named]):
        each = named[name]
        row: dict[str, object] = {"design": name, "standing": "unaffordable", "score": None}
        if each.is_affordable:
            own, winners = race.last_scores(name)
            standing = "worse" if own.is_clearly_below(winners) else "tied"
            row |= {"standing": "best" if each is race.winner and separates else standing}
            row |= dict(
                zip(["score", "ci_low", "ci_high"], (own.share, *own.interval), strict=True)
            )
            row |= {"behind_best": winners.share - own.share, "score_with_a_tenth": own.with_fewer}
            row |= {"schedules": own.schedules}
        if each is race.winner:
            fresh = race.fresh.share, *race.fresh.interval
            row |= dict(zip(["fresh_score", "fresh_low", "fresh_high"], fresh, strict=True))
        rows.append(
            row
            | {"conditions": len(each.design.conditions), "trials": each.design.trial_count}
            | {"sessions": len(each.sessions), "minutes": each.minutes}
            | {"base_pay": each.base_cents / 100}
            | {"per_condition": each.per_condition, "people": each.people}
            | {"analysed_per_condition": each.analysed}
            | {"cost": round(each.people * each.each_cents / 100, 2)}
        )
    return pd.DataFrame(rows).astype({"score": float, "schedules": "Int64"})


def _findings(
    designs: pd.DataFrame,
    race: Race,
    models: Sequence[str],
    budget: Budget,
    separating: Sequence[Separating],
) -> list[str]:
    winner, scored = race.winner, designs["score"].count()
    said = [
        f"{f'Best of {scored} designs' if scored > 1 else 'The only design scored'}: {winner.name}."
        f" {budget.money(budget.cents)} buys {winner.per_condition:,} people in"
        f" {'its one condition' if winner.people == winner.per_condition else 'each condition'},"
        f" {winner.people:,} in all, for about {winner.minutes} minutes each.",
        f"On fresh simulations, {_share(race)} of its studies were put down to the model that made"
        f" them. A guess gets {percent(1 / len(models))}.",
    ]
    if tied := [f"“{name}”" for name in designs["design"][designs["standing"] == "tied"]]:
        more = [counted(len(tied) - MOST_NAMED, "other")] if len(tied) > MOST_NAMED else []
        said.append(
            f"These simulations cannot tell it from {listed(tied[:MOST_NAMED] + more)}. Choose"
            " among those on other grounds."
        )
    said += [
        f"It does not clearly separate {models[a]} from {models[b]}."
        for a, b in race.fresh.confused_pairs()
    ]
    if not separating:
        said.append(
            f"No one contrast between curricula separates the models, so {BEST} has no hypotheses."
            " Compare the models by fitting them."
        )
    return said


def _nothing_separates(race: Race, models: Sequence[str], budget: Budget) -> str:
    return (
        f"Nothing here separates {listed(models)} within {budget.money(budget.cents)}. Even in the"
        f" design that scored highest, {_share(race)} of fresh studies were put down to the model"
        f" that made them, and a guess gets {percent(1 / len(models))}. No {BEST} was written."
    )


def _share(race: Race) -> str:
    low, high = map(percent, race.fresh.interval)
    return percent(race.fresh.share) + (f" ({low} to {high})" if low != high else "")


def _best(settings: Settings, race: Race, separating: Sequence[Separating]) -> Settings:
    """The study's settings with the winner's design, sample, pay and hypotheses."""
    values, winner = settings.model_dump(mode="json"), race.winner
    values["design"] = winner.design.model_dump(mode="json")
    values["analysis"]["hypotheses"] = [each.hypothesis.model_dump() for each in separating]
    values["recruitment"]["per_condition"] = winner.per_condition
    first, *later = (
        {"base": cents / 100, "minutes": settings.payment.minutes and minutes}
        | {"max_bonus": settings.payment.of_session(session).max_bonus}
        for session, (minutes, cents) in enumerate(winner.sessions, 1)
    )
    values["payment"] |= first | {"sessions": {str(n): pay for n, pay in enumerate(later, 2)}}
    return checked_settings(values, Settings, BEST)
