"""Adding a file's participants to the database, unless they are there already."""

import math
import re
from enum import Enum, auto
from typing import Any

from sqlalchemy import Connection, insert, select

from analysis.importing.people import ImportedParticipant
from study.errors import UserError
from study.settings.screening import Exclusions
from study.sheets import Sheet
from study.storage.records import PARTICIPANT_ID, new_participant_id
from study.storage.sample import exclusion, session_measures
from study.storage.tables import Status, identities, later_sessions, participants, responses, trials

RECRUITER = "import"


class ImportResult(Enum):
    ADDED = auto()
    KNOWN = auto()
    WITHDRAWN = auto()


def store(
    db: Connection, sheet: Sheet, imported: ImportedParticipant, rules: Exclusions
) -> tuple[ImportResult, str]:
    """What became of the participant, and their anonymous id."""
    alias = select(identities.c.participant).where(
        identities.c.recruiter == RECRUITER, identities.c.recruiter_id == imported.file_id
    )
    finished = participants.c.status == Status.FINISHED
    known = db.execute(
        select(participants, finished.label("finished"), exclusion(rules).label("excluded")).where(
            participants.c.id == (db.scalar(alias) or imported.file_id)
        )
    ).first()
    if known is None:
        return ImportResult.ADDED, _add(db, sheet, imported)
    if known.status == Status.WITHDRAWN:
        return ImportResult.WITHDRAWN, known.id
    _require_same(db, sheet, imported, known._asdict())
    return ImportResult.KNOWN, known.id


def _add(db: Connection, sheet: Sheet, imported: ImportedParticipant) -> str:
    """A file's own ids may be a recruiter's, so they are kept where no export reads."""
    anonymous = re.fullmatch(PARTICIPANT_ID, imported.file_id)
    who = {"participant": imported.file_id if anonymous else new_participant_id()}
    person = imported.person.model_dump() | {"id": who["participant"]}
    # A file with an `excluded` column has been screened already. Any other gets the study's rules.
    screened = "excluded" in sheet.columns
    pairs = () if screened else zip(imported.trials, imported.responses, strict=True)
    answers = [trial | response for trial, response in pairs]
    if imported.person.status == Status.FINISHED and not screened:
        person |= session_measures(answers, 1)
    db.execute(insert(participants), person)
    for row in imported.later_sessions:
        measures = session_measures(answers, row["session"]) if row["finished_at"] else {}
        db.execute(insert(later_sessions), who | row | measures)
    if not anonymous:
        alias = {"recruiter": RECRUITER, "recruiter_id": imported.file_id}
        db.execute(insert(identities), who | alias)
    db.execute(insert(trials), [who | row for row in imported.trials])
    db.execute(insert(responses), [who | row for row in imported.responses])
    return who["participant"]


def _require_same(
    db: Connection, sheet: Sheet, imported: ImportedParticipant, known: dict[str, Any]
) -> None:
    answer = responses.c["response_x", "response_y", "rt_ms", "interrupted"]
    query = select(trials, *answer).join(responses).where(trials.c.participant == known["id"])
    stored = {row.trial: row._asdict() | known for row in db.execute(query)}
    person = imported.person.model_dump() | {
        "finished": imported.person.status == Status.FINISHED,
        "excluded": imported.person.excluded_elsewhere,
    }
    first = imported.entries[0].row
    advice = (
        "An import never changes stored data. Take this participant's rows out of the file, or if"
        " they are somebody else, give them another id"
    )
    if set(stored) != {entry.trial for entry in imported.entries}:
        raise UserError(
            f"{sheet.path}, row {first}, column participant: the study already has"
            f" this participant, with {len(stored)} trials to the file's {len(imported.entries)}."
            f" {advice}."
        )
    compared = set(sheet.columns) - {"participant", "learner", "correct"}
    for entry, *rows in zip(imported.entries, imported.trials, imported.responses, strict=True):
        for column, value in (rows[0] | rows[1] | person).items():
            if column in compared and not _alike(value, was := stored[entry.trial][column]):
                held = "nothing" if was is None else repr(was)
                raise sheet.problem(entry.row, column, f"differs from the study's {held}. {advice}")


def _alike(one: Any, other: Any) -> bool:
    """Equal, but for the digits that a spreadsheet drops when it saves."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)
    return bool(one == other)
