"""Reading the file that a participant downloads when their answers cannot reach the server."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from pathlib import Path
from time import time

from pydantic import ValidationError
from sqlalchemy import Connection, func, select

from server.api.messages import AnswerFile, first_problem
from server.keys import Keys
from server.participants.answers import save_answers
from server.participants.people import load_person
from server.participants.sessions import last_begun, sessions_of
from study.errors import UserError
from study.files import read_text
from study.folder import Study
from study.settings.design import Design
from study.storage.database import transaction
from study.storage.tables import responses, trials
from study.task.schedule import Phase

MAX_FILE_BYTES = 5_000_000


@dataclass(frozen=True)
class Imported:
    participant: str
    added: int
    answered: int
    trial_count: int

    def __str__(self) -> str:
        saved = f"Added {self.added} answers" if self.added else "The file's answers are all saved"
        return (
            f"{saved} for {self.participant}, who now has {self.answered} of {self.trial_count}."
            " They can open their link again to carry on or get their code."
        )


def import_answer_file(study: Study, path: Path) -> str:
    """Save the answers as if the browser had sent them, and say what was added."""
    content = read_text(path, max_bytes=MAX_FILE_BYTES).encode()
    return str(import_answers(study, str(path), content))


def import_answers(study: Study, name: str, content: bytes) -> Imported:
    """`name` is what errors call the file."""
    try:
        file = AnswerFile.model_validate_json(content.removeprefix(BOM_UTF8))
    except ValidationError as error:
        cause = first_problem(error)
        raise UserError(f"{name} is not a participant's answer file. {cause}") from None
    ticket = Keys(study.secrets.secret_key).read_ticket(file.token)
    if ticket is None:
        raise UserError(f"{name} comes from another study, or secrets.toml has changed since.")
    with transaction(study.engine) as db:
        at = _last_answered_at(db, study.settings.design, ticket.participant, file)
        added = save_answers(db, ticket, file.answers, at)
        person = load_person(db, ticket.participant)
    return Imported(person.id, added, person.answered, person.trial_count - person.trials_held_back)


def _last_answered_at(db: Connection, design: Design, participant: str, file: AnswerFile) -> float:
    """The last save, and then the time that the unsaved trials took. A file may come days later."""
    last_save = db.scalar(select(func.max(responses.c.saved_at)).filter_by(participant=participant))
    begun = last_begun(sessions_of(db, participant))
    started_at = begun.started_at if begun else load_person(db, participant).enrolled_at
    since = max(last_save or 0, started_at)
    first = begun.first_trial if begun else None  # its pause is the wait between sessions
    unsaved = db.execute(
        select(*trials.c["trial", "phase", "pause_s"])
        .select_from(trials.outerjoin(responses))
        .where(trials.c.participant == participant, responses.c.trial.is_(None))
    )
    rt_ms = {answer.trial: answer.rt_ms for answer in file.answers}
    seconds = sum(
        pause_s * (trial != first)
        + (rt_ms[trial] + design.gap_ms + design.feedback_ms * (phase == Phase.STUDY)) / 1000
        for trial, phase, pause_s in unsaved
        if trial in rt_ms
    )
    return min(time(), float(since + seconds))
