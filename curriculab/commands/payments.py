"""`payments`: bonus lists, and the comparison with Prolific's export."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.terminal import StudyOption, load

if TYPE_CHECKING:
    from collections.abc import Sequence

    from server.payments.ledger import Bonus
    from server.payments.reconciliation import Case
    from study.folder import Study

RestoredOption = Annotated[
    bool, typer.Option("--restored", help="This backup is the live study from now on.")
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
    restored: RestoredOption = False,
    folder: StudyOption = Path(),
) -> None:
    """List the bonuses that are owed, in Prolific's bulk format. Nobody is listed twice."""
    study = load(folder)
    if prolific_export:
        _compare(study, prolific_export, dry_run)
    elif dry_run:
        _say_what_is_owed(study)
    elif reprint:
        warning = "was listed before. If it was paid then, paying it now pays twice."
        _write(study, reprint, f"Batch {reprint} {warning}")
    else:
        _list_what_is_owed(study, restored)


def total(study: "Study", due: "Sequence[Bonus]") -> str:
    amount = sum(bonus.cents for bonus in due) / 100
    return f"{amount:.2f} {study.settings.payment.currency.upper()} to {people(len(due))}"


def people(count: int) -> str:
    return "1 person" if count == 1 else f"{count} people"


def print_findings(cases: "Sequence[Case]", *, only_problems: bool = False) -> None:
    """Count each finding, and name the people who need the researcher."""
    from server.payments.reconciliation import Finding, by_finding

    advice = {
        Finding.PAID_WITHOUT_DATA: "Ask them for the answer file that the task offers.",
        Finding.WAITING_WITHOUT_DATA: "Ask them to return it, or Prolific pays them in full after"
        " 21 days.",
        Finding.DATA_WITHOUT_PAY: "If they are still active, wait. Otherwise approve them on"
        " Prolific, if it knows them.",
        Finding.RETURNED_WITH_DATA: "A return can be a withdrawal of consent. Ask them, and run"
        " `curriculab withdraw ID` if it is. Until then a finisher stays in the analysis.",
        Finding.UNKNOWN_STATUS: "Look at these on Prolific.",
        Finding.HIDDEN: "They may have revoked their consent: ask Prolific.",
    }
    for finding, found in by_finding(cases).items():
        if only_problems and not (found and finding in advice):
            continue
        print(f"{finding}: {len(found)}")
        if found and finding in advice:
            for case in found:
                print(f"  {case.submission.prolific_id or case.submission.id}  {case.description}")
            print(f"  {advice[finding]}")


def _compare(study: "Study", export: Path, dry_run: bool) -> None:
    from server.payments.reconciliation import (
        Finding,
        anybody_matches,
        by_finding,
        read_export,
        reconcile,
        remember,
    )
    from study.storage.database import transaction

    shown = read_export(export)
    with transaction(study.engine, exclusive=True) as db:
        cases = reconcile(db, shown)
        if (matches := anybody_matches(cases)) and not dry_run:
            remember(db, cases, as_of=export.stat().st_mtime)
    print_findings(cases)
    if not matches:
        print(f"{export} holds no submission that was made here. Is it this study's export?")
        return
    if ready := [case.submission.prolific_id for case in by_finding(cases)[Finding.READY]]:
        print(f"To paste into bulk approval: {','.join(ready)}")
    print("Next: settle these on Prolific. Then `curriculab payments` lists the bonuses.")


def _say_what_is_owed(study: "Study") -> None:
    from server.payments.ledger import batches
    from study.storage.database import snapshot

    print(f"Owed: {total(study, _explain_omissions(study))}. Nothing was recorded.")
    with snapshot(study.engine) as db:
        for batch in batches(db, unwritten=True):
            print(f"Batch {batch} is owed too: it was cut short, and the next run writes it.")


def _list_what_is_owed(study: "Study", restored: bool) -> None:
    from server.payments.ledger import batches, record_batch
    from study.storage.database import snapshot

    _explain_omissions(study)
    new = record_batch(study, restored=restored)
    with snapshot(study.engine) as db:
        unwritten, earlier = batches(db, unwritten=True), batches(db)
    for batch in unwritten:
        which = f"batch {batch}" + (
            "" if batch == new else ", which an earlier run left unfinished"
        )
        _write(
            study, batch, f"That is {which}. Next: paste each list into its bulk bonus form, once."
        )
    if unwritten:
        return
    if not study.settings.payment.max_bonus:
        print("No bonus is owed, as payment.max_bonus in study.toml is 0.")
    else:
        print(f"No new bonus is owed. Earlier batches: {', '.join(earlier) or 'none'}.")


def _explain_omissions(study: "Study") -> "list[Bonus]":
    """Say who is not to be listed, and return the rest."""
    from server.payments.ledger import unclaimed
    from study.storage.database import snapshot

    with snapshot(study.engine) as db:
        found = unclaimed(db, study.settings.payment)
    if study.settings.payment.max_bonus and (zeros := sum(not bonus.cents for bonus in found)):
        print(f"Finishers whose bonus comes to 0.00, and who are not listed: {zeros}")
    if held := [bonus for bonus in found if bonus.cents and bonus.held_back]:
        print(f"Left out, until a newer --prolific-export shows otherwise: {total(study, held)}")
        for bonus in held:
            print(f"  {bonus.payee}  {bonus.held_back}")
    return [bonus for bonus in found if bonus.cents and not bonus.held_back]


def _write(study: "Study", batch: str, closing: str) -> None:
    from server.payments.ledger import mark_listed, write_batch

    lists = write_batch(study, batch)
    for path, due in lists.items():
        print(f"Wrote {path}: {total(study, due)}.")
    print(closing, flush=True)
    mark_listed(study, lists)


COMMANDS = (payments,)
