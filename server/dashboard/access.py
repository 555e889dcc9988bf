"""Who may use the dashboard: its password, a limit on guesses, and the token in every form."""

import hmac
import secrets
from http import HTTPStatus
from time import time

from flask import Response, request

from server.headers import set_cookie
from server.keys import LIFETIMES, Keys, Purpose, digest
from server.site import Site
from server.state import FAILED_LOGINS, get_state, set_state
from study.storage.database import transaction

COOKIE = "curriculab_dashboard"
MAX_FAILURES, WITHIN_MINUTES = 10, 5
"""For the whole study, as IP addresses are not kept. Whoever is signed in stays signed in."""


def try_password(site: Site, password: str) -> HTTPStatus:
    with transaction(site.study.engine, exclusive=True) as db:
        since = time() - 60 * WITHIN_MINUTES
        failures = [at for at in get_state(db, FAILED_LOGINS) or [] if at > since]
        if len(failures) >= MAX_FAILURES:
            return HTTPStatus.TOO_MANY_REQUESTS
        if matches(password.strip(), site.study.secrets.dashboard_password):
            return HTTPStatus.OK
        set_state(db, FAILED_LOGINS, [*failures, time()])
        return HTTPStatus.UNAUTHORIZED


def sign_in(site: Site, response: Response) -> None:
    key = _cookie_keys(site).make(Purpose.DASHBOARD, secrets.token_urlsafe(18))
    set_cookie(response, COOKIE, key, LIFETIMES[Purpose.DASHBOARD])


def form_token(site: Site) -> str | None:
    """The random value in a signed-in browser's cookie, which other sites cannot read."""
    return _cookie_keys(site).read(Purpose.DASHBOARD, request.cookies.get(COOKIE, ""))


def _cookie_keys(site: Site) -> Keys:
    """Changing the password signs everybody out."""
    return Keys(site.keys.secret + site.study.secrets.dashboard_password)


def matches(given: str, expected: str) -> bool:
    """Compare two secrets in constant time."""
    return hmac.compare_digest(digest(given), digest(expected))
