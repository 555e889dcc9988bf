"""Judging pictures as they are drawn. A browser fills whatever is not transparent with the ink."""

import re
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import combinations
from xml.etree import ElementTree

from PIL import Image, ImageChops, ImageDraw, ImageOps, ImageStat
from resvg_py import svg_to_bytes

from server.stimuli.pictures import Picture
from study.errors import UserError

SIDE = 128
"""Pictures are compared in a square of this many pixels, about the size of a cue."""

MIN_COVER = 0.02
"""The share of that square which the ink must cover."""

MAX_OVERLAP = 0.9
"""Of two shapes, as intersection over union."""

MAX_PNG_SIDE = 4000
MAX_SVG_DEPTH = 100
_SVG = "{http://www.w3.org/2000/svg}"
_CSS_BACKGROUND = re.compile(
    r"(\bsvg|:root)\s*\{[^{}]{0,999}(?<!-)background(-color)?\s*:(?!\s*(none|transparent))"
)
_BACKGROUND = (
    "has a background, so it would be drawn as a plain patch of ink. Make everything but the"
    " animal transparent."
)


def picture_problems(pictures: Sequence[Picture]) -> Iterator[str]:
    shapes = {}
    for picture in pictures:
        try:
            shapes[picture.path] = shape_of(picture)
        except UserError as error:
            yield f"{picture.path} {error}"
    for (one, shape), (other, rival) in combinations(shapes.items(), 2):
        if (share := overlap(shape, rival)) > MAX_OVERLAP:
            yield (
                f"{one} and {other} are drawn as nearly the same shape ({share:.0%} overlap). Only"
                " outlines count, not colours. Remove any background, or choose another picture."
            )


def shape_of(picture: Picture) -> Image.Image:
    """How much ink each pixel of the cue gets. Raises the rest of a sentence about the file."""
    drawn = _draw_svg(picture.content) if picture.suffix == ".svg" else _draw_png(picture.content)
    shape = ImageOps.pad(drawn.getchannel("A"), (SIDE, SIDE))
    if _ink(shape.point(lambda alpha: 255 * (alpha >= 128))) < MIN_COVER:
        raise UserError(
            "is drawn as nothing, or too small or faint to see. Fill the shape with a solid colour,"
            " and crop the picture to it."
        )
    if _has_background(drawn):
        raise UserError(_BACKGROUND)
    return shape


def overlap(one: Image.Image, other: Image.Image) -> float:
    return _ink(ImageChops.darker(one, other)) / _ink(ImageChops.lighter(one, other))


def _ink(shape: Image.Image) -> float:
    return ImageStat.Stat(shape).mean[0] / 255


def _has_background(drawn: Image.Image) -> bool:
    """Whether ink fills the frame, or is a plain box or disc with a drawing hidden inside."""
    inked = drawn.getchannel("A").point(lambda alpha: 255 * (alpha >= 32))
    if _ink(inked) > 0.97:
        return True
    outline = inked.crop(inked.getbbox())
    disc = Image.new("L", outline.size)
    ImageDraw.Draw(disc).ellipse((0, 0, disc.width - 1, disc.height - 1), 255)
    if _ink(outline) < 0.93 and overlap(outline, disc) < 0.93:
        return False
    solid = drawn.getchannel("A").point(lambda alpha: 255 * (alpha >= 250))
    return (
        max(ImageStat.Stat(drawn.convert("RGB"), solid if solid.getbbox() else inked).stddev) > 10
    )


def _draw_png(content: bytes) -> Image.Image:
    try:
        with Image.open(BytesIO(content), formats=["PNG"]) as image:
            if max(image.size) <= MAX_PNG_SIDE:
                scale = SIDE / max(image.size)
                width, height = (max(1, round(side * scale)) for side in image.size)
                return image.convert("RGBA").resize((width, height), Image.Resampling.BOX)
    except Image.DecompressionBombError:
        pass
    except (OSError, SyntaxError, ValueError):
        raise UserError("is not a whole PNG file. Export it again as PNG.") from None
    raise UserError(f"is over {MAX_PNG_SIDE} pixels wide or high. About 500 is plenty.")


def _draw_svg(content: bytes) -> Image.Image:
    try:
        _require_portable(ElementTree.fromstring(content))
        png = svg_to_bytes(
            content.decode(), width=SIDE, height=SIDE, dpi=96, skip_system_fonts=True
        )
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise UserError(f"cannot be drawn: {error}. Export it again as plain SVG.") from None
    return Image.open(BytesIO(png)).convert("RGBA")


def _require_portable(root: ElementTree.Element) -> None:
    """Refuse what a participant's browser would draw otherwise than the renderer here."""
    if root.tag != f"{_SVG}svg":
        raise UserError(
            'cannot be drawn by a browser. It must open with <svg xmlns="http://www.w3.org/2000/svg">.'
        )
    sized = all(
        re.fullmatch(r"[\d.]+\s*[a-z]*", root.get(side, "")) for side in ("width", "height")
    )
    if not sized and "viewBox" not in root.attrib:
        raise UserError("has no viewBox, so a browser would cut it off. Add one to its <svg>.")
    sheets = [style.text or "" for style in root.iter(f"{_SVG}style")]
    if any(map(_CSS_BACKGROUND.search, [f"svg{{{root.get('style')}", *sheets])):
        raise UserError(_BACKGROUND)
    level = [root]
    for _ in range(MAX_SVG_DEPTH):
        for element in level:
            if element.tag == f"{_SVG}text" and "".join(element.itertext()).strip():
                raise UserError("holds text, which depends on fonts. Convert it to outlines.")
            for name, value in element.attrib.items():
                links = name.endswith("href") and element.tag != f"{_SVG}a"
                if links and not value.strip().startswith(("#", "data:")):
                    raise UserError(f"links to {value[:60]}, which a browser will not load.")
        level = [child for element in level for child in element]
    if level:
        raise UserError(f"is nested over {MAX_SVG_DEPTH} deep. Export it again as plain SVG.")
