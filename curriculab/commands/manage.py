"""Commands for a study that has participants: `withdraw` and `backup`."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from curriculab.terminal import StudyOption, load, progress_bars, suggest


def withdraw(
    any_id: Annotated[
        str, typer.Argument(metavar="ID", help="A recruiter's id, or a participant id.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    folder: StudyOption = Path(),
) -> None:
    """Erase one person's answers, and the model runs yoked to them. They are still paid."""
    from server.participants import withdrawal
    from server.participants.people import find_one, load_person
    from study.storage.database import snapshot
    from study.storage.tables import Status

    study = load(folder)
    with snapshot(study.engine) as db:
        person = load_person(db, find_one(db, any_id))
    if person.status == Status.WITHDRAWN:
        print(f"{person.id} has already withdrawn, and their answers are gone.")
        return
    if not yes:
        typer.confirm(
            f"Erase {person.id} and their {person.answered} answers for good?", abort=True
        )
    withdrawal.withdraw(study.engine, person.id)
    print(f"Erased the answers of {person.id}, and every model's answers to their trials.")
    print("Next: delete or remake earlier backups, exports and reports, which still hold them.")


def backup(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder.", show_default="backups/DATE in the study"),
    ] = None,
    folder: StudyOption = Path(),
) -> None:
    """Copy the study as it is at one moment. It is safe while the server runs."""
    from server.admin.backup import back_up

    out = out or folder / "backups" / f"{datetime.now(UTC):%Y-%m-%d-%H%M%S}"
    with progress_bars() as progress:
        back_up(load(folder), out, progress)
    print(f"Wrote {out}, a complete study. It holds recruiters' ids and secrets: keep it private.")
    print(f"Next: copy it to another machine. It opens like any study: `{suggest('report', out)}`.")


COMMANDS = (withdraw, backup)
