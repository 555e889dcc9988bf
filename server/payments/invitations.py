"""Inviting exactly the people who are due for a later session.

People fall due and lapse one by one, and the list of ids that a published Prolific study is limited
to cannot be changed. So the study is limited to a participant group, whose members can.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from http import HTTPStatus

from server.participants.links import Recruiter
from server.participants.people import Person
from server.participants.sessions import Attendance, people_who_are
from server.payments.places import holds_a_place, maximum_cost, places_stalled
from server.payments.reconciliation import Case
from server.recruiters.prolific.api import Listing, NotDone, ProlificApi
from server.recruiters.prolific.study_file import listing_id
from study.folder import Study
from study.storage.database import snapshot

INVITED = (Attendance.DUE, Attendance.BEGUN)
"""Somebody who has begun in time may finish at any time, and needs the link to do so."""


@dataclass(frozen=True)
class Invitations:
    """How a session's Prolific study must change to be open to those who are due, and no others."""

    to_add: list[str]
    to_remove: list[str]
    awaited: int
    """People who are due, and have yet to take a place."""
    places: int
    """The total that gives each of them one."""
    must_open: bool
    """Whether the study is a draft, is short of those places, or has stopped."""


def from_prolific(study: Study, session: int, *states: Attendance) -> list[Person]:
    with snapshot(study.engine) as db:
        found = people_who_are(db, session, *states)
    return [person for person in found if person.recruiter == Recruiter.PROLIFIC]


def plan_invitations(
    study: Study, session: int, listing: Listing, cases: Sequence[Case], members: Sequence[str]
) -> Invitations:
    """`listing` and `cases` are that session's. Reconcile the first before, to find made-up ids."""
    due = {person.recruiter_id.lower() for person in from_prolific(study, session, *INVITED)}
    holders = [case.submission.prolific_id.lower() for case in cases if holds_a_place(case)]
    awaited = len(due.difference(holders))
    places = len(holders) + awaited
    is_closed = listing.is_draft or listing.has_stopped or places > listing.total_available_places
    to_add, to_remove = sorted(due.difference(members)), sorted(set(members) - due)
    return Invitations(to_add, to_remove, awaited, places, bool(awaited) and is_closed)


def most_for_all_sessions(study: Study, api: ProlificApi, cases: Sequence[Case]) -> float:
    """In cents, with fees and tax, if every open place is taken and everybody returns.

    `cases` are the first session's.
    """
    first = api.listing(listing_id(study))
    places = first.total_available_places - places_stalled(first, cases)
    return maximum_cost(study, first, api.cost(first.id), cases).cents_for(places)


def invite(api: ProlificApi, group: str, prolific_ids: Sequence[str]) -> dict[str, str]:
    """Return what Prolific said of each id that it refused. One bad id must not keep others out."""
    try:
        api.add_members(group, prolific_ids)
    except NotDone as error:
        if error.status != HTTPStatus.BAD_REQUEST:
            raise
        if len(prolific_ids) == 1:
            return {prolific_ids[0]: str(error)}
        half = len(prolific_ids) // 2
        return invite(api, group, prolific_ids[:half]) | invite(api, group, prolific_ids[half:])
    return {}
