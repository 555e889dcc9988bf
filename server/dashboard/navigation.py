"""Relative addresses between the dashboard's pages, and notices that outlast a redirect."""

from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import urlencode

from flask import Response, after_this_request, g, request
from itsdangerous import BadData, URLSafeSerializer

from server.headers import set_cookie
from server.site import current_site
from study.storage.tables import Source

NOTICE_COOKIE = "curriculab_notice"


def chosen_source() -> Source:
    """Pages show people, unless their address has `?simulated` or `?preview`."""
    return next((source for source in Source if source in request.args), Source.HUMAN)


def address(name: str, source: Source | None = None, /, **query: object) -> str:
    """Link to a page. By default it shows the same kind of participant as this one."""
    source = source or g.source
    parts = ["" if source == Source.HUMAN else source, urlencode(query)]
    return f"{name}?{'&'.join(filter(None, parts))}".removesuffix("?")


def redirect(to: str, notice: Sequence[str] = ()) -> Response:
    """Every form ends in a redirect, so that Back and Reload never send it again."""
    response = Response(status=HTTPStatus.SEE_OTHER, headers={"Location": to})
    if notice:
        set_cookie(response, NOTICE_COOKIE, _signer().dumps(notice), seconds=60)
    return response


def take_notice() -> list[str]:
    """Read the sentences that the last form left, once."""
    if NOTICE_COOKIE not in request.cookies:
        return []

    @after_this_request
    def forget(response: Response) -> Response:
        set_cookie(response, NOTICE_COOKIE, "", 0)
        return response

    try:
        return list(_signer().loads(request.cookies[NOTICE_COOKIE]))
    except BadData:
        return []


def _signer() -> URLSafeSerializer:
    return URLSafeSerializer(current_site().keys.secret, salt="notice")
