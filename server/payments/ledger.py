"""Bonuses: who is owed one, the record that stops a second payment, and lists to pay by hand.

Lists and Prolific's API both `claim` a bonus before they act, so neither repeats the other.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from time import time

from sqlalchemy import Connection, bindparam, delete, exists, insert, select, update

from server.participants.links import Recruiter
from server.participants.people import Person
from server.payments.earnings import PAYEES, earnings
from server.recruiters.prolific import MAX_BONUSES
from server.state import BACKED_UP_AT, get_state, set_state
from study.errors import UserError
from study.files import replacing
from study.folder import Study
from study.settings.recruitment import Payment
from study.storage.database import snapshot, transaction
from study.storage.tables import identities
from study.storage.tables.money import BonusStage, SubmissionStatus, bonuses

LAST_BATCH = "last_bonus_batch"
"""Its number is kept, so that the name of a batch that was released is never used again."""

UNDECIDED = (
    SubmissionStatus.ACTIVE,
    SubmissionStatus.RESERVED,
    SubmissionStatus.AWAITING_REVIEW,
    SubmissionStatus.UNKNOWN,
)
"""A submission with one of these may yet be paid in full."""


@dataclass(frozen=True)
class Bonus:
    participant: str
    payee: str
    """The id that the recruiter, or else the researcher, knows them by."""
    cents: int
    held_back: str | None = None
    """Why it is not to be paid as things stand."""


def unclaimed(db: Connection, payment: Payment) -> list[Bonus]:
    """Every bonus that is neither listed nor sent, with usable data or not. Some may be zero."""
    records = db.execute(PAYEES).all()
    reconciled = any(record.submission_status for record in records)
    return [
        Bonus(record.participant, _payee(record), cents, _held_back(record, reconciled))
        for record in records
        if not record.bonus_batch
        and ((cents := earnings(payment, record).extra_cents) or record.finished_at)
    ]


def require_live(db: Connection, *, restored: bool = False) -> None:
    """Refuse a backup until it is `restored`, that is, declared to be the live study."""
    if restored:
        set_state(db, BACKED_UP_AT, None)
    if taken := get_state(db, BACKED_UP_AT):
        raise UserError(
            f"This is a backup from {taken}, which knows of nothing since, so it could pay people"
            " twice. Use the live study. If this copy has taken its place, say so with `curriculab"
            " payments --restored` or `curriculab prolific pay --restored`, and strike out whoever"
            " you have paid by hand since then."
        )


def claim(db: Connection, due: Sequence[Bonus], stage: BonusStage) -> str:
    """Record bonuses as a new batch, and return its name. Call this in an exclusive transaction."""
    names = db.scalars(select(identities.c.bonus_batch).distinct())
    number = 1 + max([get_state(db, LAST_BATCH) or 0, *map(_number, filter(None, names))])
    set_state(db, LAST_BATCH, number)
    batch = f"{number}-{datetime.now(UTC):%Y-%m-%d}"
    people, now = [bonus.participant for bonus in due], time()
    taken = identities.c.participant.in_(people), identities.c.bonus_batch.is_not(None)
    if db.scalar(select(exists().where(*taken))):
        raise UserError("Another command is paying the same bonuses. Run this again after it.")
    each = update(identities).where(identities.c.participant == bindparam("who"))
    amounts = [{"who": bonus.participant, "bonus_cents": bonus.cents} for bonus in due]
    db.execute(each.values(bonus_batch=batch), amounts)
    db.execute(insert(bonuses), [{"participant": who, "stage": stage, "at": now} for who in people])
    return batch


def release(db: Connection, people: Sequence[str], batch: str) -> None:
    """Undo a claim, once it is certain that nothing was paid. A later claim is left alone."""
    in_batch = identities.c.participant.in_(people), identities.c.bonus_batch == batch
    claimed = list(db.scalars(select(identities.c.participant).where(*in_batch)))
    db.execute(delete(bonuses).where(bonuses.c.participant.in_(claimed)))
    db.execute(update(identities).where(*in_batch).values(bonus_cents=None, bonus_batch=None))


def advance(db: Connection, people: Sequence[str], stage: BonusStage) -> None:
    unpaid = update(bonuses).where(bonuses.c.stage != BonusStage.PAID)
    db.execute(unpaid.where(bonuses.c.participant.in_(people)).values(stage=stage))


def is_by_hand(record: Person) -> bool:
    """Whether a bonus was claimed for a list, and not for the API."""
    stages = None, BonusStage.RECORDED, BonusStage.LISTED
    return bool(record.bonus_batch) and record.bonus_stage in stages


def record_batch(study: Study, *, restored: bool = False) -> str | None:
    """Claim all that is owed for a list, and return the batch's name. None if nothing is owed."""
    prolific = study.settings.recruitment.prolific
    if restored and prolific and prolific.study_id:
        raise UserError(
            "Bonuses may have been paid through Prolific's API since this backup, and a list would"
            " repeat them. Run `curriculab prolific pay --restored`, which looks them up first."
        )
    with transaction(study.engine, exclusive=True) as db:
        require_live(db, restored=restored)
        due = [b for b in unclaimed(db, study.settings.payment) if b.cents and not b.held_back]
        return claim(db, due, BonusStage.RECORDED) if due else None


