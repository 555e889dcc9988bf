"""Reading the file that a participant downloads when their answers cannot reach the server."""

from pathlib import Path

from pydantic import ValidationError

from server.api.messages import AnswerFile, first_problem
from server.keys import Keys
from server.participants.answers import save_answers
from server.participants.people import load_person
from study.errors import UserError
from study.files import read_text
from study.folder import Study
from study.storage.database import transaction


def import_answer_file(study: Study, path: Path) -> str:
    """Save the answers as if the browser had sent them, and say what was added."""
    try:
        file = AnswerFile.model_validate_json(read_text(path, max_bytes=5_000_000))
    except ValidationError as error:
        cause = first_problem(error)
        raise UserError(f"{path} is not a participant's answer file. {cause}") from None
    ticket = Keys(study.secrets.secret_key).read_ticket(file.token)
    if ticket is None:
        raise UserError(f"{path} comes from another study, or secrets.toml has changed since.")
    with transaction(study.engine) as db:
        added = save_answers(db, ticket, file.answers)
        person = load_person(db, ticket.participant)
    return (
        f"Added {added} answers for {person.id}, who now has {person.answered} of"
        f" {person.trial_count}. They can open their link again to carry on or get their code."
    )
