"""Paying by hand: lists to paste into a recruiter's form, and the researcher's word on them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from server.participants.links import Recruiter
from server.payments import ledger
from server.payments.budget import require_lists_within_budget
from server.payments.earnings import all_payees, earnings
from server.payments.ledger import ON_A_LIST, WITH_PROLIFIC, Entry
from server.payments.payer import Payer
from server.payments.promises import stored_promise
from server.payments.review import Review, read_entries
from server.recruiters.prolific import MAX_BONUSES
from server.recruiters.prolific.study_file import listing_id
from study.errors import UserError
from study.files import replacing
from study.folder import Study
from study.storage.database import snapshot, transaction
from study.storage.tables.money import PayKind, PayStage

FOLDER = "payments"
APPROVALS = "approve"
"""Begins the name of a list of ids whose base pay comes from approving them on Connect."""


def record_batch(payer: Payer, review: Review) -> str | None:
    """Claim all that is due for a list, and return the batch's name. None if nothing is due."""
    study, unwritten = payer.study, any(e.stage is PayStage.RECORDED for e in review.entries)
    if not review.due and not unwritten:  # a list that is written late must leave a mark too
        return None
    cost = payer.api.cost(listing_id(study)) if payer.api else None
    require_lists_within_budget(study, review.entries, review.due, cost)
    with payer.recording() as db:
        if review.due:
            return ledger.claim(db, study.settings.payment, review.due, PayStage.RECORDED)
    return None


def unwritten_batches(study: Study) -> list[str]:
    """Those that are recorded, and whose files the researcher has yet to be told of."""
    return list(_batches(study, PayStage.RECORDED))


def count_without_bonus(study: Study, session: int | None = None) -> int:
    """Finishers who were offered a bonus, and earned none of it."""
    payment = study.settings.payment
    with snapshot(study.engine) as db:
        finishers = [r for r in all_payees(db) if r.finished_at and session in (None, r.session)]
    offered = [
        record
        for record in finishers
        if stored_promise(payment, record.promised).of_session(record.session).max_bonus
    ]
    return sum(not earnings(payment, record).bonus_cents for record in offered)


def credits_by_hand(study: Study) -> dict[int, list[str]]:
    """By session, the survey codes of SONA's finishers whose browser could not credit them."""
    codes = defaultdict(list)
    with snapshot(study.engine) as db:
        for record in all_payees(db):
            if record.recruiter == Recruiter.SONA and record.session > 1 and record.finished_at:
                codes[record.session].append(record.recruiter_id)
    return codes


def write_batch(study: Study, batch: str) -> dict[Path, list[Entry]]:
    """Write what is unpaid of a recorded batch, in a file for each form to paste it into."""
    unpaid = _batches(study, *ON_A_LIST)
    if batch not in unpaid:
        known = ", ".join(unpaid) or "none"
        raise UserError(f"There is no unpaid list for batch {batch!r}. The unpaid lists: {known}.")
    lists = {
        study.folder / FOLDER / name: due for name, due in _files(batch, unpaid[batch]).items()
    }
    try:
        for path, due in lists.items():
            with replacing(path) as scratch:
                scratch.touch(mode=0o600)
                scratch.write_text(_text(due), encoding="utf-8")
        for path in set(_written(study, batch)) - lists.keys():
            path.unlink()
    except OSError as error:
        raise UserError(
            f"Batch {batch} is recorded, but its list could not be written: {error}. Fix that,"
            " then run `curriculab payments` again."
        ) from None
    return lists


def mark_listed(study: Study, batch: str, lists: dict[Path, list[Entry]]) -> None:
    """Call this once the researcher has been told of the files. Until then they are made again."""
    with transaction(study.engine) as db:
        for due in lists.values():
            ledger.advance(db, due, batch, PayStage.LISTED)


def declare_paid(payer: Payer, names: Sequence[str], session: int | None = None) -> list[Entry]:
    """The researcher has paid these batches, or these people all that they are owed."""
    unpaid = [e for e in read_entries(payer.study) if e.stage is not PayStage.PAID]
    paid = _named(payer.study, unpaid, names, session, "is waiting to be paid")
    with payer.recording() as db:
        ledger.record_as_paid(db, payer.study.settings.payment, paid)
    return paid


