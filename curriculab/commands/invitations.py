"""What `prolific publish`, `top-up` and `status` do for a later session."""

from collections.abc import Sequence
from time import time
from typing import TYPE_CHECKING

import typer

from curriculab.commands.pay_reports import money, people
from curriculab.commands.spending import confirm, next_step, require_open, require_served, stop_at
from study.errors import UserError

if TYPE_CHECKING:
    from server.payments.invitations import Invitations
    from server.payments.reconciliation import Case
    from server.recruiters.prolific.api import Listing, ProlificApi
    from study.folder import Study


def invite_who_is_due(
    study: "Study", api: "ProlificApi", session: int, *, yes: bool, unreachable: bool
) -> None:
    """Open a session's study to those who are due now, and close it to everybody else."""
    from server.payments import invitations, places, review
    from server.payments.payer import Payer
    from server.recruiters.prolific import study_file

    study_id = study_file.listing_id(study, session)
    if not (group := study_file.group_id(study, session)):
        raise UserError(
            f"{study_file.table_name(session)}.group_id is not set. Set it to the id of the"
            " participant group that this session's study is limited to. To invite people by hand"
            f" instead, {next_step(study, 'status', session)} lists them."
        )
    Payer(study, api).require_right()  # a copy does not know who is due
    first_cases, cases = review.read_cases(study, api), review.read_cases(study, api, session)
    listing = api.listing(study_id)
    plan = invitations.plan_invitations(study, session, listing, cases, api.members(group))
    if plan.to_remove:
        api.remove_members(group, plan.to_remove)
        print(f"No longer invited, as they are done, late or have withdrawn: {len(plan.to_remove)}")
    refused = {}
    if plan.to_add or plan.must_open:
        if not unreachable:
            require_served(study, listing)
        _stop_at_problems(study, api, session, listing, can_ask=not yes)
        _show_cost(study, api, session, listing, plan, first_cases)
        confirm("Publish it?" if listing.is_draft else "Open it to them?", yes)
        refused = invitations.invite(api, group, plan.to_add) if plan.to_add else {}
        if plan.must_open:
            listing = require_open(study, places.open_places(api, listing, plan.places), session)
        print(f"Invited {people(len(plan.to_add) - len(refused))}.", end=" ")
    else:
        print("Nobody new is due.", end=" ")
    print(f"Session {session}'s study is {listing.status.lower()} on Prolific.")
    for prolific_id, reason in refused.items():
        print(f"PROBLEM: {prolific_id} could not be invited. {reason}")
    _print_who_is_waiting(study, session)
    if refused:
        raise typer.Exit(1)


def print_status(
    study: "Study", api: "ProlificApi", session: int, listing: "Listing", cases: "Sequence[Case]"
) -> str:
    """Say who has been invited, and return the command to run next."""
    from server.participants.sessions import Attendance
    from server.payments import invitations, review
    from server.recruiters.prolific.study_file import group_id

    review.read_cases(study, api)
    found = {state: invitations.from_prolific(study, session, state) for state in Attendance}
    counts = ", ".join(f"{len(some)} {state}" for state, some in found.items())
    print(f"Session {session}'s study {listing.id} is {listing.status.lower()}. People: {counts}.")
    if listing.status == "ACTIVE" and not (found[Attendance.WAITING] or found[Attendance.DUE]):
        print("Once nobody else is to come or still taking part, stop it on Prolific's site.")
    if not (group := group_id(study, session)):
        if due := [person.recruiter_id for person in found[Attendance.DUE]]:
            print(f"Due now, to paste into Prolific: {','.join(due)}")
        return "pay"
    plan = invitations.plan_invitations(study, session, listing, cases, api.members(group))
    if plan.to_add:
        print(f"Due, and not yet invited: {len(plan.to_add)}")
    if plan.to_remove:
        print(f"Invited, and no longer due: {len(plan.to_remove)}")
    if plan.to_add or plan.must_open or listing.is_draft or found[Attendance.WAITING]:
        return "publish"
    return "pay"


def _stop_at_problems(
    study: "Study", api: "ProlificApi", session: int, listing: "Listing", can_ask: bool
) -> None:
    """People were promised this session, so a problem with the first does not keep them out."""
    from server.payments.checks import code_problems, session_pay_problems
    from server.recruiters.prolific.drafting import disagreements
    from study.storage.database import snapshot

    with snapshot(study.engine) as db:
        about_pay = list(session_pay_problems(study, session, db))
    found = [*code_problems(study), *disagreements(study, listing, api.cost(listing.id), session)]
    if listing.is_draft:
        stop_at(found + about_pay)
    if not can_ask:  # a published reward cannot be changed, so only the others stop it
        stop_at(found)
    for problem in found + about_pay:
        print(f"PROBLEM: {problem}")


def _show_cost(
    study: "Study",
    api: "ProlificApi",
    session: int,
    listing: "Listing",
    plan: "Invitations",
    first_cases: "Sequence[Case]",
) -> None:
    from server.payments.invitations import most_for_all_sessions
    from server.recruiters.prolific.study_file import prolific_table

    rewards = api.cost(listing.id).with_fees(plan.awaited * listing.reward)
    most, budget = most_for_all_sessions(study, api, first_cases), prolific_table(study).budget
    print(
        f"Due for session {session}, and yet to take a place: {people(plan.awaited)}. At"
        f" {money(study, listing.reward)} each, that is {money(study, rewards)} with fees and tax."
        f" All sessions together cost at most {money(study, most)}, with bonuses."
    )
    if budget and round(most) > round(100 * budget):
        stop_at([f"That is over recruitment.prolific.budget, {money(study, 100 * budget)}."])


def _print_who_is_waiting(study: "Study", session: int) -> None:
    from server.participants.sessions import Attendance
    from server.payments.invitations import from_prolific

    if waiting := from_prolific(study, session, Attendance.WAITING):
        hours = (min(person.opens_at for person in waiting) - time()) / 3600
        print(f"Not due yet: {people(len(waiting))}, the first of them in {hours:.1f} hours.")
    print(f"Next: {next_step(study, 'publish', session)} every hour, while anybody is to come.")
