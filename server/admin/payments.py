"""Bonuses: computed from the stored answers, and listed for payment once only."""

from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Select, select, update

from server.participants.links import Recruiter
from server.state import BACKED_UP_AT, get_state, set_state
from study.errors import UserError
from study.files import replacing
from study.folder import Study
from study.settings.recruitment import Payment
from study.storage.database import snapshot, transaction
from study.storage.tables import Source, identities, participants

_known = identities.c


def bonus_cents(payment: Payment, hit_rate: float) -> int:
    return round(100 * payment.max_bonus * hit_rate)


def unlisted(db: Connection, payment: Payment) -> dict[str, int]:
    """The bonus in cents of each finisher who has not been listed, with usable data or not."""
    rows = db.execute(_finishers().where(_known.bonus_batch.is_(None)))
    return {row.participant: bonus_cents(payment, row.hit_rate) for row in rows}


def record_batch(study: Study, *, restored: bool = False) -> str | None:
    """Record all that is owed as listed, and return the batch's name. None if nothing is owed.

    A backup is refused until it is `restored`, that is, declared to be the live study from now on.
    """
    with transaction(study.engine, exclusive=True) as db:
        if restored:
            set_state(db, BACKED_UP_AT, None)
        if taken := get_state(db, BACKED_UP_AT):
            raise UserError(
                f"This is a backup from {taken}, which knows of no bonus listed since, so it could"
                " pay people twice. Use the live study. If this copy has taken its place, add"
                " --restored, and strike out whoever you have paid since then."
            )
        bonuses = {who: c for who, c in unlisted(db, study.settings.payment).items() if c}
        batch = f"{len(batches(db)) + 1}-{datetime.now(UTC):%Y-%m-%d}"
        for participant, cents in bonuses.items():
            listed = update(identities).filter_by(participant=participant)
            db.execute(listed.values(bonus_cents=cents, bonus_batch=batch))
    return batch if bonuses else None


def batches(db: Connection) -> list[str]:
    names = db.scalars(select(_known.bonus_batch).where(_known.bonus_batch.is_not(None)).distinct())
    return sorted(names, key=lambda name: int(name.partition("-")[0]))


def write_batch(study: Study, batch: str) -> dict[Path, dict[str, int]]:
    """Write a recorded batch as lines of `id,amount`, in a file for each recruiter's listing."""
    lists: dict[Path, dict[str, int]] = defaultdict(dict)
    with snapshot(study.engine) as db:
        for row in db.execute(_finishers().where(_known.bonus_batch == batch)):
            name = "-".join(filter(None, ["bonuses", batch, row.recruiter, row.listing]))
            payee = row.participant if row.recruiter == Recruiter.PLAIN else row.recruiter_id
            lists[study.folder / "payments" / f"{name}.csv"][payee] = row.bonus_cents
        if not lists:
            known = ", ".join(batches(db)) or "none"
            raise UserError(f"There is no batch {batch!r}. The batches so far: {known}.")
    try:
        for path, bonuses in lists.items():
            with replacing(path) as scratch:
                scratch.touch(mode=0o600)
                # Prolific reads the amount in pounds or dollars, not in pence or cents.
                lines = (f"{payee},{cents / 100:.2f}\n" for payee, cents in bonuses.items())
                scratch.write_text("".join(lines), encoding="utf-8")
    except OSError as error:
        raise UserError(
            f"Batch {batch} is recorded, but its list could not be written: {error}. Fix that,"
            f" then run `curriculab payments --reprint {batch}`."
        ) from None
    return lists


def _finishers() -> Select[*tuple[Any, ...]]:
    return (
        select(identities)
        .join(participants)
        .where(participants.c.source == Source.HUMAN, _known.hit_rate.is_not(None))
        .order_by(participants.c.finished_at)
    )