def declare_unpaid(payer: Payer, names: Sequence[str], session: int | None = None) -> list[Entry]:
    """The researcher has seen that these batches or people were never paid, so they are owed."""
    study = payer.study
    begun = [e for e in read_entries(study) if e.stage in (*ON_A_LIST, *WITH_PROLIFIC)]
    unpaid = _named(study, begun, names, session, "is on an unpaid list or in doubt")
    for entry in unpaid:
        if entry.stage in WITH_PROLIFIC and not entry.has_had_time_to_show:
            raise UserError(
                f"Batch {entry.batch} was sent less than an hour ago, and may yet be paid. Wait."
            )
    with payer.recording() as db:
        for batch, released in ledger.by_batch(unpaid).items():
            for path in _written(study, batch):  # pasting it later would pay twice
                path.unlink()
            ledger.release(db, released, batch)
    return unpaid


def bonus_lines(cents: dict[str, int]) -> str:
    """Prolific reads each amount in pounds or dollars, not in pence or cents."""
    return "".join(f"{payee},{amount / 100:.2f}\n" for payee, amount in cents.items())


def _batches(study: Study, *stages: PayStage) -> dict[str, list[Entry]]:
    return ledger.by_batch(entry for entry in read_entries(study) if entry.stage in stages)


def _named(
    study: Study, found: Sequence[Entry], names: Sequence[str], session: int | None, state: str
) -> list[Entry]:
    """Prolific's rewards are left out, as only Prolific's own record settles them."""
    chosen: dict[tuple[str, int, PayKind], Entry] = {}
    has_several = len(study.settings.design.sessions) > 1
    state += f" in session {session}" if session and has_several else ""
    for name in names:
        wanted = name.strip().lower()
        matches = {
            entry.key: entry
            for entry in found
            if wanted in {entry.batch, entry.participant, entry.payee.lower()} - {""}
            and not entry.is_reward
            and session in (None, entry.session)
        }
        is_person = any(entry.batch != wanted for entry in matches.values())
        if is_person and session is None and has_several:
            raise UserError(
                f"Say with --session which of {name}'s sessions you mean. Nothing was recorded."
            )
        if not matches:
            raise UserError(f"No batch or person called {name!r} {state}. Nothing was recorded.")
        chosen |= matches
    return list(chosen.values())


def _purpose(entry: Entry) -> str:
    if entry.kind is PayKind.BONUS:
        return "bonuses"
    return APPROVALS if entry.record.recruiter == Recruiter.CONNECT else "base-pay"


def _text(due: Sequence[Entry]) -> str:
    """A list of approvals has no amounts, so that no bonus form can take it."""
    if _purpose(due[0]) == APPROVALS:
        return "".join(f"{entry.payee}\n" for entry in due)
    return bonus_lines({entry.payee: entry.cents for entry in due})


def _files(batch: str, found: Sequence[Entry]) -> dict[str, list[Entry]]:
    forms = defaultdict(list)
    for entry in found:
        session = f"session{entry.session}" if entry.session > 1 else ""
        forms[_purpose(entry), entry.record.recruiter, session, entry.record.listing].append(entry)
    files = {}
    for (purpose, recruiter, session, listing), due in forms.items():
        size = MAX_BONUSES if recruiter == Recruiter.PROLIFIC else len(due)
        for start in range(0, len(due), size):
            part = f"part{1 + start // size}" if len(due) > size else ""
            name = "-".join(filter(None, [purpose, batch, recruiter, session, listing, part]))
            files[f"{name}.csv"] = due[start : start + size]
    return files


def _written(study: Study, batch: str) -> list[Path]:
    folder, purposes = study.folder / FOLDER, ("bonuses", "base-pay", APPROVALS)
    return [path for purpose in purposes for path in folder.glob(f"{purpose}-{batch}-*.csv")]
