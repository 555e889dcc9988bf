"""The consent form and the debrief: Markdown as editors save it, and as participants see it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.token import Token

from study.errors import UserError
from study.folder import Study

# Every line must look like YAML, so that prose between two horizontal rules is kept.
_FRONT_MATTER = re.compile(
    r"\A\s*---[ \t]*\n(?:#.*\n)*[\w-]+:.*\n(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n)*?(?:---|\.\.\.)[ \t]*$",
    re.MULTILINE,
)
_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.DOTALL)
_OTHER_FORMATS = re.compile(r"\s*(?:(?P<RTF>\{\\rtf)|(?P<HTML><!doctype html|<html)|(?P<PDF>%pdf))")
_FORMATTING = re.compile(r"</?(u|b|i|em|strong|sub|sup)>|<br\s*/?>", re.IGNORECASE)
"""The only HTML that is not shown as text. It has no attributes, so it can run nothing."""


@dataclass(frozen=True)
class Document:
    name: str
    markdown: str
    """Without front matter and comments, which participants never see."""

    @property
    def html(self) -> str:
        return str(_MARKDOWN.render(self.markdown))

    def problems(self) -> Iterator[str]:
        """What would not be shown as its author meant."""
        tokens = [part for block in _MARKDOWN.parse(self.markdown) for part in block.children or ()]
        tags = [token.content for token in tokens if token.type == "html_inline"]
        if shown := [tag for tag in tags if not _FORMATTING.fullmatch(tag)]:
            yield (
                f"{self.name} holds {shown[0][:60]}, which participants would see as typed. Use"
                " Markdown in its place, or put \\ before the < if you mean it."
            )
        images = [str(token.attrs["src"]) for token in tokens if token.type == "image"]
        if missing := [source for source in images if not source.startswith("data:")]:
            yield (
                f"{self.name} shows the image {missing[0][:60]}, which the page cannot load. Remove"
                " it, or embed it as a data: address."
            )


def load_document(study: Study, name: str) -> Document:
    """`name` is `consent` or `debrief`."""
    text, path = study.text(name), study.folder / f"{name}.md"
    if other := _OTHER_FORMATS.match(text[:100].lower()):
        raise UserError(
            f"{path} is {other.lastgroup}, not Markdown. Save it as plain text (in TextEdit,"
            " Format > Make Plain Text)."
        )
    text = _FRONT_MATTER.sub("", text)
    if any(not comment[1] for comment in _COMMENT.finditer(text)):
        raise UserError(f"{path} opens a comment with <!-- and never closes it with -->.")
    return Document(path.name, _COMMENT.sub("", text))


def _render_tag(_renderer: Any, tokens: Sequence[Token], index: int, *_: Any) -> str:
    tag = tokens[index].content
    return tag if _FORMATTING.fullmatch(tag) else escape(tag)


_MARKDOWN = MarkdownIt("js-default", {"html": True}).disable("html_block")
_MARKDOWN.add_render_rule("html_inline", _render_tag)
