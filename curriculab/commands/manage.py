"""Commands for a study that has participants: `pause`, `resume`, `withdraw` and `backup`."""

import signal
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.progress import progress_bars
from curriculab.terminal import StudyOption, load, suggest

if TYPE_CHECKING:
    from study.folder import Study


def pause(folder: StudyOption = Path()) -> None:
    """Turn newcomers away, at once and on every server. Everybody under way carries on."""
    from server.state import set_paused

    set_paused(load(folder).engine, True)
    print("Paused: newcomers are turned away, and everybody under way carries on.")
    print(f"Next: pause it at your recruiter too. `{suggest('resume', folder)}` opens it again.")


def resume(folder: StudyOption = Path()) -> None:
    """Let newcomers in again after a pause."""
    from server.state import set_paused

    set_paused(load(folder).engine, False)
    print("Resumed: newcomers can enrol while there are places.")


def withdraw(
    any_id: Annotated[
        str | None,
        typer.Argument(
            metavar="[ID]",
            help="A recruiter's id, an imported id or a participant id.",
            show_default="finish erasing everybody who has already withdrawn",
        ),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    copies: Annotated[
        bool | None,
        typer.Option(
            help="Also erase in the backups and exports inside the study's folder.",
            show_default="ask, or with --yes only name them",
        ),
    ] = None,
    folder: StudyOption = Path(),
) -> None:
    """Erase one person's answers, and the model runs yoked to them. They are still paid."""
    from server.admin import erasure
    from server.admin.copies import find_copies

    study = load(folder)
    people = _confirmed(study, any_id, yes) if any_id is not None else _withdrawn(study)
    if not people:
        print("Nobody has withdrawn. To erase somebody, give their id.")
        return
    print(*erasure.erase_in_database(study, people), sep="\n")
    found = find_copies(study, people)
    if copies is None and not yes and (erasable := [copy for copy in found if copy.eraser]):
        print(f"Backups and exports hold them too: {erasure.names(study, erasable)}.")
        with suppress(typer.Abort):  # no answer is a no, and what remains must still be said
            copies = typer.confirm("Erase them there as well? Nobody else's data is changed.")
    print(*erasure.settle_copies(study, people, found, erase=bool(copies)), sep="\n")


def _confirmed(study: "Study", any_id: str, yes: bool) -> frozenset[str]:
    from server.participants.people import find_one, load_person
    from study.storage.database import snapshot
    from study.storage.tables import Status

    with snapshot(study.engine) as db:
        person = load_person(db, find_one(db, any_id))
    if person.status == Status.WITHDRAWN:
        print(f"{person.id} has already withdrawn. Looking for anything that is left.")
    elif not yes:
        typer.confirm(
            f"Erase {person.id} and their {person.answered} answers for good?", abort=True
        )
    return frozenset([person.id])


def _withdrawn(study: "Study") -> frozenset[str]:
    from server.participants.people import withdrawn
    from study.storage.database import snapshot

    with snapshot(study.engine) as db:
        return withdrawn(db)


def backup(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder.", show_default="backups/DATE in the study"),
    ] = None,
    folder: StudyOption = Path(),
) -> None:
    """Copy the study as it is at one moment. It is safe while the server runs."""
    from server.admin.backup import BACKUPS, back_up

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it cleans up, as on Ctrl+C
    out = out or folder / BACKUPS / f"{datetime.now(UTC):%Y-%m-%d-%H%M%S}"
    with progress_bars() as progress:
        made = back_up(load(folder), out, progress)
    people = "1 real participant" if made.people == 1 else f"{made.people:,} real participants"
    print(f"Wrote {out}, a complete study with {people}.")
    if made.left_out:
        print(f"Other files were left out, in: {', '.join(made.left_out)}.")
    print("It holds recruiters' ids and secrets: keep it private.")
    print(f"Next: copy it to another machine. It opens like any study: `{suggest('report', out)}`.")


COMMANDS = (pause, resume, withdraw, backup)
