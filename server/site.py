"""What a server reads from the study's folder, once, when it starts."""

from dataclasses import dataclass
from pathlib import Path

from flask import current_app
from markdown_it import MarkdownIt

from server.keys import Keys
from server.words import Words, load_words
from study.errors import UserError
from study.files import read_text
from study.fingerprint import fingerprint
from study.folder import Study

BUILT_IN_ANIMALS = Path(__file__).parent / "animals"
TASK_PAGES = Path(__file__).parent / "static" / "task"


@dataclass(frozen=True)
class Site:
    study: Study
    keys: Keys
    consent: str
    """Markdown."""
    consent_version: str
    consent_html: str
    debrief_html: str
    words: Words
    silhouettes: tuple[str, ...]
    """An SVG for each of the design's animals."""
    design_id: str
    """The fingerprints of `[design]` and of the study's own silhouettes, joined by a hyphen."""


def load_site(study: Study) -> Site:
    design = study.settings.design
    paths = [_silhouette(study, animal) for animal in design.animals]
    silhouettes = {path: read_text(path, max_bytes=1_000_000) for path in paths}
    own = {path.stem: svg for path, svg in silhouettes.items() if path.parent != BUILT_IN_ANIMALS}
    markdown = MarkdownIt("js-default")  # shows any HTML in the text as text
    consent = study.text("consent")
    return Site(
        study,
        Keys(study.secrets.secret_key),
        consent,
        fingerprint(consent),
        markdown.render(consent),
        markdown.render(study.text("debrief")),
        load_words(study),
        tuple(silhouettes.values()),
        f"{fingerprint(design.hashable())}-{fingerprint(own)}",
    )


def current_site() -> Site:
    site: Site = current_app.config["SITE"]
    return site


def _silhouette(study: Study, animal: str) -> Path:
    for folder in study.folder / "animals", BUILT_IN_ANIMALS:
        for path in sorted(folder.glob("*")):
            if path.name.lower() == f"{animal}.svg":
                return path
    built_in = ", ".join(sorted(path.stem for path in BUILT_IN_ANIMALS.glob("*.svg")))
    raise UserError(
        f"design.animals names {animal!r}, which has no picture. Save a silhouette as"
        f" {study.folder / 'animals' / animal}.svg, or choose from: {built_in}."
    )
