"""`words`: write out all that participants read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curriculab.terminal import StudyOption, load, suggest
from study.errors import UserError
from study.files import replacing

if TYPE_CHECKING:
    from study.folder import Study


def words(
    folder: StudyOption = Path(),
    shown_to: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Print the words that this participant was shown instead."),
    ] = None,
) -> None:
    """Write words.toml, in which you can replace or translate all that participants read.

    A file that is already there is never changed: it is checked, and what it lacks is printed.
    """
    from server.language_check import misspelt_lines
    from server.words import WORDS_FILE, as_toml, load_words, missing_words, starter_file

    study = load(folder)
    path = study.folder / WORDS_FILE
    if shown_to is not None:
        print(_shown_to(study, shown_to))
    elif not path.exists():
        with replacing(path) as scratch:
            scratch.write_text(starter_file(study.settings), encoding="utf-8")
        print(f"Wrote {path}. Edit it, then run `{suggest('words', folder)}` again to check it.")
    else:
        if misspelt := list(misspelt_lines(study.settings, load_words(study))):
            raise UserError("\n".join(misspelt))
        missing = as_toml(missing_words(study))
        lacks = f"It lacks these, so participants read them as they stand here:\n\n{missing}"
        print(f"{path} is valid. {lacks if missing else 'It lacks nothing.'}")


def _shown_to(study: "Study", any_id: str) -> str:
    from server.participants.people import find_one
    from server.participants.wording import words_shown_to
    from server.words import as_toml
    from study.storage.database import snapshot

    with snapshot(study.engine) as db:
        shown = words_shown_to(db, find_one(db, any_id))
    if not shown:
        raise UserError(
            f"No words are stored for {any_id!r}, who was imported or took part under 0.1.0."
        )
    return "\n# They then came back to, or finished under, these words:\n\n".join(
        map(as_toml, shown)
    )


COMMANDS = (words,)
