"""The task's page and its files."""

from flask import Blueprint, Response, abort, send_from_directory

from server.api.page import task_page
from server.site import TASK_PAGES, current_site
from server.stimuli.pictures import MEDIA_TYPES

blueprint = Blueprint("pages", __name__)
blueprint.add_url_rule("/", view_func=task_page)
blueprint.add_url_rule("/index.html", view_func=task_page)


@blueprint.get("/<path:name>")
def task(name: str) -> Response:
    return send_from_directory(TASK_PAGES, name)


@blueprint.get("/animals/<name>")
def animal(name: str) -> Response:
    site = current_site()
    animals = {address: animal for animal, address in site.picture_addresses.items()}
    if f"animals/{name}" not in animals:
        abort(404)
    picture, headers = site.pictures[animals[f"animals/{name}"]], {"Cache-Control": "max-age=60"}
    return Response(picture.content, headers=headers, mimetype=MEDIA_TYPES[picture.suffix])
