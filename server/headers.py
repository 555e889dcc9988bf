"""What every response carries, and how cookies are set."""

from flask import Response, request

MAX_BODY_BYTES = 1_000_000

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; font-src 'self' data:;"
        " img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self';"
        " frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",  # the page's address holds a recruiter's id
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex",
}


def add_headers(response: Response) -> Response:
    response.headers.update(HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def set_cookie(response: Response, name: str, value: str, seconds: int) -> None:
    """Cookies are set only in answer to a POST, whose Origin shows HTTPS through any proxy.

    With no path given, a cookie stays under whatever sub-path the study is served from.
    """
    secure = (request.origin or "").startswith("https:") or request.is_secure
    response.set_cookie(
        name, value, max_age=seconds, path=None, secure=secure, httponly=True, samesite="Lax"
    )
