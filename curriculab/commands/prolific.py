"""`prolific`: run the study through Prolific's API."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.commands import invitations
from curriculab.commands import pay_reports as reports
from curriculab.commands.pay_reports import money, people, total
from curriculab.commands.payments import NotPaidOption, RestoredOption
from curriculab.commands.spending import (
    confirm,
    next_step,
    require_open,
    require_served,
    require_session,
    stop_at,
)
from curriculab.progress import progress_bars
from curriculab.terminal import StudyOption, load
from study.errors import UserError

if TYPE_CHECKING:
    from server.payments.payer import Payer
    from server.payments.paying import PayPlan
    from server.payments.reconciliation import Case
    from server.payments.review import Review
    from server.recruiters.prolific.api import Listing, ProlificApi
    from study.folder import Study

app = typer.Typer(
    name="prolific",
    help="Draft, publish, follow and pay a Prolific study. PROLIFIC_TOKEN holds your API token.",
    short_help="Draft, publish, follow and pay a study through Prolific's API.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

SessionOption = Annotated[
    int, typer.Option(min=1, help="In a study with several sessions, the one to work on.")
]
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
    session: SessionOption = 1,
    folder: StudyOption = Path(),
) -> None:
    """Make or update an unpublished study, from study.toml.

    Any missing completion codes, and the study's id, are written into that file.
    """
    from server.participants.assignment import places_wanted
    from server.recruiters.prolific import drafting
    from study.storage.database import snapshot

    with _connected(folder, session) as (study, api):
        if session > 1:
            _draft_later_session(study, api, session, places)
            return
        with snapshot(study.engine) as db:
            places = places or places_wanted(db, study.settings)
        if not places:
            raise UserError("No place is wanted. Raise recruitment.per_condition to recruit more.")
        study, listing = drafting.draft(study, api, places)
    print(f"Drafted study {listing.id}: {places} places at {money(study, listing.reward)}.")
    print("Its id and codes are in study.toml. Restart the server on that file, to give them out.")
    print(f"Next: choose who may take part on Prolific's site, then {next_step(study, 'publish')}.")


def _draft_later_session(
    study: "Study", api: "ProlificApi", session: int, places: int | None
) -> None:
    from server.recruiters.prolific import drafting

    if places:
        raise UserError("Leave out --places. A later session has one for each person who is due.")
    study, listing = drafting.draft(study, api, 1, session)
    print(f"Drafted study {listing.id} for session {session}, at {money(study, listing.reward)}.")
    print("Its id, codes and participant group are in study.toml. Add no screeners to it.")
    print(f"Next: once somebody is due, {next_step(study, 'publish', session)} invites them.")


@app.command()
def publish(
    yes: YesOption = False,
    unreachable: UnreachableOption = False,
    session: SessionOption = 1,
    folder: StudyOption = Path(),
) -> None:
    """Run `check`, try the link, show the cost, and publish.

    A later session is opened to the people who are due. Run this again as more of them fall due.
    """
    from server.admin.launch_check import cautions
    from server.payments import places
    from server.payments.payer import Payer
    from server.recruiters.prolific import drafting, study_file

    with _connected(folder, session) as (study, api):
        if session > 1:
            invitations.invite_who_is_due(study, api, session, yes=yes, unreachable=unreachable)
            return
        study_id, budget = study_file.listing_id(study), study_file.prolific_table(study).budget
        stop_at(_launch_problems(study))
        Payer(study, api).require_right()
        for note in cautions(study):
            print(f"Note: {note}")
        listing, cost = api.listing(study_id), api.cost(study_id)
        if not listing.is_draft:
            print(f"Study {study_id} is already published: it is {listing.status.lower()}.")
            return
        stop_at(list(drafting.disagreements(study, listing, cost)))
        if not unreachable:
            require_served(study, listing)
        count, most = listing.total_available_places, places.maximum_cost(study, listing, cost)
        print(
            f"{count} places at {money(study, listing.reward)} cost"
            f" {money(study, cost.with_fees(count * listing.reward))} with fees and tax, and at"
            f" most {money(study, most.cents_for(count))} with {_extras(study)}."
        )
        if budget and count > most.places_within(budget):
            stop_at([f"That is over recruitment.prolific.budget, {money(study, 100 * budget)}."])
        confirm("Publish it?", yes)
        require_open(study, places.set_going(api, study_id, "PUBLISH"))
    print(f"Published. Next: watch the dashboard, and {next_step(study, 'status')}.")
    for later in study.settings.design.sessions[1:]:
        step = next_step(study, "publish", later)
        print(f"Nobody is invited to session {later} until you run {step}. Run it every hour.")


@app.command()
def status(session: SessionOption = 1, folder: StudyOption = Path()) -> None:
    """Compare Prolific's submissions with the data. It spends nothing."""
    from server.payments import review
    from server.payments.payer import Payer
    from server.recruiters.prolific import drafting, study_file

    with _connected(folder, session) as (study, api):
        Payer(study, api).require_right()
        study_id = study_file.listing_id(study, session)
        listing, cost = api.listing(study_id), api.cost(study_id)
        cases = review.read_cases(study, api, session)
        with progress_bars() as progress:
            review.look_up_bonuses(study, api, cases, progress)
        if session == 1:
            step = _print_places(study, listing, cases)
        else:
            step = invitations.print_status(study, api, session, listing, cases)
    reports.print_findings(cases)
    reports.print_unconfirmed(study, session)
    for problem in drafting.disagreements(study, listing, cost, session):
        print(f"PROBLEM: {problem}")
    for later in study.settings.design.sessions[session:]:
        print(f"For session {later}, see {next_step(study, 'status', later)}.")
    print(f"Next: {next_step(study, step, session)}.")


