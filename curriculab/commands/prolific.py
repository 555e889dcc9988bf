"""`prolific`: run the study through Prolific's API."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.commands.payments import RestoredOption, people, print_findings, total
from curriculab.progress import progress_bars
from curriculab.terminal import StudyOption, load, suggest
from study.errors import UserError

if TYPE_CHECKING:
    from server.participants.people import Person
    from server.payments.ledger import Bonus
    from server.payments.paying import PayPlan
    from server.recruiters.prolific.api import Listing, ProlificApi
    from study.folder import Study

app = typer.Typer(
    name="prolific",
    help="Draft, publish, follow and pay a Prolific study. PROLIFIC_TOKEN holds your API token.",
    short_help="Draft, publish, follow and pay a study through Prolific's API.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

YesOption = Annotated[bool, typer.Option("--yes", help="Spend the money without asking first.")]
UnreachableOption = Annotated[
    bool, typer.Option("--unreachable", help="This machine cannot reach the server: do not try it.")
]


@app.command()
def draft(
    places: Annotated[
        int | None,
        typer.Option(min=1, help="Fewer, for a pilot.", show_default="all that are wanted"),
    ] = None,
    folder: StudyOption = Path(),
) -> None:
    """Make or update an unpublished study, from study.toml.

    Any missing completion codes, and the study's id, are written into that file.
    """
    from server.participants.assignment import places_wanted
    from server.recruiters.prolific import drafting
    from study.storage.database import snapshot

    with _connected(folder) as (study, api):
        with snapshot(study.engine) as db:
            places = places or places_wanted(db, study.settings)
        if not places:
            raise UserError("No place is wanted. Raise recruitment.per_condition to recruit more.")
        study, listing = drafting.draft(study, api, places)
    print(f"Drafted study {listing.id}: {places} places at {_money(study, listing.reward)}.")
    print("Its id and codes are in study.toml. Restart the server on that file, to give them out.")
    print(f"Next: choose who may take part on Prolific's site, then `{_next('publish', folder)}`.")


@app.command()
def publish(
    yes: YesOption = False,
    unreachable: UnreachableOption = False,
    folder: StudyOption = Path(),
) -> None:
    """Run `check`, try the link, show the cost, and publish."""
    from server.admin.launch_check import cautions, problems
    from server.recruiters.prolific import drafting, places

    with _connected(folder) as (study, api):
        study_id, budget = drafting.listing_id(study), drafting.prolific_table(study).budget
        _stop_at([problem for found in problems(study).values() for problem in found])
        _require_live(study)
        for note in cautions(study):
            print(f"Note: {note}")
        listing, cost = api.listing(study_id), api.cost(study_id)
        if not listing.is_draft:
            print(f"Study {study_id} is already published: it is {listing.status.lower()}.")
            return
        _stop_at(list(drafting.disagreements(study, listing, cost)))
        if not unreachable:
            _require_served(study, listing)
        count, most = listing.total_available_places, places.outlay(study, listing, cost)
        print(
            f"{count} places at {_money(study, listing.reward)} cost"
            f" {_money(study, cost.with_fees(count * listing.reward))} with fees and tax, and at"
            f" most {_money(study, most.cents_for(count))} with bonuses."
        )
        if budget and count > most.places_within(budget):
            _stop_at([f"That is over recruitment.prolific.budget, {_money(study, 100 * budget)}."])
        _confirm("Publish it?", yes)
        places.publish(api, study_id)
    print(f"Published. Next: watch the dashboard, and `{_next('status', folder)}`.")


@app.command()
def status(folder: StudyOption = Path()) -> None:
    """Compare Prolific's submissions with the data. It spends nothing."""
    from server.participants.assignment import places_wanted
    from server.payments import paying
    from server.recruiters.prolific import drafting, places
    from study.storage.database import snapshot

    with _connected(folder) as (study, api):
        _require_live(study)
        study_id = drafting.listing_id(study)
        listing, cost = api.listing(study_id), api.cost(study_id)
        cases = paying.read_cases(study, api)
        with progress_bars() as progress:
            unconfirmed = paying.follow_up(study, api, cases, progress)
    with snapshot(study.engine) as db:
        wanted = places_wanted(db, study.settings)
    left = listing.total_available_places - places.places_spent(cases)
    print(
        f"Study {study_id} is {listing.status.lower()}, with {left} of its"
        f" {listing.total_available_places} places open or under way. Still wanted: {wanted}."
    )
    print_findings(cases)
    _print_unconfirmed(study, unconfirmed)
    for problem in drafting.disagreements(study, listing, cost):
        print(f"PROBLEM: {problem}")
    if left > 0 and not wanted:
        print("The study is full, and turns newcomers away. Stop it on Prolific's site.")
    step = "publish" if listing.is_draft else "top-up" if wanted > left else "pay"
    print(f"Next: `{_next(step, folder)}`.")


