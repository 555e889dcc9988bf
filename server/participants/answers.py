"""Saving answers. Rows are only added: the first answer stands, and a resend changes nothing."""

import math
from collections.abc import Sequence
from http import HTTPStatus
from time import time

from sqlalchemy import Connection, bindparam, insert, select, update

from server.api.messages import Click
from server.keys import Ticket
from server.participants.people import unknown_participant
from server.participants.sessions import end_session
from server.refusal import Refusal
from study.storage.tables import Status, participants, responses, trials
from study.task.grid import Point, is_correct

EDGE_TOLERANCE = 0.01
"""How far past the arena's edge a rounded click may lie."""

# These run for every trial of every participant, so they are built once.
_person = participants.c
_LOCK_PERSON = (
    select(*_person["status", "schedule", "answered", "hit_radius", "arena_radius"])
    .add_columns((_person.trial_count - _person.trials_held_back).label("last_trial"))
    .where(_person.id == bindparam("who"))
    .with_for_update()
)
_UNANSWERED = (
    select(trials.c.trial, trials.c.target_x, trials.c.target_y)
    .select_from(trials.outerjoin(responses))
    .where(trials.c.participant == bindparam("who"), responses.c.trial.is_(None))
    .where(trials.c.trial.between(bindparam("first"), bindparam("last")))
)
_ADD_RESPONSES = insert(responses)
_UPDATE_PERSON = update(participants).where(_person.id == bindparam("who"))


def save_answers(
    db: Connection, ticket: Ticket, answers: Sequence[Click], at: float | None = None
) -> int:
    """Score and store the answers that are new, all or none, and return their number.

    `at` is when they were given, if that was not just now.
    """
    participant = ticket.participant
    person = db.execute(_LOCK_PERSON, {"who": participant}).first()
    if person is None:
        raise unknown_participant()
    if person.status == Status.WITHDRAWN:
        raise Refusal(HTTPStatus.GONE, "refusals.withdrawn")
    if person.schedule != ticket.schedule:
        raise Refusal(HTTPStatus.CONFLICT, "refusals.trials_changed")
    for answer in answers:
        if answer.trial > person.last_trial:
            raise Refusal(HTTPStatus.BAD_REQUEST, "refusals.no_such_trial", trial=answer.trial)
        if math.hypot(answer.x, answer.y) > person.arena_radius + EDGE_TOLERANCE:
            raise Refusal(HTTPStatus.BAD_REQUEST, "refusals.outside_arena", trial=answer.trial)

    numbers = [answer.trial for answer in answers]
    span = {"who": participant, "first": min(numbers, default=0), "last": max(numbers, default=0)}
    targets = {trial: Point(x, y) for trial, x, y in db.execute(_UNANSWERED, span)}
    now = at or time()
    rows = [
        answer.model_dump(exclude={"x", "y"})
        | {"participant": participant, "response_x": answer.x, "response_y": answer.y}
        | {"correct": is_correct(Point(answer.x, answer.y), target, person.hit_radius)}
        | {"saved_at": now}
        for answer in answers
        if (target := targets.pop(answer.trial, None)) is not None
    ]
    if rows:
        answered = person.answered + len(rows)
        db.execute(_ADD_RESPONSES, rows)
        seen = {} if at else {"last_seen_at": now, "page_closed": False}
        db.execute(_UPDATE_PERSON, {"who": participant, "answered": answered} | seen)
        if answered == person.last_trial:
            end_session(db, participant, now)
    return len(rows)
