"""`payments`: bonus lists, and the comparison with Prolific's export."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.terminal import StudyOption, load

if TYPE_CHECKING:
    from study.folder import Study


def payments(
    prolific_export: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Instead, compare Prolific's export with the data."),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what is owed, and record nothing.")
    ] = False,
    reprint: Annotated[
        str | None, typer.Option(metavar="BATCH", help="Write an earlier batch's lists again.")
    ] = None,
    restored: Annotated[
        bool, typer.Option("--restored", help="This backup is the live study from now on.")
    ] = False,
    folder: StudyOption = Path(),
) -> None:
    """List the bonuses that are owed, in Prolific's bulk format. Nobody is listed twice."""
    from server.admin.payments import batches, record_batch, unlisted, write_batch
    from study.storage.database import snapshot

    study = load(folder)
    if prolific_export:
        _reconcile(study, prolific_export)
        return
    with snapshot(study.engine) as db:
        bonuses, earlier = unlisted(db, study.settings.payment), batches(db)
    due = {participant: cents for participant, cents in bonuses.items() if cents}
    if (zeros := len(bonuses) - len(due)) and study.settings.payment.max_bonus:
        print(f"Finishers whose bonus comes to 0.00, and who are not listed: {zeros}")
    if dry_run:
        print(f"Owed: {_total(study, due)}. Nothing was recorded.")
    elif batch := reprint or record_batch(study, restored=restored):
        for path, bonuses in write_batch(study, batch).items():
            print(f"Wrote {path}: {_total(study, bonuses)}.")
        print(
            f"Batch {batch} was listed before. If it was paid then, paying it now pays twice."
            if reprint
            else f"That is batch {batch}. Next: paste each list into its bulk bonus form, once."
        )
    elif not study.settings.payment.max_bonus:
        print("No bonus is owed, as payment.max_bonus in study.toml is 0.")
    else:
        print(f"No new bonus is owed. Earlier batches: {', '.join(earlier) or 'none'}.")


def _total(study: "Study", bonuses: dict[str, int]) -> str:
    amount = sum(bonuses.values()) / 100
    who = "person" if len(bonuses) == 1 else "people"
    return f"{amount:.2f} {study.settings.payment.currency.upper()} to {len(bonuses)} {who}"


def _reconcile(study: "Study", export: Path) -> None:
    from server.admin.reconciliation import Finding, reconcile

    found = reconcile(study, export)
    for finding, cases in found.items():
        print(f"{finding}: {len(cases)}")
        for name, description in cases.items() if finding is not Finding.SETTLED else []:
            print(f"  {name}  {description}".rstrip())
    if ready := found[Finding.READY]:
        print(f"To paste into bulk approval: {','.join(ready)}")
    print("Next: settle these on Prolific. Look an id up on the dashboard to see what happened.")


COMMANDS = (payments,)
