"""Comparing Prolific's record of who was paid with the study's record of who gave data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from sqlalchemy import Connection, bindparam, delete, insert

from server.keys import digest
from server.participants.links import VALID_ID, Recruiter
from server.participants.people import Person
from server.payments.earnings import payees
from server.payments.home import may_lack_answers
from study.errors import UserError
from study.folder import Study
from study.settings import Settings
from study.settings.recruitment import Outcome
from study.sheets import read_sheet
from study.storage.database import transaction
from study.storage.tables import Status, identities
from study.storage.tables.money import PAID_STATUSES, SubmissionStatus, submissions

HIDDEN_IDS = ("CONSENT_REVOKED", "DATA_EXPIRED")

HANDED_IN = (
    *PAID_STATUSES,
    SubmissionStatus.AWAITING_REVIEW,
    SubmissionStatus.PROCESSING,
    SubmissionStatus.UNKNOWN,
)


class Finding(StrEnum):
    PAID_WITHOUT_DATA = "Paid, without complete data"
    WAITING_WITHOUT_DATA = "Awaiting review, without complete data"
    RETURN_REQUESTED = "Asked to return the study, and yet to do so"
    FINISHED_ELSEWHERE = "May have finished, though their answers are not here"
    WITHDREW_ELSEWHERE = "Gave the code for withdrawing, and this study has no record of it"
    DATA_WITHOUT_PAY = "Complete data, but no pay"
    RETURNED_WITH_DATA = "Returned the study, and their answers are still here"
    UNKNOWN_STATUS = "A status that says nothing about pay"
    READY = "Complete data, ready to approve"
    SETTLED = "Complete data, and paid"
    UNFINISHED = "Under way, or left unpaid without finishing"
    OTHER_LISTING = "From another of your Prolific studies, which is reconciled by itself"
    HIDDEN = "Submissions whose participant's id Prolific has removed"


@dataclass(frozen=True)
class Submission:
    prolific_id: str
    """The participant's. It is empty where Prolific has removed it."""
    status: SubmissionStatus
    id: str = ""
    """The submission's own, which is the SESSION_ID of its link. An export may lack it."""
    code: str = ""
    """The completion code that they handed in."""
    return_requested: bool = False

    @property
    def is_changing(self) -> bool:
        return self.status is SubmissionStatus.PROCESSING

    @property
    def awaits_return(self) -> bool:
        """A request only asks. Until the person acts on it, they hold their place."""
        return self.return_requested and self.status is SubmissionStatus.AWAITING_REVIEW


