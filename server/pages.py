"""The task's page and its files, and the health check."""

from flask import Blueprint, Response, abort, send_from_directory
from sqlalchemy import select

from server.api.page import task_page
from server.site import TASK_PAGES, current_site
from study.storage.tables import state

blueprint = Blueprint("pages", __name__)
blueprint.add_url_rule("/", view_func=task_page)
blueprint.add_url_rule("/index.html", view_func=task_page)


@blueprint.get("/<path:name>")
def task(name: str) -> Response:
    return send_from_directory(TASK_PAGES, name)


@blueprint.get("/animals/<int:index>.svg")
def animal(index: int) -> Response:
    silhouettes = current_site().silhouettes
    if index >= len(silhouettes):
        abort(404)
    return Response(
        silhouettes[index], mimetype="image/svg+xml", headers={"Cache-Control": "max-age=60"}
    )


@blueprint.get("/health")
def health() -> dict[str, str]:
    """200 if this server can read the database, and 503 if not."""
    with current_site().study.engine.connect() as db:
        db.execute(select(state.c.name).limit(1))
    return {"status": "ok"}
