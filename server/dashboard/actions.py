"""The dashboard's forms: pause, look up, withdraw, and take in an answer file."""

from http import HTTPStatus
from urllib.parse import urlencode

from flask import Blueprint, Response, abort, request

from server.admin.erasure import withdraw_everywhere
from server.dashboard.navigation import redirect
from server.participants.answer_files import import_answers
from server.participants.people import search
from server.site import current_site
from server.state import set_paused
from study.errors import UserError
from study.storage.database import snapshot

blueprint = Blueprint("actions", __name__)


@blueprint.post("/pause")
def pause() -> Response:
    set_paused(current_site().study.engine, request.form.get("paused") != "no")
    return redirect("./")


@blueprint.post("/find")  # not a GET, which would put a recruiter's id in a proxy's log
def find() -> Response:
    return _show(*_search(request.form.get("id", "")))


@blueprint.post("/withdraw")
def withdraw() -> Response:
    participant, copies = request.form.get("id", ""), "copies" in request.form
    if participant not in _search(participant):
        abort(HTTPStatus.NOT_FOUND, "Nobody has that participant id.")
    return _show(participant, notice=withdraw_everywhere(current_site().study, participant, copies))


@blueprint.post("/answer-file")
def answer_file() -> Response:
    if not (file := request.files.get("file")):
        abort(HTTPStatus.BAD_REQUEST, "Choose the file that the participant sent you.")
    try:
        imported = import_answers(current_site().study, str(file.filename), file.read())
    except UserError as error:
        abort(HTTPStatus.BAD_REQUEST, str(error))
    return _show(imported.participant, notice=[str(imported)])


def _search(any_id: str) -> list[str]:
    with snapshot(current_site().study.engine) as db:
        return search(db, any_id)


def _show(*participants: str, notice: list[str] | None = None) -> Response:
    return redirect(f"participant?{urlencode({'id': participants}, doseq=True)}", notice or ())
