"""Who a visitor says they are, from the parameters of the link that they followed."""

import re
import secrets
from dataclasses import dataclass
from enum import StrEnum
from http import HTTPStatus

from server.keys import Purpose, digest
from server.refusal import Refusal
from server.site import Site
from study.settings.recruitment import Recruitment
from study.storage.tables import Source
from study.task.schedule import Condition

VALID_ID = r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}"
SHORTEST_SESSION = 16
"""A session id opens a run in another browser only if it is too long to guess."""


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

PARAMETERS = {
    Recruiter.PROLIFIC: ("PROLIFIC_PID", "SESSION_ID", "STUDY_ID"),
    Recruiter.CONNECT: ("participantId", "assignmentId", "projectId"),
    Recruiter.SONA: ("survey_code", None, None),
    Recruiter.LABEL: ("participant", None, None),
}
"""The parameters that hold a person's id, and any ids of their session and of the listing."""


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

    @property
    def source(self) -> Source:
        sources = {Recruiter.PREVIEW: Source.PREVIEW, Recruiter.REHEARSAL: Source.SIMULATED}
        return sources.get(self.recruiter, Source.HUMAN)


def preview_query(site: Site, condition: Condition | None = None) -> str:
    """The query string of a link that starts a new preview, of any condition by default."""
    value = "~".join([secrets.token_hex(4), *(condition or ())])
    return f"?preview={site.keys.make(Purpose.PREVIEW, value)}"


def read_link(site: Site, link: dict[str, str], browser_key: str) -> Visitor:
    link = {name.lower(): value.strip() for name, value in link.items()}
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
    for recruiter, (id_name, *others) in PARAMETERS.items():
        if id_name.lower() in link:
            _require_open_to(recruiter, recruitment)
            person = _valid_id(id_name, link[id_name.lower()])
            session, listing = (_optional_id(link, name) for name in others)
            session_hash = digest(session) if len(session) >= SHORTEST_SESSION else None
            return Visitor(recruiter, person, browser, session_hash, listing.lower())
    _require_open_to(Recruiter.PLAIN, recruitment)
    return Visitor(Recruiter.PLAIN, digest(browser), browser)


def signed_value(site: Site, purpose: Purpose, key: str) -> str:
    value = site.keys.read(purpose, key)
    if value is None:
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "This link is incomplete, has expired, or belongs to another study. Ask the researcher"
            " for a new one.",
        )
    return value


def _valid_id(parameter: str, value: str) -> str:
    if not re.fullmatch(VALID_ID, value):
        unfilled = not value or any(mark in value for mark in "{%")
        cause = "was not filled in" if unfilled else "should be up to 64 letters, digits or hyphens"
        raise Refusal(
            HTTPStatus.BAD_REQUEST,
            f"The id in your link ({parameter}) {cause}. Go back to the site that sent you here,"
            " and open the study from there. If that fails too, please tell the researcher.",
        )
    return value


def _optional_id(link: dict[str, str], parameter: str | None) -> str:
    value = link.get(parameter.lower(), "") if parameter else ""
    return value if re.fullmatch(VALID_ID, value) else ""


def _require_open_to(recruiter: Recruiter, recruitment: Recruitment) -> None:
    if recruiter in recruitment.recruiters or not recruitment.recruiters:
        return
    if recruiter not in PLAIN_LINKS:
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "This study has no completion code for the site that sent you here, so it could not"
            " credit you. Please tell the researcher.",
        )
    if recruitment.plain is None:
        raise Refusal(
            HTTPStatus.FORBIDDEN,
            "Your link lacks the id that this study needs. Go back to the site where you signed"
            " up, and open the study from there.",
        )
