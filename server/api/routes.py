"""The addresses that the task's page calls. `server.api.messages` describes them."""

import re
import secrets
from http import HTTPStatus
from typing import TypeVar

from flask import Blueprint, Response, current_app, g, request
from flask.typing import ResponseReturnValue
from pydantic import ValidationError
from sqlalchemy import Connection

from server.api import messages
from server.api.responses import participation_of, study_info, with_next_session
from server.dashboard.turned_away import REFUSED, count_turned_away
from server.headers import set_cookie
from server.keys import Ticket
from server.participants import enrolment, withdrawal
from server.participants.closing import save_closing
from server.participants.links import PERSONAL, Visitor, linked_participant, read_link, tidy_link
from server.participants.people import change_person, load_person, log_event
from server.participants.position import note_ending_seen, recruiter_of
from server.participants.returning import come_back
from server.participants.sessions import begin_session, next_session, sessions_of
from server.participants.wording import note_wording
from server.payments.promises import promised_to
from server.recruiters.endings import visitor_ending
from server.refusal import Refusal
from server.site import Site, current_site
from study.settings.recruitment import Outcome
from study.storage.database import snapshot, transaction
from study.storage.tables import Status

BROWSER_COOKIE = "curriculab_browser"
BROWSER_COOKIE_SECONDS = 90 * 24 * 3600

M = TypeVar("M", bound=messages.Message)

blueprint = Blueprint("api", __name__, url_prefix="/api")


@blueprint.errorhandler(Refusal)
def refuse(refusal: Refusal) -> ResponseReturnValue:
    if request.endpoint in ("api.arrive", "api.enrol") and not _is_researchers(g.get("link", {})):
        count_turned_away(REFUSED)
    return {"error": refusal.in_words(current_site().words)}, refusal.status


@blueprint.post("/arrive")
def arrive() -> Response:
    site, link = current_site(), tidy_link(_body(messages.Arrival).link)
    g.link = link
    browser_key = request.cookies.get(BROWSER_COOKIE) or secrets.token_urlsafe(24)
    if linked := linked_participant(site, link):
        with transaction(site.study.engine) as db:
            enrolment.resume(db, linked, browser_key)
            welcome = _welcome(db, recruiter_of(db, linked), linked)
    else:
        visitor = read_link(site, link, browser_key)
        greet = _greet if visitor.session == 1 else _greet_for_later_session
        with transaction(site.study.engine) as db:
            welcome = greet(db, visitor)
    response = _count_and_reply(welcome)
    set_cookie(response, BROWSER_COOKIE, browser_key, BROWSER_COOKIE_SECONDS)
    return response


@blueprint.post("/turned-away")
def turned_away() -> Response:
    report = _body(messages.TurnedAway)
    if not _is_researchers(tidy_link(report.link)):
        count_turned_away(report.outcome)
    return _reply(messages.Message())


@blueprint.post("/enrol")
def enrol() -> Response:
    site, consent = current_site(), _body(messages.Consent)
    g.link = tidy_link(consent.link)
    if not (browser_key := request.cookies.get(BROWSER_COOKIE)):
        raise Refusal(HTTPStatus.BAD_REQUEST, "refusals.needs_cookie")
    visitor = read_link(site, consent.link, browser_key)
    if visitor.session > 1:
        raise Refusal(HTTPStatus.FORBIDDEN, "outcomes.never_began")
    with transaction(site.study.engine, exclusive=True) as db:
        participant = enrolment.recognise(db, visitor)
        closed = None if participant else enrolment.closed_to(db, site, visitor)
        if not participant and not closed:
            participant = enrolment.enrol(db, site, visitor, consent)
        welcome = _welcome(db, visitor.recruiter, participant, closed)
    return _count_and_reply(welcome)


@blueprint.post("/check")
def check() -> Response:
    site, participant, attempt = current_site(), _ticket().participant, _body(messages.Attempt)
    with transaction(site.study.engine, exclusive=True) as db:
        enrolment.take_check(db, site, participant, attempt)
    return _participation(site, participant)


@blueprint.post("/begin")
def begin() -> Response:
    site, participant, wanted = current_site(), _ticket().participant, _body(messages.Beginning)
    with transaction(site.study.engine) as db:
        begin_session(db, participant, wanted.session)
    return _participation(site, participant)


@blueprint.post("/answers")
def answers() -> Response:
    ticket, batch = _ticket(), _body(messages.Answers).answers
    current_app.config["GROUP_COMMIT"].save(ticket, batch)
    return _reply(messages.Saved(saved=[answer.trial for answer in batch]))


