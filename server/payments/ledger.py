"""The ledger: every sum that somebody has earned, and how far its payment has got.

Lists, Prolific's API, the budget and the dashboard all read `entries`. Whatever pays must `claim`
its entries first, so that nothing repeats what something else has begun.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from time import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, delete, insert, select, tuple_, update

from server.participants.links import Recruiter
from server.participants.people import Person
from server.payments.earnings import all_payees, earnings
from server.state import get_state, set_state
from study.errors import UserError
from study.settings.recruitment import Payment
from study.storage.tables.money import (
    NOT_OWED,
    PAID_STATUSES,
    PayKind,
    PayStage,
    SubmissionStatus,
    ledger,
)

LAST_BATCH = "last_bonus_batch"
"""Its number is kept, so that the name of a batch that was released is never used again."""

SETTLING_SECONDS = 3600
"""Prolific pays some minutes after it is asked. Until this has passed, no sign is no evidence."""

UNDECIDED = (
    SubmissionStatus.ACTIVE,
    SubmissionStatus.RESERVED,
    SubmissionStatus.AWAITING_REVIEW,
    SubmissionStatus.PROCESSING,
    SubmissionStatus.UNKNOWN,
)
"""A submission with one of these may yet be paid in full."""

ON_A_LIST = (PayStage.RECORDED, PayStage.LISTED)
WITH_PROLIFIC = (PayStage.SENT, PayStage.ACCEPTED)

Sitting = tuple[str, int]
"""A participant and one of their sessions. On Prolific, each has a submission of its own."""

_KEY = ledger.c["participant", "session", "kind"]


@dataclass(frozen=True)
class Entry:
    """One person's base pay or bonus for one session."""

    record: Person
    """Their row of `payees`."""
    kind: PayKind
    cents: int
    stage: PayStage = PayStage.OWED
    batch: str = ""
    at: float = 0
    held_back: str | None = None
    """Why an owed sum is not to be paid as things stand."""
    excess_cents: int = 0
    """Of a part payment, what an approval has paid again since it was claimed."""

    @property
    def participant(self) -> str:
        return str(self.record.participant)

    @property
    def session(self) -> int:
        return int(self.record.session)

    @property
    def sitting(self) -> Sitting:
        return self.participant, self.session

    @property
    def key(self) -> tuple[str, int, PayKind]:
        return self.participant, self.session, self.kind

    @property
    def payee(self) -> str:
        """The id that the recruiter, or else the researcher, knows them by."""
        is_plain = self.record.recruiter == Recruiter.PLAIN
        return self.participant if is_plain else str(self.record.recruiter_id)

    @property
    def is_reward(self) -> bool:
        """Whether Prolific pays it by approving the submission, so that nothing else may."""
        return self.kind is PayKind.BASE and self.record.recruiter == Recruiter.PROLIFIC

    @property
    def is_forfeited(self) -> bool:
        return self.stage is PayStage.OWED and self.record.submission_status in NOT_OWED

    @property
    def has_had_time_to_show(self) -> bool:
        return time() > self.at + SETTLING_SECONDS

    @property
    def is_in_doubt(self) -> bool:
        """Whether the request to pay it had no answer, or was accepted long ago and never shown."""
        overdue = self.stage is PayStage.ACCEPTED and self.has_had_time_to_show
        return self.stage is PayStage.SENT or overdue


def entries(db: Connection, payment: Payment, participant: str | None = None) -> list[Entry]:
    """Every sum above zero, or one participant's, by session and then as people enrolled."""
    stored = select(ledger).filter_by(participant=participant) if participant else select(ledger)
    records = all_payees(db, participant)
    rows = {(row.participant, row.session, row.kind): row for row in db.execute(stored)}
    reconciled = {record.session for record in records if record.submission_status}
    return [e for r in records for e in _entries_of(r, payment, rows, r.session in reconciled)]


def owed(found: Iterable[Entry]) -> list[Entry]:
    """Those that a list or a bonus through the API has yet to take up, held back or not."""
    return [entry for entry in found if entry.stage is PayStage.OWED and not entry.is_reward]


