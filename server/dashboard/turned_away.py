"""Anonymous counts of the visitors who never reached the task."""

from contextlib import suppress

from flask import Response, after_this_request, request
from sqlalchemy import Connection, exists, select
from sqlalchemy.exc import DatabaseError

from server.headers import set_cookie
from server.keys import digest
from server.site import current_site
from server.state import get_state, set_state
from study.errors import UserError
from study.settings.recruitment import Outcome
from study.storage.database import snapshot, transaction
from study.storage.tables import identities
from study.storage.tables.access import resumed_browsers

STATE = "turned_away"
REFUSED = "refused"
LABELS: dict[str, str] = {
    Outcome.FULL: "The study was full",
    Outcome.PAUSED: "The study was paused",
    Outcome.UNSUITABLE_DEVICE: "Their screen was too small",
    Outcome.DECLINED: "They did not consent",
    REFUSED: "Their link or id was refused",
}
LATER_LABELS: dict[str, str] = {
    Outcome.TOO_EARLY: "too early",
    Outcome.TOO_LATE: "too late",
    Outcome.NEVER_BEGAN: "without having finished the session before",
}
COOKIE_PREFIX = "curriculab_"
COUNTED_FOR_SECONDS = 24 * 3600


def count_turned_away(reason: str) -> None:
    """Add this request's browser to a total. Call this outside any transaction.

    The browser keeps the note that it was counted, so a reload is not counted again and the
    server stores nothing about it. Somebody who declines is told that nothing was stored, so
    their browser is left with no cookie at all.
    """
    cookie = f"{COOKIE_PREFIX}{reason}"
    with suppress(DatabaseError, UserError):  # the visitor's own page matters more than a count
        if reason == Outcome.DECLINED:
            _remove_cookies()
            _add_one(reason)
        elif cookie not in request.cookies:
            _add_one(reason)
            _set_in_reply(cookie, "counted", COUNTED_FOR_SECONDS)


def _add_one(reason: str) -> None:
    with transaction(current_site().study.engine, exclusive=True) as db:
        counts = get_state(db, STATE) or {}
        set_state(db, STATE, counts | {reason: counts.get(reason, 0) + 1})


def _remove_cookies() -> None:
    """Remove ours, except one that opens the run of an earlier user of this browser."""
    with snapshot(current_site().study.engine) as db:
        for name, value in request.cookies.items():
            if name.startswith(COOKIE_PREFIX) and not _opens_a_run(db, value):
                _set_in_reply(name, "", 0)


def _opens_a_run(db: Connection, browser_key: str) -> bool:
    hashes = identities.c.browser_hash, resumed_browsers.c.browser_hash
    return any(db.scalar(select(exists().where(h == digest(browser_key)))) for h in hashes)


def _set_in_reply(name: str, value: str, seconds: int) -> None:
    @after_this_request
    def set_it(response: Response) -> Response:
        set_cookie(response, name, value, seconds)
        return response


def turned_away(db: Connection, labels: dict[str, str] = LABELS) -> dict[str, int]:
    """Read the totals, under the labels that the dashboard shows."""
    counts = get_state(db, STATE) or {}
    return {label: counts.get(reason, 0) for reason, label in labels.items()}