@dataclass(frozen=True)
class Case:
    """One person, as Prolific and the study each know them."""

    submission: Submission
    record: Person | None
    """A row of `payees`, or None if they never came to this session here."""
    elsewhere: bool = False
    """They took part under another listing, so this one owes them nothing."""
    claimed: Outcome | None = None
    """The outcome whose code they handed in."""
    in_a_copy: bool = False
    """The database is a copy, or was restored from one, and may lack what they did since."""
    session: int = 1

    @property
    def finished(self) -> bool:
        """Whether they earned this listing's reward. A later withdrawal does not undo that."""
        return bool(self.record and self.record.finished_at and not self.elsewhere)

    @property
    def is_match(self) -> bool:
        """Whether this submission brought them here. A person can be in two of a lab's studies."""
        if self.record is None or self.submission.status is SubmissionStatus.ABSENT:
            return False
        session, submission_id = self.record.session_hash, self.submission.id
        return not (session and submission_id) or session == digest(submission_id)

    @property
    def findings(self) -> list[Finding]:
        status = self.submission.status
        has_answers = self.record is not None and self.record.answered and not self.elsewhere
        returned = status is SubmissionStatus.RETURNED and has_answers
        more = {
            Finding.RETURNED_WITH_DATA: returned,
            Finding.WITHDREW_ELSEWHERE: self._has_no_ending and self.claimed is Outcome.WITHDRAWN,
        }
        return [self._about_pay(), *(finding for finding, applies in more.items() if applies)]

    @property
    def description(self) -> str:
        code = f"; gave the code for {self.claimed}" if self.claimed and not self.finished else ""
        return f"{self.submission.status}; {self._progress()}{code}"

    @property
    def _has_no_ending(self) -> bool:
        """Their code may then come from another copy of the study, which this one cannot see."""
        return self.record is None or self.record.status in (Status.CONSENTED, Status.ACTIVE)

    def _about_pay(self) -> Finding:
        status = self.submission.status
        if not self.submission.prolific_id:
            return Finding.HIDDEN
        if status in (SubmissionStatus.UNKNOWN, SubmissionStatus.PROCESSING):
            return Finding.UNKNOWN_STATUS
        if self.submission.awaits_return:
            return Finding.RETURN_REQUESTED
        may_have_finished = self.claimed is Outcome.COMPLETED if self.claimed else self.in_a_copy
        if status in HANDED_IN and self._has_no_ending and may_have_finished:
            return Finding.FINISHED_ELSEWHERE
        if status in PAID_STATUSES:
            return Finding.SETTLED if self.finished else Finding.PAID_WITHOUT_DATA
        if status is SubmissionStatus.AWAITING_REVIEW:
            return Finding.READY if self.finished else Finding.WAITING_WITHOUT_DATA
        if self.elsewhere:
            return Finding.OTHER_LISTING
        return Finding.DATA_WITHOUT_PAY if self.finished else Finding.UNFINISHED

    def _progress(self) -> str:
        if (record := self.record) is None:
            is_sure = self.submission.prolific_id and not self.in_a_copy
            never = "never consented here" if self.session == 1 else "never began this session"
            return never if is_sure else "nobody known here"
        if self.elsewhere:
            return "took part under another listing"
        if record.status == Status.WITHDRAWN:
            return "finished, then withdrew" if record.finished_at else "withdrew"
        if record.status == Status.FAILED_CHECK:
            return "failed the comprehension check"
        return f"answered {record.answered} of {record.trial_count or 'the'} trials"


def reconcile(
    db: Connection,
    settings: Settings,
    shown: Sequence[Submission],
    listing: str = "",
    session: int = 1,
) -> list[Case]:
    """Match the submissions of one listing with people. An export does not name its `listing`."""
    records = db.execute(payees(session).where(identities.c.recruiter == Recruiter.PROLIFIC)).all()
    people = {record.recruiter_id.lower(): record for record in records}
    standing = {s.prolific_id.lower(): s for s in _weakest_first(shown, records) if s.prolific_id}
    sessions = {digest(submission.id) for submission in shown}
    if not listing:  # the commonest, and of equals the latest
        named = Counter(p.listing for i, p in reversed(people.items()) if i in standing)
        listing = next((name for name, _ in named.most_common() if name), "")

    codes, in_a_copy = _outcomes_by_code(settings, session), may_lack_answers(db)

    def case(submission: Submission, record: Person | None, elsewhere: bool = False) -> Case:
        claimed = codes.get(submission.code.lower())
        return Case(submission, record, elsewhere, claimed, in_a_copy, session)

    cases = []
    for prolific_id in sorted(standing.keys() | people.keys()):
        record = people.get(prolific_id)
        if record is None:
            cases.append(case(standing[prolific_id], None))
            continue
        absent = Submission(record.recruiter_id, SubmissionStatus.ABSENT)
        submission = standing.get(prolific_id, absent)
        here = record.session_hash in sessions or record.listing in ("", listing.lower())
        elsewhere = (listing != "" and not here) or _paid_for_another(record, submission)
        cases.append(case(submission, record, elsewhere))
    known = {record.session_hash for record in records}
    return cases + [case(s, None) for s in shown if not s.prolific_id and digest(s.id) not in known]


def by_finding(cases: Sequence[Case]) -> dict[Finding, list[Case]]:
    return {finding: [case for case in cases if finding in case.findings] for finding in Finding}


def anybody_matches(cases: Sequence[Case]) -> bool:
    """If not, the submissions are another study's, or the database is."""
    return any(case.is_match for case in cases)


