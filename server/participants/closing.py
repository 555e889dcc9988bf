"""Saving the closing questionnaire, which releases the completion code."""

from http import HTTPStatus
from time import time

from sqlalchemy import Connection

from server.api.messages import Closing
from server.participants.people import change_person, load_person
from server.participants.position import position_of
from server.participants.wording import note_wording
from server.refusal import Refusal
from server.site import Site
from study.storage.tables import Status


def save_closing(db: Connection, site: Site, participant: str, closing: Closing) -> None:
    """The first replies stand, so a resend changes nothing."""
    asked, person = site.study.settings.questionnaire, load_person(db, participant, to_change=True)
    if person.status == Status.WITHDRAWN or person.questionnaire is not None:
        return
    stage = position_of(db, person).stage
    if person.status != Status.FINISHED or stage == "task":
        raise Refusal(HTTPStatus.CONFLICT, "refusals.answers_missing")
    if stage != "closing":
        return  # questions about strategy would colour a later session, so they follow the last
    # The page checks each reply, so one that does not fit was given to other questions.
    changed = Refusal(HTTPStatus.BAD_REQUEST, "refusals.questions_changed")
    if closing.questionnaire_version not in (None, asked.version):
        raise changed
    try:
        pairs = zip(asked.questions, closing.replies, strict=True)
        replies = {item.prompt: item.read(field) for item, field in pairs}
    except ValueError:
        raise changed from None
    change_person(db, participant, questionnaire=replies, last_seen_at=time())
    note_wording(db, site, person)