def total_cents(found: Iterable[Entry]) -> int:
    return sum(entry.cents for entry in found)


def by_batch(found: Iterable[Entry]) -> dict[str, list[Entry]]:
    """Oldest first."""
    batches: dict[str, list[Entry]] = {}
    for entry in sorted(found, key=lambda entry: _number(entry.batch)):
        batches.setdefault(entry.batch, []).append(entry)
    return batches


def claim(db: Connection, payment: Payment, due: Sequence[Entry], stage: PayStage) -> str:
    """Record owed sums as a new batch, and return its name. Use an exclusive transaction."""
    still_owed = {entry.key: entry.cents for entry in owed(entries(db, payment))}
    if any(still_owed.get(entry.key) != entry.cents for entry in due):
        raise UserError("Another command has just changed what is owed. Run this again after it.")
    names = db.scalars(select(ledger.c.batch).distinct())
    number = 1 + max([get_state(db, LAST_BATCH) or 0, *map(_number, names)])
    set_state(db, LAST_BATCH, number)
    batch = f"{number}-{datetime.now(UTC):%Y-%m-%d}"
    shared = {"batch": batch, "stage": stage, "at": time()}
    rows = [dict(zip(_KEY.keys(), e.key, strict=True), cents=e.cents, **shared) for e in due]
    db.execute(insert(ledger), rows)
    return batch


def advance(db: Connection, claimed: Sequence[Entry], batch: str, stage: PayStage) -> None:
    db.execute(update(ledger).where(_unpaid(claimed, batch)).values(stage=stage))


def release(db: Connection, claimed: Sequence[Entry], batch: str) -> None:
    """Make sums owed again, once it is certain that they were not paid."""
    db.execute(delete(ledger).where(_unpaid(claimed, batch)))


def record_as_paid(db: Connection, payment: Payment, paid: Sequence[Entry]) -> None:
    """Whatever stage they had reached. Use an exclusive transaction."""
    if unclaimed := owed(paid):
        claim(db, payment, unclaimed, PayStage.PAID)
    for batch, claimed in by_batch(entry for entry in paid if entry.batch).items():
        advance(db, claimed, batch, PayStage.PAID)


def _unpaid(claimed: Sequence[Entry], batch: str) -> ColumnElement[bool]:
    """Naming the batch leaves alone a sum that has since been released and claimed again."""
    chosen = tuple_(*_KEY).in_([entry.key for entry in claimed])
    return chosen & (ledger.c.batch == batch) & (ledger.c.stage != PayStage.PAID)


def _entries_of(
    record: Person, payment: Payment, rows: dict[tuple[str, int, str], Any], reconciled: bool
) -> Iterator[Entry]:
    earned = earnings(payment, record)
    for kind, cents in (PayKind.BASE, earned.base_cents), (PayKind.BONUS, earned.bonus_cents):
        if row := rows.get((record.participant, record.session, kind)):
            approved = not record.finished_at and record.submission_status in PAID_STATUSES
            excess = max(0, row.cents - cents) if approved else 0
            stored = row.cents, PayStage(row.stage), row.batch, row.at
            yield Entry(record, kind, *stored, excess_cents=excess)
        elif cents and kind is PayKind.BASE and record.submission_status in PAID_STATUSES:
            yield Entry(record, kind, cents, PayStage.PAID)
        elif cents:
            yield Entry(record, kind, cents, held_back=_held_back(record, reconciled))


def _held_back(record: Person, reconciled: bool) -> str | None:
    """One unknown id fails Prolific's whole form, and a part payment could follow a full one."""
    status = record.submission_status
    if record.recruiter != Recruiter.PROLIFIC or (record.finished_at and not reconciled):
        return None
    if status is None:
        return "no export or status so far has covered them"
    if status in NOT_OWED:
        return str(status)
    if not record.finished_at and status in UNDECIDED:
        return "withdrew part-way, and has yet to return the study"
    return None


def _number(batch: str) -> int:
    return int(batch.partition("-")[0])
