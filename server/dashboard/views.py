"""The dashboard's pages and forms."""

from datetime import UTC, datetime
from http import HTTPStatus
from urllib.parse import urljoin

from flask import Blueprint, Response, abort, g, render_template, request
from flask.typing import ResponseReturnValue
from sqlalchemy import select

from server.admin.payments import bonus_cents
from server.dashboard import access, downloads, summary
from server.headers import set_cookie
from server.keys import Purpose
from server.participants.assignment import is_full
from server.participants.links import preview_query
from server.participants.people import search
from server.site import current_site
from server.state import PAUSED, get_state, set_state
from study.storage.database import snapshot, transaction
from study.storage.tables import Source, events, identities, participants

blueprint = Blueprint(
    "dashboard",
    __name__,
    url_prefix="/dashboard",
    template_folder="templates",
    static_folder="static",
)
PUBLIC_ENDPOINTS = ("dashboard.login", "dashboard.static", "dashboard.without_slash")


@blueprint.before_request
def require_sign_in() -> Response | None:
    g.settings = current_site().study.settings
    if request.endpoint in PUBLIC_ENDPOINTS:
        return None
    if not (token := access.form_token(current_site())):
        return _redirect("login")
    if request.method == "POST" and not access.matches(request.form.get("token", ""), token):
        abort(HTTPStatus.FORBIDDEN, "This form is out of date. Go back, reload, and try again.")
    g.token = token
    return None


@blueprint.get("")
def without_slash() -> Response:
    return _redirect("dashboard/")


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("login.html")
    status = access.try_password(current_site(), request.form.get("password", ""))
    if status is not HTTPStatus.OK:
        return render_template("login.html", status=status, wait=access.WITHIN_MINUTES), status
    response = _redirect("./")
    access.sign_in(current_site(), response)
    return response


@blueprint.post("/logout")
def logout() -> Response:
    response = _redirect("login")
    set_cookie(response, access.COOKIE, "", 0)
    return response


@blueprint.get("/")
def overview() -> str:
    site, source = current_site(), _source()
    with snapshot(site.study.engine) as db:
        return render_template(
            "overview.html",
            source=source,
            summary=summary.summarise(db, g.settings, source),
            errors=summary.browser_errors(db),
            paused=get_state(db, PAUSED),
            full=is_full(db, g.settings),
            previews={c: preview_query(site, c) for c in g.settings.design.conditions},
        )


@blueprint.post("/pause")
def pause() -> Response:
    with transaction(current_site().study.engine, exclusive=True) as db:
        set_state(db, PAUSED, request.form.get("paused") == "yes")
    return _redirect("./")


@blueprint.post("/find")  # not a GET, which would put a recruiter's id in a proxy's log
def find() -> str:
    site, wanted = current_site(), request.form.get("id", "")
    query = summary.participant_query(g.settings).add_columns(identities).join(identities)
    with snapshot(site.study.engine) as db:
        found = [
            {
                "person": person,
                "bonus": person.bonus_cents
                or bonus_cents(g.settings.payment, person.hit_rate or 0),
                "resume": urljoin(
                    request.referrer or request.url,  # only the referrer has any proxy's prefix
                    f"../?resume={site.keys.make(Purpose.RESUMING, person.id)}",
                ),
                "events": db.execute(
                    select(events).where(events.c.participant == person.id).order_by(events.c.at)
                ).all(),
            }
            for person in db.execute(query.where(participants.c.id.in_(search(db, wanted)))).all()
        ]
    return render_template("participant.html", wanted=wanted, found=found)


@blueprint.get("/<any(trials, participants):name>.csv")
def download(name: str) -> Response:
    source = _source()
    rows = downloads.as_csv(current_site().study.engine, downloads.TABLES[name](g.settings, source))
    saved_as = {"Content-Disposition": f"attachment; filename={name}-{source}.csv"}
    return Response(rows, mimetype="text/csv", headers=saved_as)


@blueprint.app_template_filter()
def utc_time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M} UTC"


def _source() -> Source:
    return Source.SIMULATED if "simulated" in request.args else Source.HUMAN


def _redirect(address: str) -> Response:
    return Response(status=HTTPStatus.SEE_OTHER, headers={"Location": address})
