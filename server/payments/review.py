"""What may be paid now: the ledger, brought up to date from Prolific wherever that can be asked."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from time import time

from server.payments import home, ledger
from server.payments.earnings import money_text
from server.payments.home import Takeover
from server.payments.ledger import Entry, Sitting
from server.payments.reconciliation import HANDED_IN, Case, anybody_matches, reconcile, remember
from server.recruiters.prolific.api import ProlificApi
from server.recruiters.prolific.study_file import listing_id, listing_ids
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
    other_bonuses: dict[Sitting, list[int]] = field(default_factory=dict)
    """The cents of each bonus on Prolific that is not the one owed."""
    minutes_to_wait: int = 0
    """Until whatever another copy of the study paid must be showing on Prolific."""
    session: int | None = None
    """The one that is to be paid, or None for all."""

    @property
    def owed(self) -> list[Entry]:
        return [e for e in ledger.owed(self.entries) if self.session in (None, e.session)]

    @property
    def due(self) -> list[Entry]:
        return [entry for entry in self.owed if not entry.held_back]

    @property
    def held_back(self) -> list[Entry]:
        return [entry for entry in self.owed if entry.held_back]


def review(
    study: Study,
    api: ProlificApi | None,
    takeover: Takeover | None = None,
    progress: Progress = silent,
    session: int | None = None,
) -> Review:
    """`takeover` is one that is planned. A bonus that Prolific shows is recorded as paid."""
    with snapshot(study.engine) as db:
        is_copy, takeover = home.may_lack_answers(db), takeover or home.stored_takeover(db)
    minutes = takeover.minutes_to_wait  # as of before looking
    sessions = [each for each in listing_ids(study) if session in (None, each)]
    cases = [case for each in sessions for case in read_cases(study, api, each)] if api else []
    shown = look_up_bonuses(study, api, cases, progress, owed_too=True) if api else {}
    asked_about = cases_here(cases)

    def held_back(entry: Entry) -> str | None:
        if entry.sitting not in asked_about:
            return UNCHECKED if takeover.unchecked else None
        if entry.sitting not in shown:
            return "finished or withdrew just now"
        if is_copy and (others := shown[entry.sitting]):
            return describe_bonuses(study, others)
        return f"another copy may have just paid them: wait {minutes} min" if minutes else None

    found = [
        replace(entry, held_back=entry.held_back or held_back(entry))
        for entry in read_entries(study)
    ]
    others = {sitting: cents for sitting, cents in shown.items() if cents}
    return Review(found, cases, others, minutes, session)


def preview(study: Study, session: int | None = None) -> Review:
    """The ledger as it stands, with nothing asked or recorded."""
    with snapshot(study.engine) as db:
        home.require_home(db)
    return Review(read_entries(study), session=session)


def read_entries(study: Study) -> list[Entry]:
    with snapshot(study.engine) as db:
        return ledger.entries(db, study.settings.payment)


def read_cases(study: Study, api: ProlificApi, session: int = 1) -> list[Case]:
    """Reconcile with Prolific as it is now, and remember what it shows."""
    study_id = listing_id(study, session)
    asked_at, shown = time(), api.submissions(study_id)
    handed_in = sum(submission.status in HANDED_IN for submission in shown)
    with transaction(study.engine, exclusive=True) as db:
        cases = reconcile(db, study.settings, shown, study_id, session)
        # Somebody who comes too late hands a later session in without having begun it.
        is_strange = session == 1 and handed_in and not anybody_matches(cases)
        if is_strange and not home.may_lack_answers(db):
            raise UserError(
                f"This database holds nobody from the Prolific study, where {handed_in} handed it"
                " in. If they all left before consent, wait for the first participant. Otherwise"
                " run this where the server's database is, with the same DATABASE_URL."
            )
        remember(db, cases, as_of=asked_at)
    with snapshot(study.engine) as db:
        return reconcile(db, study.settings, shown, study_id, session)


def cases_here(cases: Sequence[Case]) -> dict[Sitting, Case]:
    """Those who have a submission in the listing that they were reconciled with."""
    return {
        (c.record.participant, c.session): c
        for c in cases
        if c.record and c.submission.id and not c.elsewhere
    }


def look_up_bonuses(
    study: Study,
    api: ProlificApi,
    cases: Sequence[Case],
    progress: Progress = silent,
    *,
    owed_too: bool = False,
) -> dict[Sitting, list[int]]:
    """Record the bonuses that Prolific shows as paid, and return what it shows for the others."""
    here, skipped = cases_here(cases), {PayStage.PAID, *([] if owed_too else [PayStage.OWED])}
    unpaid = [
        entry
        for entry in read_entries(study)
        if entry.kind is PayKind.BONUS and entry.sitting in here and entry.stage not in skipped
    ]
    shown = {}
    for done, entry in enumerate(unpaid, 1):
        shown[entry.sitting] = api.bonuses_paid(here[entry.sitting].submission.id)
        progress("Reading bonuses on Prolific", done, len(unpaid))
    if paid := [entry for entry in unpaid if entry.cents in shown[entry.sitting]]:
        with transaction(study.engine, exclusive=True) as db:
            ledger.record_as_paid(db, study.settings.payment, paid)
    settled = {entry.sitting for entry in paid}
    return {sitting: cents for sitting, cents in shown.items() if sitting not in settled}


def describe_bonuses(study: Study, amounts: Sequence[int]) -> str:
    listed = ", ".join(money_text(cents, study.settings.payment.currency) for cents in amounts)
    return f"already has another bonus on Prolific: {listed}"