@blueprint.post("/errors")
def errors() -> Response:
    participant, error = _ticket().participant, _body(messages.BrowserError)
    detail = re.sub(r"\?\S+", "", error.message)  # an address's query holds a recruiter's id
    with transaction(current_site().study.engine) as db:
        if load_person(db, participant, to_change=True).status != Status.WITHDRAWN:
            log_event(db, participant, "error", detail)
    return _reply(messages.Message())


@blueprint.post("/leave")
def leave() -> Response:
    participant = _ticket().participant
    with transaction(current_site().study.engine) as db:
        change_person(db, participant, page_closed=True)
    return _reply(messages.Message())


@blueprint.post("/finish")
def finish() -> Response:
    site, participant, closing = current_site(), _ticket().participant, _body(messages.Closing)
    with transaction(site.study.engine) as db:
        save_closing(db, site, participant, closing)
    return _participation(site, participant)


@blueprint.post("/seen")
def seen() -> Response:
    participant = _ticket().participant
    with transaction(current_site().study.engine) as db:
        note_ending_seen(db, load_person(db, participant, to_change=True))
    return _reply(messages.Message())


@blueprint.post("/withdraw")
def withdraw() -> Response:
    site, ticket, clicks = current_site(), _ticket(), _body(messages.Withdrawal).clicks
    withdrawal.withdraw_from_browser(site.study.engine, ticket, clicks)
    return _participation(site, ticket.participant)


def _ticket() -> Ticket:
    token = request.headers.get("Authorization", "").removeprefix("Bearer ")
    if not (ticket := current_site().keys.read_ticket(token)):
        raise Refusal(HTTPStatus.UNAUTHORIZED, "refusals.bad_token")
    return ticket


def _body(kind: type[M]) -> M:
    if not request.is_json:  # which another site's form cannot send
        raise Refusal(
            HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "refusals.unreadable", detail="It must be JSON."
        )
    try:
        return kind.model_validate_json(request.get_data())
    except ValidationError as error:
        detail = messages.first_problem(error)
        raise Refusal(HTTPStatus.BAD_REQUEST, "refusals.unreadable", detail=detail) from None


def _is_researchers(link: dict[str, str]) -> bool:
    return "preview" in link or "rehearsal" in link


def _greet(db: Connection, visitor: Visitor) -> messages.Welcome:
    if known := enrolment.recognise(db, visitor):
        enrolment.note_return(db, known)
    closed = None if known else enrolment.closed_to(db, current_site(), visitor)
    return _welcome(db, visitor.recruiter, known, closed)


def _greet_for_later_session(db: Connection, visitor: Visitor) -> messages.Welcome:
    """Somebody who cannot take it is told why, and is given nothing that opens the run."""
    site, (participant, closed) = current_site(), come_back(db, visitor)
    if participant and not closed:
        enrolment.note_return(db, participant)
        return _welcome(db, visitor.recruiter, participant)
    assert closed, "whoever is not let in is given a reason"
    ending = visitor_ending(site, closed, visitor.recruiter, visitor.session)
    upcoming = participant and next_session(sessions_of(db, participant))
    if upcoming and closed is not Outcome.NEVER_BEGAN:
        ending = with_next_session(ending, upcoming, visitor.recruiter)
    debrief = site.debrief_html if closed is Outcome.TOO_LATE else None
    study = study_info(site, visitor.recruiter, site.study.settings.payment)
    return messages.Welcome(study=study, run=None, closed=ending, debrief_html=debrief)


def _welcome(
    db: Connection, recruiter: str, participant: str | None, closed: Outcome | None = None
) -> messages.Welcome:
    """What a page starts from. For somebody under way, this notes the words that it will show."""
    site = current_site()
    came_back = PERSONAL in g.link
    run = participation_of(db, site, participant, came_back=came_back) if participant else None
    if run and run.stage != "ended":
        note_wording(db, site, load_person(db, run.participant, to_change=True))
        if run.session == 1:
            change_person(db, run.participant, saw_ending=False)
    ended = visitor_ending(site, closed, recruiter) if closed else None
    promised = promised_to(db, site.study.settings.payment, participant)
    study = study_info(site, recruiter, promised, run.session if run else 1)
    return messages.Welcome(study=study, run=run, closed=ended)


def _count_and_reply(welcome: messages.Welcome) -> Response:
    if welcome.closed:
        count_turned_away(welcome.closed.outcome)
    return _reply(welcome)


def _participation(site: Site, participant: str) -> Response:
    with snapshot(site.study.engine) as db:
        return _reply(participation_of(db, site, participant))


def _reply(message: messages.Message) -> Response:
    return Response(message.model_dump_json(), mimetype="application/json")
