"""Who a visitor says they are, from the parameters of the link that they followed."""

import re
import secrets
from dataclasses import dataclass
from enum import StrEnum
from http import HTTPStatus

from server.keys import Purpose, digest
from server.recruiters import PARAMETERS
from server.recruiters.prolific.signed_links import require_signature
from server.refusal import Refusal
from server.site import Site
from study.settings.recruitment import Recruitment
from study.storage.tables import Source
from study.task.schedule import Condition

VALID_ID = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
SHORTEST_SESSION = 16
"""A session id opens a run in another browser only if it is too long to guess."""
KEY_LENGTH = 32
PERSONAL = "come_back"
"""The parameter of a participant's personal link."""


class Recruiter(StrEnum):
    PROLIFIC = "prolific"
    CONNECT = "connect"
    SONA = "sona"
    LABEL = "label"
    """A plain link with `?participant=LABEL`, as in a lab where people share a computer."""
    PLAIN = "plain"
    PREVIEW = "preview"
    REHEARSAL = "rehearsal"


PLAIN_LINKS = (Recruiter.PLAIN, Recruiter.LABEL)
LIST_EACH_SESSION = (Recruiter.PROLIFIC, Recruiter.CONNECT)
"""With these, a later session is a study of its own, which pays only those who come through it."""


@dataclass(frozen=True)
class Visitor:
    recruiter: Recruiter
    recruiter_id: str
    browser_hash: str
    session_hash: str | None = None
    listing: str = ""
    """The recruiter's own id for the study."""
    condition: Condition | None = None
    """Chosen only for a preview."""
    session: int = 1
    """The session that the link belongs to."""
    vouched_for: bool = False
    """Whether a later session's link shows enough of who they are to let a new browser in."""

    @property
    def source(self) -> Source:
        sources = {Recruiter.PREVIEW: Source.PREVIEW, Recruiter.REHEARSAL: Source.SIMULATED}
        return sources.get(self.recruiter, Source.HUMAN)


def preview_query(site: Site, condition: Condition | None = None) -> str:
    """The query string of a link that starts a new preview, of any condition by default."""
    value = "~".join([secrets.token_hex(4), *(condition or ())])
    return f"?preview={site.keys.make(Purpose.PREVIEW, value)}"


def personal_query(site: Site, participant: str) -> str:
    """The query string of a link that opens somebody's run in any browser, and never expires."""
    return f"?{PERSONAL}={site.keys.make(Purpose.RETURNING, participant)}"


def session_query(site: Site, session: int) -> str:
    """What to add to a recruiter's link for a later session. It is the same every time."""
    return f"session={session}-{site.keys.seal(f'session {session}')[:KEY_LENGTH]}"


def tidy_link(link: dict[str, str]) -> dict[str, str]:
    """The parameters that were meant, under lower-case names.

    A recruiter may append its own after a second `?`, and a link that was pasted through HTML has
    `&amp;` between them. Of a parameter that is there twice, the one that was filled in stands.
    """
    query = "&".join(f"{name}={value}" for name, value in link.items())
    tidied: dict[str, str] = {}
    for pair in re.split(r"[?&](?:amp;)*", f"&{query}", flags=re.IGNORECASE):
        name, _, value = (part.strip() for part in pair.partition("="))
        if name and _is_unfilled(tidied.get(name.lower(), "")):
            tidied[name.lower()] = value
    return tidied


def linked_participant(site: Site, link: dict[str, str]) -> str | None:
    """Whose run a researcher's resume link or a personal link opens. None for any other link."""
    for name, purpose in ("resume", Purpose.RESUMING), (PERSONAL, Purpose.RETURNING):
        if name in link:
            return signed_value(site, purpose, link[name])
    return None


def read_link(site: Site, link: dict[str, str], browser_key: str) -> Visitor:
    """Call this outside any transaction, as a signed link may have to wait for Prolific's keys."""
    link = tidy_link(link)
    browser = digest(browser_key)
    if "preview" in link:
        _, *chosen = signed_value(site, Purpose.PREVIEW, link["preview"]).split("~")
        condition = next((c for c in site.study.settings.design.conditions if [*c] == chosen), None)
        attempt_id = digest(browser + link["preview"] + site.design_id)
        return Visitor(Recruiter.PREVIEW, attempt_id, browser, condition=condition)
    if "rehearsal" in link:
        signed_value(site, Purpose.REHEARSAL, link["rehearsal"])
        return Visitor(Recruiter.REHEARSAL, digest(browser), browser)

    recruitment = site.study.settings.recruitment
    for name, parameters in PARAMETERS.items():
        if parameters.person.lower() in link:
            recruiter, table = Recruiter(name), recruitment.prolific
            _require_open_to(recruiter, recruitment)
            person = _valid_id(parameters.person, link[parameters.person.lower()])
            session = _session_named(site, link) if recruiter in LIST_EACH_SESSION else 1
            confirmed = True
            if recruiter is Recruiter.PROLIFIC and table and table.signed_links:
                confirmed = require_signature(site, table, link, browser, session)
            submission = _optional_id(link, parameters.session)
            listing = _optional_id(link, parameters.listing).lower()
            hashed = digest(submission) if len(submission) >= SHORTEST_SESSION else None
            vouched = session > 1 and confirmed and hashed is not None
            return Visitor(recruiter, person, browser, hashed, listing, None, session, vouched)
    _require_open_to(Recruiter.PLAIN, recruitment)
    return Visitor(Recruiter.PLAIN, digest(browser), browser)


def signed_value(site: Site, purpose: Purpose, key: str) -> str:
    value = site.keys.read(purpose, key)
    if value is None:
        raise Refusal(HTTPStatus.FORBIDDEN, "refusals.bad_link")
    return value


def _session_named(site: Site, link: dict[str, str]) -> int:
    sessions = site.study.settings.design.sessions
    if "session" not in link or len(sessions) == 1:
        return 1
    given = f"session={link['session']}".encode()
    for session in sessions[1:]:
        if secrets.compare_digest(given, session_query(site, session).encode()):
            return session
    raise Refusal(HTTPStatus.FORBIDDEN, "refusals.bad_link")


def _valid_id(parameter: str, value: str) -> str:
    if not re.fullmatch(VALID_ID, value):
        key = "refusals.id_unfilled" if _is_unfilled(value) else "refusals.id_invalid"
        raise Refusal(HTTPStatus.BAD_REQUEST, key, parameter=parameter)
    return value


def _is_unfilled(value: str) -> bool:
    return not value or any(mark in value for mark in "{%")


def _optional_id(link: dict[str, str], parameter: str) -> str:
    value = link.get(parameter.lower(), "")
    return value if re.fullmatch(VALID_ID, value) else ""


def _require_open_to(recruiter: Recruiter, recruitment: Recruitment) -> None:
    if recruiter in recruitment.recruiters or not recruitment.recruiters:
        return
    if recruiter not in PLAIN_LINKS:
        raise Refusal(HTTPStatus.FORBIDDEN, "refusals.other_recruiter")
    if recruitment.plain is None:
        raise Refusal(HTTPStatus.FORBIDDEN, "refusals.id_missing")
