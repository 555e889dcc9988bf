"""The texts and pictures that participants get, without what only their author could see."""

from contextlib import suppress
from io import BytesIO
from xml.etree import ElementTree

from PIL import Image

from server.documents import load_document
from server.stimuli.pictures import Picture, load_picture
from server.words import WORDS_FILE, as_toml, load_words
from study.errors import UserError
from study.folder import Study

_SVG, _XLINK = "http://www.w3.org/2000/svg", "http://www.w3.org/1999/xlink"
_NOT_DRAWN = {f"{{{_SVG}}}{name}" for name in ("metadata", "title", "desc", "script")}


def shown_materials(study: Study) -> dict[str, str | bytes]:
    """By file name. Comments, front matter and a drawing program's notes are left out."""
    shown: dict[str, str | bytes] = {WORDS_FILE: as_toml(load_words(study))}
    for name in "consent", "debrief":
        if (study.folder / f"{name}.md").exists():
            shown[f"{name}.md"] = load_document(study, name).markdown
    for animal in study.settings.design.animals:
        picture = None
        with suppress(UserError):  # a study that only imports needs no pictures
            picture = load_picture(study, animal)
        if picture:
            shown[f"animals/{animal}{picture.suffix}"] = _drawing_alone(picture)
    return shown


def _drawing_alone(picture: Picture) -> bytes:
    if picture.built_in:  # its comment is its licence
        return picture.content
    try:
        return _png(picture.content) if picture.suffix == ".png" else _svg(picture.content)
    except (OSError, ElementTree.ParseError, Image.DecompressionBombError) as error:
        raise UserError(f"{picture.path} cannot be read ({error}). Save it again.") from None


def _png(content: bytes) -> bytes:
    pixels = Image.open(BytesIO(content)).convert("RGBA")
    pixels.info.clear()
    pixels.save(written := BytesIO(), "PNG")
    return written.getvalue()


def _svg(content: bytes) -> bytes:
    """Editors note the file's path and its author in elements and attributes of their own."""
    root = ElementTree.fromstring(content)
    for element in list(root.iter()):
        for child in list(element):
            if child.tag in _NOT_DRAWN or not child.tag.startswith(f"{{{_SVG}}}"):
                element.remove(child)
        for name, value in list(element.attrib.items()):
            if name.endswith("href"):
                is_kept = value.startswith(("#", "data:"))
            else:
                is_kept = not name.startswith(("{", "data-"))
            if not is_kept:
                del element.attrib[name]
    ElementTree.register_namespace("", _SVG)
    ElementTree.register_namespace("xlink", _XLINK)
    return ElementTree.tostring(root, encoding="unicode").encode()
