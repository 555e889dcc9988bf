"""Links that Prolific has signed, which keep out ids that were made up.

A signature lasts two minutes, and reading the consent form takes longer. So it is verified on
arrival, and a cookie then vouches for those ids in that browser.
"""

import hmac
from functools import cache
from http import HTTPStatus
from urllib.parse import urljoin, urlsplit

import jwt
from flask import Response, after_this_request, current_app, request
from sqlalchemy import exists, func, select

from server.headers import set_cookie
from server.keys import digest
from server.recruiters.prolific import PARAMETERS, api_url
from server.refusal import Refusal
from server.site import Site
from study.settings.recruitment import Prolific
from study.storage.database import snapshot
from study.storage.tables import identities, later_identities

ISSUER = "https://www.prolific.com"
CLOCK_SLACK_SECONDS = 60
COOKIE = "curriculab_signed"
COOKIE_SECONDS = 24 * 3600


def require_signature(
    site: Site, table: Prolific, link: dict[str, str], browser: str, session: int
) -> bool:
    """Refuse a newcomer whose link Prolific did not sign, and say whether it did sign this one.

    This may wait for Prolific's keys.
    """
    names = PARAMETERS.person, PARAMETERS.session, PARAMETERS.listing
    ids = {name: link.get(name.lower(), "") for name in names}
    voucher = site.keys.seal(repr(["signed link", browser, ids]))
    if hmac.compare_digest(request.cookies.get(COOKIE, "").encode(), voucher.encode()):
        return True
    if _is_known(site, ids, session):
        return False  # and their browser or session must now show that they are that person
    try:
        _verify(link.get("prolific_token", ""), table, ids, session)
    except (jwt.PyJWKClientConnectionError, jwt.PyJWKSetError, OSError, ValueError) as error:
        current_app.logger.error("Cannot fetch Prolific's signing keys: %s", error)
        # Not a 5xx, which the page would send again in silence until the signature had expired.
        raise Refusal(HTTPStatus.FAILED_DEPENDENCY, "refusals.prolific_unreachable") from None
    except jwt.PyJWTError as error:
        current_app.logger.warning("Refused a Prolific link: %s", type(error).__name__)
        raise Refusal(HTTPStatus.FORBIDDEN, "refusals.link_unconfirmed") from None

    @after_this_request
    def vouch(response: Response) -> Response:
        set_cookie(response, COOKIE, voucher, COOKIE_SECONDS)
        return response

    return True


def _verify(token: str, table: Prolific, ids: dict[str, str], session: int) -> None:
    keys = _key_client(urljoin(api_url(), "/.well-known/study/jwks.json"))
    claims = jwt.decode(
        token,
        keys.get_signing_key_from_jwt(token),
        algorithms=["RS256"],
        issuer=ISSUER,
        leeway=CLOCK_SLACK_SECONDS,
        # The audience is the whole link, so only its host is compared, below.
        options={"require": ["exp", "aud", "prolific"], "verify_aud": False},
    )
    if urlsplit(str(claims["aud"])).hostname != urlsplit(str(table.address)).hostname:
        raise jwt.InvalidAudienceError
    if any(claims["prolific"].get(name, "") != value for name, value in ids.items()):
        raise jwt.InvalidTokenError
    # A later session's study is named by the key in its link.
    if (
        session == 1
        and table.study_id
        and ids[PARAMETERS.listing].lower() != table.study_id.lower()
    ):
        raise jwt.InvalidAudienceError


@cache
def _key_client(url: str) -> jwt.PyJWKClient:
    return jwt.PyJWKClient(url, lifespan=3600, timeout=5, headers={"User-Agent": "curriculab"})


def _is_known(site: Site, ids: dict[str, str], session: int) -> bool:
    """Whether they have enrolled, and have come to a later session with this submission before."""
    known, later = identities.c, later_identities.c
    same = [
        known.recruiter == "prolific",
        func.lower(known.recruiter_id) == ids[PARAMETERS.person].lower(),
    ]
    if session > 1:
        same += [later.participant == known.participant, later.session == session]
        same += [later.session_hash == digest(ids[PARAMETERS.session])]
    with snapshot(site.study.engine) as db:
        return bool(db.scalar(select(exists().where(*same))))
