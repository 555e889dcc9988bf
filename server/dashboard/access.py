"""Who may use the dashboard: its password, a limit on guesses, and the token in every form."""

import hmac
import secrets
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from time import time

from flask import Response, abort, request
from sqlalchemy.exc import DatabaseError

from server.admin.launch_check import weak_secrets
from server.headers import set_cookie
from server.keys import LIFETIMES, Keys, Purpose, digest
from server.site import Site
from server.state import FAILED_LOGINS, get_state, set_state
from study.errors import UserError
from study.storage.database import snapshot, transaction

SIGN_IN_COOKIE = "curriculab_dashboard"
KNOWN_BROWSER_COOKIE = "curriculab_researcher"
KNOWN_FOR_SECONDS = 365 * 24 * 3600

MAX_FAILURES, WITHIN_MINUTES = 10, 5
"""For each known browser, and for all the others together, as IP addresses are not kept."""

SIGNED_OUT = "signed_out"
"""The state that lists ended sign-ins. Signing in needs no write, so it works on a full disk."""

PASSWORD_ERA = "password_era"
"""The state that holds a seal of the password last seen, and a random name for its time in use.

A sign-in belongs to one era, so it stays ended even if its password is used again."""


def try_password(site: Site, password: str) -> HTTPStatus:
    """Check a password. A stranger's guesses do not count against a known browser."""
    expected, browser = _current_password(site), _known_browser(site)
    name = f"{FAILED_LOGINS}:{browser}" if browser else FAILED_LOGINS
    with transaction(site.study.engine, exclusive=True) as db:
        since = time() - 60 * WITHIN_MINUTES
        failures = [at for at in get_state(db, name) or [] if at > since]
        if len(failures) >= MAX_FAILURES:
            return HTTPStatus.TOO_MANY_REQUESTS
        if matches(password.strip(), expected):
            return HTTPStatus.OK
        set_state(db, name, [*failures, time()])
        return HTTPStatus.UNAUTHORIZED


def known_browser_key(site: Site, browser: str | None = None) -> str:
    """Make a key that gives its holder their own allowance of guesses. It signs nobody in."""
    return site.keys.make(Purpose.KNOWN_BROWSER, browser or secrets.token_hex(8))


def sign_in(site: Site, response: Response) -> None:
    token = f"{password_era(site)}~{secrets.token_urlsafe(18)}"
    key = _cookie_keys(site).make(Purpose.DASHBOARD, token)
    set_cookie(response, SIGN_IN_COOKIE, key, LIFETIMES[Purpose.DASHBOARD])
    known = known_browser_key(site, _known_browser(site))
    set_cookie(response, KNOWN_BROWSER_COOKIE, known, KNOWN_FOR_SECONDS)


def sign_out(site: Site, token: str, response: Response) -> None:
    """End this sign-in on every server, so that a copy of its cookie opens nothing."""
    with transaction(site.study.engine, exclusive=True) as db:
        expired = time() - LIFETIMES[Purpose.DASHBOARD]
        ended = {key: at for key, at in (get_state(db, SIGNED_OUT) or {}).items() if at > expired}
        set_state(db, SIGNED_OUT, ended | {digest(token): time()})
    set_cookie(response, SIGN_IN_COOKIE, "", 0)


def form_token(site: Site) -> str | None:
    """Find the token for a signed-in browser's forms, or None if it is not signed in."""
    era, token = password_era(site), token_in_cookie(site)
    if token is None or not token.startswith(f"{era}~"):
        return None
    with snapshot(site.study.engine) as db:
        return None if digest(token) in (get_state(db, SIGNED_OUT) or {}) else token


def password_era(site: Site) -> str:
    """Name the present era, and begin a new one if the file holds another password than before."""
    with snapshot(site.study.engine) as db:
        seen = get_state(db, PASSWORD_ERA) or {}
    # An unreadable file tells nothing, and a full disk must not close the dashboard.
    with suppress(UserError, DatabaseError):
        seal = site.keys.seal(f"password:{replace(site.study).secrets.dashboard_password}")
        if seen.get("seal") != seal:
            seen = _begin_era(site, seal)
    return str(seen.get("era", ""))


def _begin_era(site: Site, seal: str) -> dict[str, str]:
    with transaction(site.study.engine, exclusive=True) as db:
        seen: dict[str, str] = get_state(db, PASSWORD_ERA) or {}
        if seen.get("seal") != seal:  # or another worker was first
            seen = {"seal": seal, "era": secrets.token_hex(8)}
            set_state(db, PASSWORD_ERA, seen)
    return seen


def token_in_cookie(site: Site) -> str | None:
    """Read the random value in the sign-in cookie, which other sites cannot read."""
    return _cookie_keys(site).read(Purpose.DASHBOARD, request.cookies.get(SIGN_IN_COOKIE, ""))


def matches(given: str, expected: str) -> bool:
    """Compare two secrets in constant time."""
    return hmac.compare_digest(digest(given), digest(expected))


def _known_browser(site: Site) -> str | None:
    """Identify a browser that has signed in before, or followed the link that `serve` prints."""
    keys = request.cookies.get(KNOWN_BROWSER_COOKIE, ""), request.form.get("known", "")
    return next(filter(None, (site.keys.read(Purpose.KNOWN_BROWSER, key) for key in keys)), None)


def _cookie_keys(site: Site) -> Keys:
    """The password is part of the key, so changing it signs everybody out."""
    return Keys(site.keys.secret + _current_password(site))


def _current_password(site: Site) -> str:
    """Read the password from its file each time, so that a change needs no restart."""
    study = replace(site.study)  # a copy has not yet read the secrets
    try:
        usable = not any(weak_secrets(study))
    except UserError:  # whose message could quote the file to a stranger
        usable = False
    if not usable:
        abort(
            HTTPStatus.SERVICE_UNAVAILABLE,
            "The dashboard is closed until secrets.toml is mended. `curriculab check` says how.",
        )
    return study.secrets.dashboard_password
