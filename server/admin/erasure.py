"""A withdrawal as the researcher makes it: erase wherever possible, and say what remains."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from sqlalchemy.exc import DatabaseError

from server.admin.copies import Copy, find_copies, unsearchable_files
from server.participants.withdrawal import finish_erasure, withdraw
from server.state import MAYBE_IN_COPIES, get_state, set_state
from study.errors import UserError
from study.folder import Study
from study.storage.database import transaction

ELSEWHERE = (
    "Reports begun earlier still count them, so write those again. Not searched: anything outside"
    " the study's folder (such as dashboard downloads and published archives), linked folders,"
    " version control, Python environments, pictures and PDFs."
)
REPLY_CACHE = "cache/replies-*.db"


def withdraw_everywhere(study: Study, participant: str, copies: bool) -> list[str]:
    """Erase in the database and, with `copies`, in backups and exports. Safe to repeat."""
    people = frozenset([participant])
    said = erase_in_database(study, people)
    return [*said, *settle_copies(study, people, find_copies(study, people), erase=copies)]


def erase_in_database(study: Study, people: frozenset[str]) -> list[str]:
    for participant in people:
        withdraw(study.engine, participant)
    what = f"the answers of {', '.join(sorted(people))}, and every model's answers and fits to them"
    if reason := finish_erasure(study.engine):
        said = [
            f"Removed {what} from the study. The database's files still hold the rows ({reason})."
            " A running server clears them as soon as it can, and so does `curriculab withdraw`"
            " with no id."
        ]
    else:
        said = [f"Erased {what}."]
    if study.engine.name == "postgresql":
        said.append(
            "PostgreSQL's write-ahead log and statistics keep traces until it reuses those files,"
            " and its archives and dumps keep the rows. Its administrator controls those."
        )
    return [*said, "What stays: their recruiter's id, their condition, and what their pay needs."]


def settle_copies(
    study: Study, people: frozenset[str], copies: Sequence[Copy], *, erase: bool
) -> Iterator[str]:
    """Erase in those that allow it, if asked to, and yield a sentence on each kind of outcome."""
    erasable = [copy for copy in copies if copy.eraser]
    by_hand = [copy for copy in copies if not copy.eraser and not copy.is_archive]
    if archives := [copy for copy in copies if copy.is_archive]:
        yield (
            f"These archives hold their answers, and are never edited: {names(study, archives)}."
            " Delete each, write it again with `curriculab archive`, and replace any copy that you"
            " have published."
        )
    if erasable and not erase:
        yield (
            f"Their answers are still in: {names(study, erasable)}. To erase them there too, run"
            " `curriculab withdraw --copies`."
        )
    elif erasable:
        tried = []
        for copy in erasable:
            try:
                copy.erase()
                tried.append(copy)
            except (UserError, OSError, ValueError, csv.Error, DatabaseError) as error:
                cause = str(getattr(error, "orig", error)).rstrip(".")
                yield f"Could not erase them in {names(study, [copy])}: {cause}."
        remaining = {copy.path for copy in find_copies(study, people)}
        by_hand += [copy for copy in tried if copy.path in remaining]
        copies = [copy for copy in copies if copy.path in remaining]
        if erased := [copy for copy in tried if copy.path not in remaining]:
            yield f"Erased them in: {names(study, erased)}."
    clear = people.difference(*(copy.people for copy in copies))
    with transaction(study.engine, exclusive=True) as db:
        waiting = get_state(db, MAYBE_IN_COPIES) or []
        set_state(db, MAYBE_IN_COPIES, [person for person in waiting if person not in clear])
    if by_hand:
        yield (
            "These files still name them, or cannot be read. Edit or delete each yourself:"
            f" {names(study, by_hand)}."
        )
    yield from _unsearched(study, named={copy.path for copy in by_hand})
    yield ELSEWHERE


def _unsearched(study: Study, named: set[Path]) -> Iterator[str]:
    paths = [path for path in unsearchable_files(study) if path not in named]
    if caches := [path for path in paths if path.match(REPLY_CACHE)]:
        yield (
            f"Any replies of a hosted model to their trials are still in {_listed(study, caches)},"
            " under no id. Delete it once your hosted runs have finished: their answers are kept."
        )
    if others := [path for path in paths if path not in caches]:
        yield (
            "These files are compressed or are not plain text, so they could not be searched in"
            f" full. Check each yourself: {_listed(study, others)}."
        )


def names(study: Study, copies: Iterable[Copy]) -> str:
    return _listed(study, (copy.path for copy in copies))


def _listed(study: Study, paths: Iterable[Path]) -> str:
    return ", ".join(path.relative_to(study.folder).as_posix() for path in paths)
