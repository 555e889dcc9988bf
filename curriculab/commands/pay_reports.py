"""What `payments` and `prolific` both print: sums, findings, and whoever has yet to be paid."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from curriculab.terminal import suggest

if TYPE_CHECKING:
    from server.payments.ledger import Entry
    from server.payments.payer import Payer
    from server.payments.reconciliation import Case
    from study.folder import Study

OLD_LISTS = "Before this copy takes over, throw away any unpasted list that another copy wrote."


def money(study: "Study", cents: float) -> str:
    return f"{cents / 100:.2f} {study.settings.payment.currency.upper()}"


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def total(study: "Study", due: "Sequence[Entry]") -> str:
    amount = money(study, sum(entry.cents for entry in due))
    return f"{amount} to {people(len({entry.participant for entry in due}))}"


def print_findings(cases: "Sequence[Case]", *, only_problems: bool = False) -> None:
    """Count each finding, and name the people who need the researcher."""
    from server.payments.reconciliation import Finding, by_finding

    advice = {
        Finding.PAID_WITHOUT_DATA: "Unless they withdrew, ask for the answer file that the task"
        " offers.",
        Finding.WAITING_WITHOUT_DATA: "Ask them to return it, or Prolific pays them in full after"
        " 21 days.",
        Finding.RETURN_REQUESTED: "Each holds a place until they do. Remind them, or Prolific may"
        " pay them in full after 21 days.",
        Finding.FINISHED_ELSEWHERE: "If the study was ever copied or restored, look for them in the"
        " other copy. Otherwise ask for the answer file that the task offers, as a code can be"
        " passed around. Approve whoever did finish, and pay their bonus by hand unless Prolific"
        " shows one.",
        Finding.WITHDREW_ELSEWHERE: "They may be owed a part payment. Run `curriculab withdraw ID`"
        " for any whose answers are here.",
        Finding.DATA_WITHOUT_PAY: "If they are still active, wait. Otherwise approve them on"
        " Prolific, if it knows them.",
        Finding.RETURNED_WITH_DATA: "A return can be a withdrawal of consent. Ask them, and run"
        " `curriculab withdraw ID` if it is. Until then a finisher stays in the analysis.",
        Finding.UNKNOWN_STATUS: "Look at these on Prolific.",
        Finding.HIDDEN: "They may have revoked their consent: ask Prolific.",
    }
    rare = Finding.FINISHED_ELSEWHERE, Finding.WITHDREW_ELSEWHERE
    for finding, found in by_finding(cases).items():
        is_problem = found and finding in advice
        if not is_problem and (only_problems or finding in rare):
            continue
        print(f"{finding}: {len(found)}")
        if is_problem:
            for case in found:
                print(f"  {case.submission.prolific_id or case.submission.id}  {case.description}")
            print(f"  {advice[finding]}")


def print_held_back(study: "Study", held: "Sequence[Entry]") -> None:
    from server.payments.review import UNCHECKED

    if held:
        print(f"Left out for now: {total(study, held)}")
    for entry in held:
        print(f"  {entry.payee}  {entry.held_back} ({_sum(study, entry)})")
    if any(entry.held_back == UNCHECKED for entry in held):
        print(
            "  Look at what you have paid since this copy was made, and record each person with"
            f" `{suggest('payments --paid ID', study.folder)}`. Then"
            f" `{suggest('payments --checked', study.folder)}` lists the rest."
        )


def print_unconfirmed(study: "Study", session: int | None = None) -> bool:
    """Name whoever is on an unconfirmed list or in doubt, and return whether any is in doubt.

    If Prolific was asked about one `session` only, nothing is known of what it shows for others.
    """
    from server.payments.ledger import ON_A_LIST, WITH_PROLIFIC, by_batch
    from server.payments.review import read_entries
    from server.recruiters.prolific.study_file import session_option

    found = read_entries(study)
    for batch, listed in by_batch(e for e in found if e.stage in ON_A_LIST).items():
        print(f"Listed in batch {batch}, and not confirmed as paid: {total(study, listed)}")
        _print_sums(study, listed)
        print(
            f"  If you have paid it, run `{suggest(f'payments --paid {batch}', study.folder)}`. If"
            f" you never did, `--not-paid {batch}` deletes the list and makes them owed again."
        )
    if repeated := [entry for entry in found if entry.excess_cents]:
        print(f"Approved in full after their part payment was listed or sent: {len(repeated)}")
        for entry in repeated:
            excess = money(study, entry.excess_cents)
            print(f"  {entry.payee}  it is {excess} too much{_session(study, entry)}")
        print("  If it is on a list that you have not pasted, take that back with `--not-paid ID`.")
    sent_in = {entry.session for entry in found if entry.stage in WITH_PROLIFIC}
    for other in sorted(sent_in - {session}) if session else []:
        step = suggest(f"prolific status{session_option(other)}", study.folder)
        print(f"Session {other} has bonuses that were sent, and `{step}` confirms them.")
    found = [entry for entry in found if session in (None, entry.session)]
    if on_the_way := sum(e.stage in WITH_PROLIFIC and not e.is_in_doubt for e in found):
        print(f"Bonuses that Prolific has taken, and has yet to show: {on_the_way}")
    doubtful = by_batch(entry for entry in found if entry.is_in_doubt)
    for batch, sent in doubtful.items():
        print(f"Needing a look, as Prolific does not show batch {batch} as paid: {len(sent)}")
        _print_sums(study, sent)
        release = f"prolific pay{session_option(sent[0].session)} --not-paid {batch}"
        print(
            "  These are never sent again unless you say so. Prolific can take some minutes, and"
            " `status` looks again. If after an hour its site shows no such bonuses and no such"
            f" charge, run `{suggest(release, study.folder)}`."
        )
    return bool(doubtful)


def take_over(payer: "Payer") -> None:
    stopped = payer.take_over()
    print("This is the copy that pays from now on.")
    if not stopped and not payer.api:
        print("If the original still exists, delete it: nothing here can stop it writing lists.")
    for folder in stopped:
        print(f"The one in {folder} no longer can.")


def _print_sums(study: "Study", found: "Sequence[Entry]") -> None:
    for entry in found:
        print(f"  {entry.payee}  {_sum(study, entry)}")


def _sum(study: "Study", entry: "Entry") -> str:
    return money(study, entry.cents) + _session(study, entry)


def _session(study: "Study", entry: "Entry") -> str:
    return f" for session {entry.session}" if len(study.settings.design.sessions) > 1 else ""