def batches(db: Connection, *, unwritten: bool = False) -> list[str]:
    """The batches to pay by hand, oldest first. One is `unwritten` if its command was cut short."""
    query = PAYEES.where(bonuses.c.stage == BonusStage.RECORDED) if unwritten else PAYEES
    return sorted({r.bonus_batch for r in db.execute(query) if is_by_hand(r)}, key=_number)


def write_batch(study: Study, batch: str) -> dict[Path, list[Bonus]]:
    """Write a recorded batch as lines of `id,amount`, in a file for each form to paste it into."""
    with snapshot(study.engine) as db:
        records = list(
            filter(is_by_hand, db.execute(PAYEES.where(identities.c.bonus_batch == batch)))
        )
        if not records:
            known = ", ".join(batches(db)) or "none"
            raise UserError(f"There is no list for batch {batch!r}. The lists so far: {known}.")
    lists = {study.folder / "payments" / name: due for name, due in _lists(batch, records).items()}
    try:
        for path, due in lists.items():
            with replacing(path) as scratch:
                scratch.touch(mode=0o600)
                scratch.write_text(bonus_lines({b.payee: b.cents for b in due}), encoding="utf-8")
    except OSError as error:
        raise UserError(
            f"Batch {batch} is recorded, but its list could not be written: {error}. Fix that,"
            " then run `curriculab payments` again."
        ) from None
    return lists


def mark_listed(study: Study, lists: dict[Path, list[Bonus]]) -> None:
    """Call this once the researcher has been told of the files. Until then they are made again."""
    with transaction(study.engine) as db:
        for due in lists.values():
            advance(db, [bonus.participant for bonus in due], BonusStage.LISTED)


def bonus_lines(cents: dict[str, int]) -> str:
    """Prolific reads each amount in pounds or dollars, not in pence or cents."""
    return "".join(f"{payee},{amount / 100:.2f}\n" for payee, amount in cents.items())


def _lists(batch: str, records: Sequence[Person]) -> dict[str, list[Bonus]]:
    listings = defaultdict(list)
    for record in records:
        bonus = Bonus(record.participant, _payee(record), record.bonus_cents)
        listings[record.recruiter, record.listing].append(bonus)
    lists = {}
    for (recruiter, listing), due in listings.items():
        size = MAX_BONUSES if recruiter == Recruiter.PROLIFIC else len(due)
        for start in range(0, len(due), size):
            part = f"part{1 + start // size}" if len(due) > size else ""
            name = "-".join(filter(None, ["bonuses", batch, recruiter, listing, part]))
            lists[f"{name}.csv"] = due[start : start + size]
    return lists


def _held_back(record: Person, reconciled: bool) -> str | None:
    """One unknown id fails Prolific's whole form, and a part payment could follow a full one."""
    status = record.submission_status
    if record.recruiter != Recruiter.PROLIFIC or (record.finished_at and not reconciled):
        return None
    if status is None:
        return "no export or status so far has covered them"
    if status in (SubmissionStatus.ABSENT, SubmissionStatus.REJECTED):
        return str(status)
    if not record.finished_at and status in UNDECIDED:
        return "withdrew part-way, and has yet to return the study"
    return None


def _payee(record: Person) -> str:
    return str(record.participant if record.recruiter == Recruiter.PLAIN else record.recruiter_id)


def _number(batch: str) -> int:
    return int(batch.partition("-")[0])