def remember(db: Connection, cases: Sequence[Case], as_of: float) -> None:
    """Store each person's status, for bonuses and the dashboard. Use an exclusive transaction."""
    changed = []
    for case in cases:
        record, submission = case.record, case.submission
        if record is None or case.elsewhere or record.submission_status == submission.status:
            continue
        # An older export undoes no payment, and lacks whoever has arrived since.
        too_soon = record.submission_status or not record.finished_at or record.enrolled_at > as_of
        is_absent = submission.status is SubmissionStatus.ABSENT
        if record.submission_status in PAID_STATUSES or (is_absent and too_soon):
            continue
        own_id = submission.id and digest(submission.id)
        key = {"participant": record.participant, "session": record.session}
        changed.append(key | {"id": own_id, "status": submission.status})
    if changed:
        own = delete(submissions).filter_by(participant=bindparam("participant"))
        db.execute(own.filter_by(session=bindparam("session")), changed)
        db.execute(insert(submissions), changed)


def reconcile_export(
    study: Study, path: Path, session: int = 1, *, dry_run: bool = False
) -> list[Case]:
    """Remember what an export shows, unless it is another study's."""
    shown = read_export(path)
    _require_of_session(study.settings, shown, session, path)
    with transaction(study.engine, exclusive=True) as db:
        cases = reconcile(db, study.settings, shown, session=session)
        if anybody_matches(cases) and not dry_run:
            remember(db, cases, as_of=path.stat().st_mtime)
    return cases


def read_status(text: str) -> SubmissionStatus:
    """Prolific writes TIMED-OUT, AWAITING REVIEW and SCREENED_OUT, and adds new ones at times."""
    words = re.sub(r"[\s_-]+", " ", text).strip().lower()
    return next(
        (status for status in SubmissionStatus if status == words), SubmissionStatus.UNKNOWN
    )


def read_export(path: Path) -> list[Submission]:
    """The submissions in Prolific's demographic export."""
    found = []
    columns = ["Participant id", "Status"]
    for row in read_sheet(
        path, columns, ["Submission id", "Completion code"], max_bytes=50_000_000
    ):
        prolific_id = row.text("Participant id")
        if row.is_blank("Participant id") or not re.fullmatch(VALID_ID, prolific_id):
            raise row.problem("Participant id", "is not an id. Download the export again")
        person = "" if prolific_id.upper() in HIDDEN_IDS else prolific_id
        own_id = row.text("Submission id").lower()
        status, code = read_status(row.text("Status")), row.text("Completion code")
        found.append(Submission(person, status, own_id, code))
    return found


def _outcomes_by_code(settings: Settings, session: int) -> dict[str, Outcome]:
    if (prolific := settings.recruitment.prolific) is None:
        return {}
    table = prolific.of_session(session)
    return {code.lower(): o for o in reversed(Outcome) if (code := table.code(o))}


def _require_of_session(
    settings: Settings, shown: Sequence[Submission], session: int, path: Path
) -> None:
    """The same people are in each session's export, so their ids cannot tell the files apart."""
    given = Counter(submission.code.lower() for submission in shown)
    counts = {
        each: sum(given[code] for code in _outcomes_by_code(settings, each))
        for each in settings.design.sessions
    }
    likeliest = max(counts, key=counts.__getitem__)
    if counts[likeliest] > counts[session]:
        raise UserError(
            f"{path} holds the completion codes of session {likeliest}. Run this again with"
            f" `--session {likeliest}`. Nothing was recorded."
        )


def _weakest_first(shown: Sequence[Submission], records: Sequence[Person]) -> Iterator[Submission]:
    """With any removed id put back, where the submission's own id shows whose it is."""
    by_session = {record.session_hash: record.recruiter_id for record in records}
    for submission in sorted(shown, key=lambda s: -list(SubmissionStatus).index(s.status)):
        prolific_id = submission.prolific_id or by_session.get(digest(submission.id), "")
        yield replace(submission, prolific_id=prolific_id)


def _paid_for_another(record: Person, submission: Submission) -> bool:
    """A link with no STUDY_ID does not say which listing somebody took part under."""
    both_known = record.submission and submission.id
    differ = both_known and record.submission != digest(submission.id)
    return bool(differ and record.submission_status in PAID_STATUSES)
