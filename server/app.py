"""The Flask application: wiring, and what each kind of failure looks like from outside."""

from http import HTTPStatus

from flask import Flask, current_app, request
from flask.typing import ResponseReturnValue
from sqlalchemy.exc import DatabaseError, DataError, IntegrityError
from werkzeug.exceptions import HTTPException

from server import headers, health, pages
from server.admin.freezing import (
    claim_database,
    is_frozen,
    require_frozen_design,
    store_design_and_consent,
)
from server.admin.launch_check import stimulus_problems, weak_secrets
from server.api import routes
from server.dashboard import views as dashboard
from server.participants.group_commit import GroupCommit
from server.participants.wording import store_wording
from server.payments.home import settle_if_new
from server.recruiters import terms
from server.refusal import Refusal
from server.site import load_site
from study.errors import UserError
from study.folder import Study
from study.storage.database import transaction
from study.storage.maintenance import require_undamaged
from study.storage.sqlite_file import StorageError


def create_app(study: Study) -> Flask:
    if weakness := next(weak_secrets(study), None):
        raise UserError(weakness)
    site = load_site(study)
    require_undamaged(study.engine)
    with transaction(study.engine, exclusive=True) as db:
        claim_database(db, site)
        require_frozen_design(db, site)
        # A frozen design can no longer be put right, and its participants must be able to finish.
        if not is_frozen(db) and (faults := list(stimulus_problems(site))):
            raise UserError("\n".join(faults))
        store_design_and_consent(db, site)
        store_wording(db, site)
        if is_frozen(db):  # people who enrolled under an earlier release
            settle_if_new(db)

    app = Flask(__name__, static_folder=None)
    app.config.update(SITE=site, MAX_CONTENT_LENGTH=headers.MAX_BODY_BYTES)
    app.config["GROUP_COMMIT"] = GroupCommit(study.engine)
    app.config["HEALTH"] = health.Health(study.engine)
    app.after_request(headers.add_headers)
    app.register_blueprint(health.blueprint)
    app.register_blueprint(pages.blueprint)
    app.register_blueprint(terms.blueprint)
    app.register_blueprint(routes.blueprint)
    app.register_blueprint(dashboard.blueprint)
    app.register_error_handler(Refusal, lambda error: ({"error": str(error)}, error.status))
    app.register_error_handler(HTTPException, _http_error)
    app.register_error_handler(UserError, _unavailable)
    app.register_error_handler(DatabaseError, _unavailable)
    return app


def _http_error(error: HTTPException) -> ResponseReturnValue:
    if request.path.startswith("/api/"):
        return {"error": error.description}, error.code or HTTPStatus.INTERNAL_SERVER_ERROR
    return error


def _unavailable(error: Exception) -> ResponseReturnValue:
    """A fault that only the researcher can fix. Browsers keep their answers, and try again."""
    current_app.logger.error("%s", health.cause_of(error))
    # A request that broke a constraint says nothing about other people's saves.
    failed = isinstance(error, DatabaseError | StorageError)
    if failed and not isinstance(error, DataError | IntegrityError):
        health.current_health().note_failure(error)
    return {"error": "The study is unavailable just now."}, HTTPStatus.SERVICE_UNAVAILABLE