def _print_places(study: "Study", listing: "Listing", cases: "list[Case]") -> str:
    """Return the command to run next."""
    from server.participants.assignment import places_wanted
    from server.payments import places
    from study.storage.database import snapshot

    with snapshot(study.engine) as db:
        wanted = places_wanted(db, study.settings)
    stalled = places.places_stalled(listing, cases)
    left = listing.total_available_places - places.places_spent(cases) - stalled
    print(
        f"Study {listing.id} is {listing.status.lower()}, with {left} of its"
        f" {listing.total_available_places} places open or under way. Still wanted: {wanted}."
    )
    if stalled and wanted:
        print(f"Places that stay closed until `top-up` starts the study again: {stalled}")
    if left > 0 and not wanted and not listing.has_stopped:
        print("The study is full, and turns newcomers away. Stop it on Prolific's site.")
    return "publish" if listing.is_draft else "top-up" if wanted > left else "pay"


@app.command("top-up")
def top_up(
    yes: YesOption = False,
    unreachable: UnreachableOption = False,
    session: SessionOption = 1,
    folder: StudyOption = Path(),
) -> None:
    """Open the places that are still wanted, within the budget.

    For a later session it is the same as `publish`.
    """
    from server.payments import places, review
    from server.payments.payer import Payer
    from server.recruiters.prolific import drafting, study_file

    with _connected(folder, session) as (study, api):
        if session > 1:
            invitations.invite_who_is_due(study, api, session, yes=yes, unreachable=unreachable)
            return
        Payer(study, api).require_right()
        study_id = study_file.listing_id(study)
        listing, cost = api.listing(study_id), api.cost(study_id)
        if listing.is_draft:
            raise UserError(f"The study is not published. Run {next_step(study, 'publish')}.")
        stop_at(list(drafting.currency_problems(study, cost)))
        cases = review.read_cases(study, api)
        most = places.maximum_cost(study, listing, cost, cases)
        plan = places.plan_top_up(study, listing, cases, most)
        if pending := sum(case.submission.awaits_return for case in cases):
            print(f"Places that come free once those who were asked to return them do: {pending}")
        if plan.needed <= plan.now and not plan.stalled:
            print(
                f"Still wanted: {plan.wanted}. Prolific has enough places, so none was added. The"
                f" study is {listing.status.lower()}."
            )
            return
        if plan.allowed < (full := max(plan.needed, plan.now)):
            short = (
                f"Places to open: {full - plan.now + plan.stalled}. They need a budget of"
                f" {money(study, most.cents_for(full))}, and recruitment.prolific.budget allows"
                f" {plan.opened} of them."
            )
            if not plan.opened:
                raise UserError(short)
            print(short)
        if not unreachable:
            require_served(study, listing)
        found = [*_launch_problems(study), *drafting.disagreements(study, listing, cost)]
        if yes:  # some can no longer be mended, but only a person may decide to go on with them
            stop_at(found)
        for problem in found:
            print(f"PROBLEM: {problem}")
        added = plan.total - plan.now
        print(
            f"Still wanted: {plan.wanted}. Adding {added} to Prolific's {plan.now} places and"
            f" reopening {plan.stalled} costs at most"
            f" {money(study, plan.opened * most.cents_a_place)} more, with {_extras(study)},"
            " fees and tax."
        )
        confirm(f"Open {plan.opened}?", yes)
        listing = places.open_places(api, listing, plan.total)
    reopened = f" Reopened {plan.stalled}." if plan.stalled else ""
    print(f"Added {added}.{reopened} The study is {listing.status.lower()} on Prolific.")


