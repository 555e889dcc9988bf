"""What may be paid now: the ledger, brought up to date from Prolific wherever that can be asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import time

from server.payments import home, ledger
from server.payments.earnings import money_text
from server.payments.home import Takeover
from server.payments.ledger import Entry
from server.payments.reconciliation import HANDED_IN, Case, anybody_matches, reconcile, remember
from server.recruiters.prolific.api import ProlificApi
from server.recruiters.prolific.drafting import listing_id
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.storage.database import snapshot, transaction
from study.storage.tables.money import PayKind, PayStage

UNCHECKED = "another copy of the study may have paid them"


@dataclass(frozen=True)
class Review:
    entries: list[Entry]
    cases: list[Case] = field(default_factory=list)
    other_bonuses: dict[str, list[int]] = field(default_factory=dict)
    """By participant, the cents of each bonus on Prolific that is not the one owed."""
    minutes_to_wait: int = 0
    """Until whatever another copy of the study paid must be showing on Prolific."""

    @property
    def due(self) -> list[Entry]:
        return [entry for entry in ledger.owed(self.entries) if not entry.held_back]

    @property
    def held_back(self) -> list[Entry]:
        return [entry for entry in ledger.owed(self.entries) if entry.held_back]


def review(
    study: Study,
    api: ProlificApi | None,
    takeover: Takeover | None = None,
    progress: Progress = silent,
) -> Review:
    """`takeover` is one that is planned. A bonus that Prolific shows is recorded as paid."""
    with snapshot(study.engine) as db:
        is_copy, takeover = home.may_lack_answers(db), takeover or home.stored_takeover(db)
    minutes = takeover.minutes_to_wait  # as of before looking
    cases = read_cases(study, api) if api else []
    shown = look_up_bonuses(study, api, cases, progress, owed_too=True) if api else {}
    asked_about = cases_here(cases)

    def held_back(entry: Entry) -> str | None:
        if entry.participant not in asked_about:
            return UNCHECKED if takeover.unchecked else None
        if entry.participant not in shown:
            return "finished or withdrew just now"
        if is_copy and (others := shown[entry.participant]):
            return describe_bonuses(study, others)
        return f"another copy may have just paid them: wait {minutes} min" if minutes else None

    found = [
        replace(entry, held_back=entry.held_back or held_back(entry))
        for entry in read_entries(study)
    ]
    others = {participant: cents for participant, cents in shown.items() if cents}
    return Review(found, cases, others, minutes)


def preview(study: Study) -> Review:
    """The ledger as it stands, with nothing asked or recorded."""
    with snapshot(study.engine) as db:
        home.require_home(db)
    return Review(read_entries(study))


def read_entries(study: Study) -> list[Entry]:
    with snapshot(study.engine) as db:
        return ledger.entries(db, study.settings.payment)


def read_cases(study: Study, api: ProlificApi) -> list[Case]:
    """Reconcile with Prolific as it is now, and remember what it shows."""
    asked_at, shown = time(), api.submissions(listing_id(study))
    handed_in = sum(submission.status in HANDED_IN for submission in shown)
    with transaction(study.engine, exclusive=True) as db:
        cases = reconcile(db, study.settings, shown, listing_id(study))
        if handed_in and not anybody_matches(cases) and not home.may_lack_answers(db):
            raise UserError(
                f"This database holds nobody from the Prolific study, where {handed_in} handed it"
                " in. If they all left before consent, wait for the first participant. Otherwise"
                " run this where the server's database is, with the same DATABASE_URL."
            )
        remember(db, cases, as_of=asked_at)
    with snapshot(study.engine) as db:
        return reconcile(db, study.settings, shown, listing_id(study))


def cases_here(cases: Sequence[Case]) -> dict[str, Case]:
    """By participant, those who have a submission in this listing."""
    return {
        c.record.participant: c for c in cases if c.record and c.submission.id and not c.elsewhere
    }


def look_up_bonuses(
    study: Study,
    api: ProlificApi,
    cases: Sequence[Case],
    progress: Progress = silent,
    *,
    owed_too: bool = False,
) -> dict[str, list[int]]:
    """Record the bonuses that Prolific shows as paid, and return what it shows for the others."""
    here, skipped = cases_here(cases), {PayStage.PAID, *([] if owed_too else [PayStage.OWED])}
    unpaid = [
        entry
        for entry in read_entries(study)
        if entry.kind is PayKind.BONUS and entry.participant in here and entry.stage not in skipped
    ]
    shown = {}
    for done, entry in enumerate(unpaid, 1):
        shown[entry.participant] = api.bonuses_paid(here[entry.participant].submission.id)
        progress("Reading bonuses on Prolific", done, len(unpaid))
    if paid := [entry for entry in unpaid if entry.cents in shown[entry.participant]]:
        with transaction(study.engine, exclusive=True) as db:
            ledger.record_as_paid(db, study.settings.payment, paid)
    settled = {entry.participant for entry in paid}
    return {
        participant: cents for participant, cents in shown.items() if participant not in settled
    }


def describe_bonuses(study: Study, amounts: Sequence[int]) -> str:
    listed = ", ".join(money_text(cents, study.settings.payment.currency) for cents in amounts)
    return f"already has another bonus on Prolific: {listed}"
