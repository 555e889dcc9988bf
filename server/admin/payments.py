"""Bonuses: computed from the stored answers, and listed for payment once only."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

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


@dataclass(frozen=True)
class Bonus:
    participant: str
    recruiter: str
    recruiter_id: str
    cents: int


def bonus_cents(payment: Payment, hit_rate: float) -> int:
    return round(100 * payment.max_bonus * hit_rate)


def owed(db: Connection, payment: Payment) -> list[Bonus]:
    """Every finisher's bonus that has not been listed, whether or not their data is usable."""
    rows = db.execute(_finishers().where(_known.bonus_batch.is_(None)))
    bonuses = [Bonus(*row[:3], bonus_cents(payment, row.hit_rate)) for row in rows]
    return [bonus for bonus in bonuses if bonus.cents]


def earned_nothing(db: Connection, payment: Payment) -> int:
    unlisted = db.execute(_finishers().where(_known.bonus_batch.is_(None)))
    return sum(not bonus_cents(payment, row.hit_rate) for row in unlisted)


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
        bonuses = owed(db, study.settings.payment)
        batch = f"{len(batches(db)) + 1}-{datetime.now(UTC):%Y-%m-%d}"
        for bonus in bonuses:
            listed = update(identities).where(_known.participant == bonus.participant)
            db.execute(listed.values(bonus_cents=bonus.cents, bonus_batch=batch))
    return batch if bonuses else None


def batches(db: Connection) -> list[str]:
    names = db.scalars(select(_known.bonus_batch).where(_known.bonus_batch.is_not(None)).distinct())
    return sorted(names, key=lambda name: int(name.partition("-")[0]))


def write_batch(study: Study, batch: str) -> dict[Path, list[Bonus]]:
    """Write a recorded batch as lines of `id,amount`, in a file for each recruiter's listing."""
    lists = defaultdict(list)
    with snapshot(study.engine) as db:
        for row in db.execute(_finishers().where(_known.bonus_batch == batch)):
            name = "-".join(filter(None, ["bonuses", batch, row.recruiter, row.listing]))
            lists[study.folder / "payments" / f"{name}.csv"].append(
                Bonus(*row[:3], row.bonus_cents)
            )
        if not lists:
            known = ", ".join(batches(db)) or "none"
            raise UserError(f"There is no batch {batch!r}. The batches so far: {known}.")
    try:
        for path, bonuses in lists.items():
            with replacing(path) as scratch:
                scratch.touch(mode=0o600)
                scratch.write_text("".join(map(_line, bonuses)), encoding="utf-8")
    except OSError as error:
        raise UserError(
            f"Batch {batch} is recorded, but its list could not be written: {error}. Mend that,"
            f" then run `curriculab payments --reprint {batch}`."
        ) from None
    return lists


def _line(bonus: Bonus) -> str:
    """Prolific reads the amount in pounds or dollars, not in pence or cents."""
    name = bonus.participant if bonus.recruiter == Recruiter.PLAIN else bonus.recruiter_id
    return f"{name},{bonus.cents / 100:.2f}\n"


def _finishers() -> Select[str, str, str, str, float, int]:
    return (
        select(_known.participant, _known.recruiter, _known.recruiter_id)
        .add_columns(_known.listing, _known.hit_rate, _known.bonus_cents)
        .join(participants)
        .where(participants.c.source == Source.HUMAN, _known.hit_rate.is_not(None))
        .order_by(participants.c.finished_at)
    )