@app.command("top-up")
def top_up(
    yes: YesOption = False, unreachable: UnreachableOption = False, folder: StudyOption = Path()
) -> None:
    """Add the places that are still wanted, within the budget."""
    from server.admin.launch_check import problems
    from server.payments import paying
    from server.recruiters.prolific import drafting, places

    with _connected(folder) as (study, api):
        _require_live(study)
        study_id = drafting.listing_id(study)
        listing, cost = api.listing(study_id), api.cost(study_id)
        if listing.is_draft:
            raise UserError(f"The study is not published. Run `{_next('publish', folder)}`.")
        _stop_at(list(drafting.currency_problems(study, cost)))
        cases = paying.read_cases(study, api)
        most = places.outlay(study, listing, cost, cases)
        plan, now = places.plan_top_up(study, cases, most), listing.total_available_places
        if plan.needed <= now:
            print(f"Still wanted: {plan.wanted}. Prolific has enough places, so none was added.")
            return
        if plan.allowed < plan.needed:
            short = (
                f"Places to add: {plan.needed - now}. They need a budget of"
                f" {_money(study, most.cents_for(plan.needed))}, and recruitment.prolific.budget"
                f" allows {max(0, plan.allowed - now)} of them."
            )
            if plan.allowed <= now:
                raise UserError(short)
            print(short)
        if not unreachable:
            _require_served(study, listing)
        found = [*chain(*problems(study).values(), drafting.disagreements(study, listing, cost))]
        if yes:  # some can no longer be mended, but only a person may decide to go on with them
            _stop_at(found)
        for problem in found:
            print(f"PROBLEM: {problem}")
        added = plan.allowed - now
        print(
            f"Still wanted: {plan.wanted}. Going from {now} places to {plan.allowed} costs at most"
            f" {_money(study, added * most.cents_a_place)} more, with bonuses, fees and tax."
        )
        _confirm(f"Add {added}?", yes)
        listing = api.change(study_id, {"total_available_places": plan.allowed})
    print(f"Added {added}. The study is {listing.status.lower()} on Prolific.")


@app.command()
def pay(
    yes: YesOption = False,
    not_paid: Annotated[
        str | None,
        typer.Option(metavar="BATCH", help="You have seen on Prolific that this was never paid."),
    ] = None,
    restored: RestoredOption = False,
    folder: StudyOption = Path(),
) -> None:
    """Approve those who finished, and pay their bonuses once.

    It rejects nobody, and names whoever needs a look. If it is interrupted, run it again.
    """
    from server.payments import paying
    from server.recruiters.prolific import drafting

    with _connected(folder) as (study, api):
        if not restored:
            _require_live(study)
        study_id = drafting.listing_id(study)
        listing, cost = api.listing(study_id), api.cost(study_id)
        _stop_at(list(drafting.currency_problems(study, cost)))
        cases = paying.read_cases(study, api)
        with progress_bars() as progress:
            unconfirmed = paying.follow_up(study, api, cases, progress)
            if not_paid:
                paying.declare_unpaid(study, unconfirmed, not_paid)
                unconfirmed = [record for record in unconfirmed if record.bonus_batch != not_paid]
            plan = paying.plan_payment(study, api, cases, progress)
        _require_live(study, restored)  # only now does a backup know of the bonuses since
        print_findings(cases, only_problems=True)
        _print_left_alone(study, plan, [case.record for case in cases if case.record])
        for other, count in paying.unsettled_elsewhere(study, cases).items():
            print(f"Your study {other} may still owe {people(count)}. To pay, set study_id to it.")
        doubt = _print_unconfirmed(study, unconfirmed)
        if plan.approvals or plan.bonuses:
            rewards = len(plan.approvals) * listing.reward
            everything = cost.with_fees(rewards + sum(bonus.cents for bonus in plan.bonuses))
            print(f"To approve: {people(len(plan.approvals))}, for {_money(study, rewards)}.")
            print(f"Bonuses: {total(study, plan.bonuses)}.")
            _confirm(f"Pay about {_money(study, everything)} in all, with fees and tax?", yes)
            _carry_out(study, api, plan)
        else:
            print(f"Nobody is waiting for approval or for a bonus in study {study_id}.")
    if doubt:
        raise typer.Exit(1)


