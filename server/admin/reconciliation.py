"""Comparing Prolific's record of who was paid with the study's record of who gave data."""

import re
from enum import StrEnum
from pathlib import Path

from sqlalchemy import select

from server.participants.links import VALID_ID, Recruiter
from server.participants.people import Person
from study.folder import Study
from study.sheets import read_sheet
from study.storage.database import snapshot
from study.storage.tables import Status, identities, participants

STATUSES = (
    "APPROVED",
    "PARTIALLY APPROVED",
    "AWAITING REVIEW",
    "SCREENED OUT",
    "ACTIVE",
    "RESERVED",
    "REJECTED",
    "TIMED OUT",
    "RETURNED",
)
"""Of a person's several submissions, the one that is earliest here stands for them."""

HIDDEN_IDS = ("CONSENT_REVOKED", "DATA_EXPIRED")


class Finding(StrEnum):
    PAID_WITHOUT_DATA = "Paid, without complete data"
    WAITING_WITHOUT_DATA = "Awaiting review, without complete data"
    DATA_WITHOUT_PAY = "Complete data, but no pay"
    RETURNED = "Returned the study"
    READY = "Complete data, ready to approve"
    SETTLED = "Complete data, and paid"
    OTHER_LISTING = "From another of your Prolific studies, whose own export covers them"
    HIDDEN = "Rows whose id Prolific has removed"


def reconcile(study: Study, export: Path) -> dict[Finding, dict[str, str]]:
    """Under each finding, the Prolific ids that it applies to, each with what happened."""
    statuses, hidden = _read_export(export)
    query = select(participants, *identities.c["recruiter_id", "listing"]).join(identities)
    with snapshot(study.engine) as db:
        rows = db.execute(query.where(identities.c.recruiter == Recruiter.PROLIFIC))
        people = {row.recruiter_id.lower(): row for row in rows}
    # An export covers one listing, so those from another, such as a pilot, are not missing from it.
    covered = {people[known].listing for known in statuses.keys() & people.keys()}
    elsewhere = [i for i, p in people.items() if covered and p.listing not in {*covered, ""}]

    found: dict[Finding, dict[str, str]] = {finding: {} for finding in Finding}
    found[Finding.HIDDEN] = dict.fromkeys(hidden, "")
    found[Finding.OTHER_LISTING] = dict.fromkeys(elsewhere, "")
    for prolific_id in sorted((statuses.keys() | people.keys()) - set(elsewhere)):
        status, person = statuses.get(prolific_id), people.get(prolific_id)
        description = f"{(status or 'not in the export').lower()}; {_progress(person)}"
        if finding := _finding(status, person is not None and person.status == Status.FINISHED):
            found[finding][prolific_id] = description
        if status == "RETURNED":
            found[Finding.RETURNED][prolific_id] = description
    return found


def _finding(status: str | None, has_data: bool) -> Finding | None:
    if status in ("APPROVED", "PARTIALLY APPROVED"):
        return Finding.SETTLED if has_data else Finding.PAID_WITHOUT_DATA
    if status == "AWAITING REVIEW":
        return Finding.READY if has_data else Finding.WAITING_WITHOUT_DATA
    return Finding.DATA_WITHOUT_PAY if has_data else None


def _progress(person: Person | None) -> str:
    if person is None:
        return "never consented here"
    if person.status == Status.WITHDRAWN:
        return "finished, then withdrew" if person.finished_at else "withdrew"
    if person.status == Status.FAILED_CHECK:
        return "failed the comprehension check"
    return f"answered {person.answered} of {person.trial_count or 'the'} trials"


def _read_export(path: Path) -> tuple[dict[str, str], list[str]]:
    statuses: dict[str, str] = {}
    hidden = []
    for row in read_sheet(path, ["Participant id", "Status"], max_bytes=50_000_000):
        prolific_id = row.text("Participant id")
        if prolific_id.upper() in HIDDEN_IDS:
            hidden.append(f"row {row.number}")
            continue
        if row.is_blank("Participant id") or not re.fullmatch(VALID_ID, prolific_id):
            raise row.problem("Participant id", "is not an id. Download the export again")
        status = re.sub(r"[\s_-]+", " ", row.text("Status")).upper()
        if status not in STATUSES:
            raise row.problem("Status", f"is not one of {', '.join(STATUSES)}")
        before = statuses.get(prolific_id.lower(), status)
        statuses[prolific_id.lower()] = min(before, status, key=STATUSES.index)
    return statuses, hidden
