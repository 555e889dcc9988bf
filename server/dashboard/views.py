"""The dashboard's blueprint: signing in, which guards every other page, and how errors look."""

from http import HTTPStatus
from time import time

from flask import Blueprint, Response, abort, g, render_template, request
from flask.blueprints import BlueprintSetupState
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import DatabaseError
from werkzeug.exceptions import HTTPException

from server.dashboard import access, actions, formatting, pages
from server.dashboard.navigation import address, chosen_source, redirect
from server.health import cause_of
from server.participants.answer_files import MAX_FILE_BYTES
from server.site import current_site
from study.errors import UserError

blueprint = Blueprint(
    "dashboard",
    __name__,
    url_prefix="/dashboard",
    template_folder="templates",
    static_folder="static",
)
blueprint.register_blueprint(pages.blueprint)
blueprint.register_blueprint(actions.blueprint)
blueprint.add_app_template_global(address)
for template_filter in formatting.FILTERS:
    blueprint.add_app_template_filter(template_filter)

PUBLIC_ENDPOINTS = ("dashboard.login", "dashboard.static", "dashboard.without_slash")


@blueprint.record_once
def note_password(setup: BlueprintSetupState) -> None:
    access.password_era(setup.app.config["SITE"])


@blueprint.before_request
def require_sign_in() -> Response | None:
    site = current_site()
    g.settings, g.source, g.now = site.study.settings, chosen_source(), time()
    if request.endpoint in PUBLIC_ENDPOINTS:
        return None
    if not (token := access.form_token(site)):
        return redirect("login")
    g.token, request.max_content_length = token, MAX_FILE_BYTES
    if request.method == "POST" and not access.matches(request.form.get("token", ""), token):
        abort(HTTPStatus.FORBIDDEN, "This form is out of date. Go back, reload, and try again.")
    return None


@blueprint.get("")
def without_slash() -> Response:
    return redirect("dashboard/")


@blueprint.route("/login", methods=["GET", "POST"])
def login() -> ResponseReturnValue:
    if request.method != "POST":
        return render_template("login.html")
    status = access.try_password(current_site(), request.form.get("password", ""))
    if status is not HTTPStatus.OK:
        return render_template("login.html", status=status, wait=access.WITHIN_MINUTES), status
    response = redirect("./")
    access.sign_in(current_site(), response)
    return response


@blueprint.post("/logout")
def logout() -> Response:
    response = redirect("login")
    access.sign_out(current_site(), g.token, response)
    return response


@blueprint.errorhandler(HTTPException)
def refused(error: HTTPException) -> ResponseReturnValue:
    status = error.code or HTTPStatus.INTERNAL_SERVER_ERROR
    return render_template("error.html", cause=error.description), status


@blueprint.errorhandler(UserError)
@blueprint.errorhandler(DatabaseError)
def unavailable(error: Exception) -> ResponseReturnValue:
    """Name the cause to the researcher only, as it can hold a path or the database's address."""
    signed_in = access.token_in_cookie(current_site())
    cause = cause_of(error) if signed_in else "The study is failing. `curriculab check` says why."
    return render_template("error.html", cause=cause), HTTPStatus.SERVICE_UNAVAILABLE