def _carry_out(study: "Study", api: "ProlificApi", plan: "PayPlan") -> None:
    from server.payments import paying

    cases = paying.approve(study, api, plan.approvals)
    payable = paying.still_payable(plan.bonuses, cases)
    if plan.approvals:
        print("Prolific has taken the approvals.")
    if changed := len(plan.bonuses) - len(payable):
        print(f"No bonus is sent to {people(changed)} whose status has just changed.")
    for due in paying.in_batches(payable):
        _pay_batch(study, api, due)
    print(f"Next: in some minutes, `{_next('status', study.folder)}` shows it all as paid.")


def _pay_batch(study: "Study", api: "ProlificApi", due: "Sequence[Bonus]") -> None:
    from server.payments import paying

    try:
        batch = paying.pay_batch(study, api, due)
    except paying.BonusesInDoubt as error:
        print(f"{error} Asking Prolific what was paid.")
        sent = {bonus.participant for bonus in due}
        cases = [
            c for c in paying.read_cases(study, api) if c.record and c.record.participant in sent
        ]
        if _print_unconfirmed(study, paying.follow_up(study, api, cases)):
            raise UserError("Stopped. Run this again to pay anybody who is left.") from None
        print(f"Prolific shows them as paid: {total(study, due)}.")
    else:
        print(f"Prolific has taken batch {batch}: {total(study, due)}.", flush=True)


def _print_left_alone(study: "Study", plan: "PayPlan", records: "Sequence[Person]") -> None:
    from server.payments.ledger import is_by_hand

    if listed := sum(map(is_by_hand, records)):
        print(f"Bonuses that `payments` has listed, and that are not paid here: {listed}")
    if plan.other_bonuses:
        print(f"Needing a look, as they have another bonus on Prolific: {len(plan.other_bonuses)}")
        for prolific_id, amounts in plan.other_bonuses.items():
            print(f"  {prolific_id}  has {', '.join(_money(study, cents) for cents in amounts)}")
        print("  If they are still owed this study's bonus, `curriculab payments` lists it.")


def _print_unconfirmed(study: "Study", unconfirmed: "Sequence[Person]") -> bool:
    """Name the bonuses that are in doubt, and return whether there are any."""
    from server.payments.paying import in_doubt

    doubtful = list(filter(in_doubt, unconfirmed))
    if on_the_way := len(unconfirmed) - len(doubtful):
        print(f"Bonuses that Prolific has taken, and has yet to show: {on_the_way}")
    for batch in sorted({record.bonus_batch for record in doubtful}):
        records = [record for record in doubtful if record.bonus_batch == batch]
        print(f"Needing a look, as Prolific does not show batch {batch} as paid: {len(records)}")
        for record in records:
            print(f"  {record.recruiter_id}  {_money(study, record.bonus_cents)}")
        print(
            "  These are never sent again unless you say so. Prolific can take some minutes, and"
            " `status` looks again. If after an hour its site shows no such bonuses and no such"
            f" charge, run `{_next(f'pay --not-paid {batch}', study.folder)}`."
        )
    return bool(doubtful)


@contextmanager
def _connected(folder: Path) -> "Iterator[tuple[Study, ProlificApi]]":
    from server.recruiters.prolific.api import ProlificApi

    study = load(folder)
    with closing(ProlificApi()) as api:
        yield study, api


def _require_live(study: "Study", restored: bool = False) -> None:
    from server.payments.ledger import require_live
    from study.storage.database import transaction

    with transaction(study.engine, exclusive=True) as db:
        require_live(db, restored=restored)


def _require_served(study: "Study", listing: "Listing") -> None:
    from server.recruiters.terms import serving_problem
    from server.site import load_site

    if problem := serving_problem(load_site(study), str(listing.external_study_url)):
        _stop_at([problem])


def _stop_at(problems: list[str]) -> None:
    if problems:
        raise UserError("\n- ".join(["Nothing was spent. Fix this first:", *problems]))


def _confirm(question: str, yes: bool) -> None:
    if yes:
        print(f"{question} Yes.", flush=True)
    else:
        typer.confirm(question, abort=True)


def _money(study: "Study", cents: float) -> str:
    return f"{cents / 100:.2f} {study.settings.payment.currency.upper()}"


def _next(command: str, folder: Path) -> str:
    return suggest(f"prolific {command}", folder)


COMMANDS = (app,)