@app.command()
def pay(
    yes: YesOption = False,
    not_paid: NotPaidOption = None,
    restored: RestoredOption = False,
    session: SessionOption = 1,
    folder: StudyOption = Path(),
) -> None:
    """Approve those who finished, and pay their bonuses once.

    It rejects nobody, and names whoever needs a look. If it is interrupted, run it again.
    """
    from server.payments import lists, paying
    from server.payments.payer import Payer
    from server.payments.review import review
    from server.recruiters.prolific import drafting, study_file

    with _connected(folder, session) as (study, api):
        study_id, payer = study_file.listing_id(study, session), Payer(study, api)
        if not (takeover := payer.plan_takeover() if restored else None):
            payer.require_right()
        listing, cost = api.listing(study_id), api.cost(study_id)
        stop_at(list(drafting.currency_problems(study, cost)))
        if not_paid:
            print(f"Owed again: {total(study, lists.declare_unpaid(payer, not_paid, session))}.")
        with progress_bars() as progress:
            found = review(study, api, takeover, progress, session)
        reports.print_findings(found.cases, only_problems=True)
        plan = paying.plan_payment(study, found, listing, cost)
        reports.print_held_back(study, plan.held_back)
        _print_other_debts(study, found, listing)
        in_doubt = reports.print_unconfirmed(study, session)

        question = f"Pay about {money(study, plan.cents)} in all, with fees and tax"
        if plan.cents:
            rewards = money(study, len(plan.approvals) * listing.reward)
            print(f"To approve: {people(len(plan.approvals))}, for {rewards}.")
            print(f"Bonuses: {total(study, plan.bonuses)}.")
        if takeover:
            print(reports.OLD_LISTS)
            both = f"{question}, and make" if plan.cents else "Make"
            confirm(f"{both} this the only copy that can pay?", yes)
            reports.take_over(payer)
        elif plan.cents:
            confirm(f"{question}?", yes)
        if plan.cents:
            _carry_out(payer, api, plan)
        elif not plan.held_back:
            print(f"Nobody is waiting for approval or for a bonus in study {study_id}.")
    if in_doubt or plan.must_run_again:
        raise typer.Exit(1)


def _print_other_debts(study: "Study", found: "Review", listing: "Listing") -> None:
    from server.payments import paying

    key = f"sessions.{found.session}.study_id" if (found.session or 1) > 1 else "study_id"
    for other, count in paying.unsettled_elsewhere(found).items():
        print(f"Your study {other} may still owe {people(count)}. To pay, set {key} to it.")
    for session, count in paying.unsettled_in_other_sessions(found).items():
        step = next_step(study, "pay", session)
        print(f"Session {session} may still owe {people(count)}. To pay, run {step}.")
    if short := paying.promised_more(found, listing):
        print(f"Promised more than this study's reward: {people(len(short))}")
        for entry in short:
            print(f"  {entry.payee}  {money(study, entry.cents - listing.reward)} more")
        print("  Once their bonus is paid, send them that by hand, once. It is not recorded here.")


def _carry_out(payer: "Payer", api: "ProlificApi", plan: "PayPlan") -> None:
    from server.payments import paying

    study = payer.study
    try:
        changed = paying.carry_out(
            payer,
            api,
            plan,
            lambda batch, due: print(f"Prolific has taken batch {batch}: {total(study, due)}."),
        )
    except paying.BonusesInDoubt:
        reports.print_unconfirmed(study, plan.session)
        raise
    if plan.approvals:
        print("Prolific has taken the approvals.")
    reports.print_held_back(study, changed)
    if changed:
        raise UserError("Not every bonus was sent. Run this again in a few minutes.")
    print(
        f"Next: in some minutes, {next_step(study, 'status', plan.session)} shows it all as paid."
    )


@contextmanager
def _connected(folder: Path, session: int) -> "Iterator[tuple[Study, ProlificApi]]":
    from server.recruiters.prolific.api import ProlificApi

    study = load(folder)
    require_session(study, session)
    with closing(ProlificApi()) as api:
        yield study, api


def _extras(study: "Study") -> str:
    return "bonuses" if len(study.settings.design.sessions) == 1 else "later sessions and bonuses"


def _launch_problems(study: "Study") -> list[str]:
    """`check` holds the whole design to the budget. These commands know the places to be opened."""
    from server.admin.launch_check import problems

    return [each for name, found in problems(study).items() if name != "Budget" for each in found]


COMMANDS = (app,)
