"""Anonymous counts of the visitors who never reached the task."""

from contextlib import suppress

from flask import Response, after_this_request, request
from sqlalchemy import Connection
from sqlalchemy.exc import DatabaseError

from server.headers import set_cookie
from server.site import current_site
from server.state import get_state, set_state
from study.errors import UserError
from study.settings.recruitment import Outcome
from study.storage.database import transaction

STATE = "turned_away"
REFUSED = "refused"
LABELS: dict[str, str] = {
    Outcome.FULL: "The study was full",
    Outcome.PAUSED: "The study was paused",
    Outcome.UNSUITABLE_DEVICE: "Their screen was too small",
    Outcome.DECLINED: "They did not consent",
    REFUSED: "Their link or id was refused",
}
COUNTED_FOR_SECONDS = 24 * 3600


def count_turned_away(reason: str) -> None:
    """Add this request's browser to a total. Call this outside any transaction.

    The browser keeps the note that it was counted, so a reload is not counted again and the
    server stores nothing about it.
    """
    cookie = f"curriculab_{reason}"
    if cookie in request.cookies:
        return
    with suppress(DatabaseError, UserError):  # the visitor's own page matters more than a count
        with transaction(current_site().study.engine, exclusive=True) as db:
            counts = get_state(db, STATE) or {}
            set_state(db, STATE, counts | {reason: counts.get(reason, 0) + 1})

        @after_this_request
        def remember(response: Response) -> Response:
            set_cookie(response, cookie, "counted", COUNTED_FOR_SECONDS)
            return response


def turned_away(db: Connection) -> dict[str, int]:
    """Read the totals, under the labels that the dashboard shows."""
    counts = get_state(db, STATE) or {}
    return {label: counts.get(reason, 0) for reason, label in LABELS.items()}
