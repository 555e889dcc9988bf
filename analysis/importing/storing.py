"""Adding a file's participants to the database, unless they are there already."""

import math
import re
from enum import Enum, auto
from typing import Any

from sqlalchemy import Connection, insert, select

from analysis.importing.arrivals import ImportedParticipant
from study.errors import UserError
from study.settings.screening import Exclusions
from study.sheets import Sheet
from study.storage.records import PARTICIPANT_ID, new_participant_id
from study.storage.sample import exclusion, session_measures
from study.storage.tables import Status, identities, later_sessions, participants, responses, trials

RECRUITER = "import"


class Fate(Enum):
    ADDED = auto()
    KNOWN = auto()
    WITHDRAWN = auto()


def store(
    db: Connection, sheet: Sheet, arrival: ImportedParticipant, rules: Exclusions
) -> tuple[Fate, str]:
    """What became of the arrival, and their anonymous id."""
    alias = select(identities.c.participant).where(
        identities.c.recruiter == RECRUITER, identities.c.recruiter_id == arrival.file_id
    )
    finished = participants.c.status == Status.FINISHED
    known = db.execute(
        select(participants, finished.label("finished"), exclusion(rules).label("excluded")).where(
            participants.c.id == (db.scalar(alias) or arrival.file_id)
        )
    ).first()
    if known is None:
        return Fate.ADDED, _add(db, sheet, arrival)
    if known.status == Status.WITHDRAWN:
        return Fate.WITHDRAWN, known.id
    _require_same(db, sheet, arrival, known._asdict())
    return Fate.KNOWN, known.id


def _add(db: Connection, sheet: Sheet, arrival: ImportedParticipant) -> str:
    """A file's own ids may be a recruiter's, so they are kept where no export reads."""
    anonymous = re.fullmatch(PARTICIPANT_ID, arrival.file_id)
    who = {"participant": arrival.file_id if anonymous else new_participant_id()}
    person = arrival.person.model_dump() | {"id": who["participant"]}
    # A file with an `excluded` column has been screened already. Any other gets the study's rules.
    screened = "excluded" in sheet.columns
    pairs = () if screened else zip(arrival.trials, arrival.responses, strict=True)
    answers = [trial | response for trial, response in pairs]
    if arrival.person.status == Status.FINISHED and not screened:
        person |= session_measures(answers, 1)
    db.execute(insert(participants), person)
    for row in arrival.later_sessions:
        measures = session_measures(answers, row["session"]) if row["finished_at"] else {}
        db.execute(insert(later_sessions), who | row | measures)
    if not anonymous:
        alias = {"recruiter": RECRUITER, "recruiter_id": arrival.file_id}
        db.execute(insert(identities), who | alias)
    db.execute(insert(trials), [who | row for row in arrival.trials])
    db.execute(insert(responses), [who | row for row in arrival.responses])
    return who["participant"]


def _require_same(
    db: Connection, sheet: Sheet, arrival: ImportedParticipant, known: dict[str, Any]
) -> None:
    answer = responses.c["response_x", "response_y", "rt_ms", "interrupted"]
    query = select(trials, *answer).join(responses).where(trials.c.participant == known["id"])
    stored = {row.trial: row._asdict() | known for row in db.execute(query)}
    person = arrival.person.model_dump() | {
        "finished": arrival.person.status == Status.FINISHED,
        "excluded": arrival.person.excluded_elsewhere,
    }
    first = arrival.entries[0].row
    advice = (
        "An import never changes stored data. Take this participant's rows out of the file, or if"
        " they are somebody else, give them another id"
    )
    if set(stored) != {entry.trial for entry in arrival.entries}:
        raise UserError(
            f"{sheet.path}, row {first}, column participant: the study already has"
            f" this participant, with {len(stored)} trials to the file's {len(arrival.entries)}."
            f" {advice}."
        )
    compared = set(sheet.columns) - {"participant", "learner", "correct"}
    for entry, *rows in zip(arrival.entries, arrival.trials, arrival.responses, strict=True):
        for column, value in (rows[0] | rows[1] | person).items():
            if column in compared and not _alike(value, was := stored[entry.trial][column]):
                held = "nothing" if was is None else repr(was)
                raise sheet.problem(entry.row, column, f"differs from the study's {held}. {advice}")


def _alike(one: Any, other: Any) -> bool:
    """Equal, but for the digits that a spreadsheet drops when it saves."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)
    return bool(one == other)
