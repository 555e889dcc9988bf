"""`payments`: lists to pay by hand, and the comparison with Prolific's export."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.commands import pay_reports as reports
from curriculab.commands.spending import require_session
from curriculab.progress import progress_bars
from curriculab.terminal import StudyOption, load, suggest

if TYPE_CHECKING:
    from server.payments.payer import Payer
    from server.payments.review import Review
    from study.folder import Study

RestoredOption = Annotated[
    bool,
    typer.Option(
        "--restored", "--moved", help="This backup or copy is the one that pays from now on."
    ),
]
NotPaidOption = Annotated[
    list[str] | None,
    typer.Option(metavar="BATCH|ID", help="You have seen that this was never paid, so it is owed."),
]


def payments(
    prolific_export: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Instead, compare Prolific's export with the data. Later lists leave out whoever"
            " it does not hold.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what is owed, and record nothing.")
    ] = False,
    reprint: Annotated[
        str | None, typer.Option(metavar="BATCH", help="Write an earlier batch's lists again.")
    ] = None,
    paid: Annotated[
        list[str] | None,
        typer.Option(metavar="BATCH|ID", help="You have paid this batch, or this person."),
    ] = None,
    not_paid: NotPaidOption = None,
    restored: RestoredOption = False,
    checked: Annotated[
        bool,
        typer.Option("--checked", help="You have recorded whoever another copy of the study paid."),
    ] = False,
    session: Annotated[
        int | None,
        typer.Option(
            min=1,
            help="In a study with several sessions, the one to work on.",
            show_default="all, and for an export the first",
        ),
    ] = None,
    folder: StudyOption = Path(),
) -> None:
    """List what is owed, in Prolific's bulk format. Nobody is listed twice."""
    from server.payments import lists
    from server.payments.payer import open_payer

    study = load(folder)
    require_session(study, session)
    if prolific_export:
        return _compare(study, prolific_export, session or 1, dry_run)
    if dry_run:
        return _say_what_is_owed(study, session)
    with open_payer(study) as payer:
        if restored:
            print(reports.OLD_LISTS)
            reports.take_over(payer)
        payer.require_right()
        if paid:
            settled = lists.declare_paid(payer, paid, session)
            print(f"Recorded as paid: {reports.total(study, settled)}.")
        if not_paid:
            released = lists.declare_unpaid(payer, not_paid, session)
            print(f"Owed again: {reports.total(study, released)}.")
        if checked:
            payer.declare_checked()
        if reprint:
            warning = "was listed before. If it was paid then, paying it now pays twice."
            _write(study, reprint, f"Batch {reprint} {warning}")
        elif checked or not (paid or not_paid):
            _list_what_is_due(payer, session)
    return None


def _compare(study: "Study", export: Path, session: int, dry_run: bool) -> None:
    from server.payments.reconciliation import (
        Finding,
        anybody_matches,
        by_finding,
        reconcile_export,
    )

    cases = reconcile_export(study, export, session, dry_run=dry_run)
    reports.print_findings(cases)
    if not anybody_matches(cases):
        print(f"{export} holds no submission that was made here. Is it this study's export?")
        return
    if ready := [case.submission.prolific_id for case in by_finding(cases)[Finding.READY]]:
        print(f"To paste into bulk approval: {','.join(ready)}")
    print("Next: settle these on Prolific. Then `curriculab payments` lists the bonuses.")


def _say_what_is_owed(study: "Study", session: int | None) -> None:
    from server.payments.lists import unwritten_batches
    from server.payments.review import preview

    found = preview(study, session)
    _explain_omissions(study, found)
    reports.print_unconfirmed(study, session)
    print(f"Owed: {reports.total(study, found.due)}. Nothing was recorded.")
    for batch in unwritten_batches(study):
        print(f"Batch {batch} is owed too: it was cut short, and the next run writes it.")


def _list_what_is_due(payer: "Payer", session: int | None) -> None:
    from server.payments.lists import record_batch, unwritten_batches
    from server.payments.review import review

    study = payer.study
    with progress_bars() as progress:
        found = review(study, payer.api, progress=progress, session=session)
    _explain_omissions(study, found)
    reports.print_unconfirmed(study, session)
    new, unwritten = record_batch(payer, found), unwritten_batches(study)
    for batch in unwritten:
        late = "" if batch == new else ", which an earlier run left unfinished"
        confirm = suggest(f"payments --paid {batch}", study.folder)
        _write(
            study,
            batch,
            f"That is batch {batch}{late}. Next: pay each list once, then `{confirm}`.",
        )
    if not unwritten:
        print("Nobody new is listed.")


def _explain_omissions(study: "Study", found: "Review") -> None:
    from server.payments.lists import count_without_bonus, credits_by_hand

    if zeros := count_without_bonus(study, found.session):
        print(f"Finishers whose bonus comes to 0.00, and is not listed: {zeros}")
    for session, codes in credits_by_hand(study).items():
        if found.session in (None, session):
            print(f"SONA's finishers of session {session}, to credit by hand: {','.join(codes)}")
    reports.print_held_back(study, found.held_back)


def _write(study: "Study", batch: str, closing: str) -> None:
    from server.payments.lists import mark_listed, write_batch

    lists = write_batch(study, batch)
    for path, due in lists.items():
        print(f"Wrote {path}: {reports.total(study, due)}.")
    print(closing, flush=True)
    mark_listed(study, batch, lists)


COMMANDS = (payments,)
