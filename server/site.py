"""What a server reads from the study's folder, once, when it starts."""

from dataclasses import dataclass
from pathlib import Path

from flask import current_app

from server.documents import load_document
from server.keys import Keys
from server.stimuli.pictures import Picture, load_picture
from server.words import Words, load_words
from study.fingerprint import fingerprint
from study.folder import Study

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
    pictures: dict[str, Picture]
    """By animal, in the design's order."""
    design_id: str
    """The fingerprints of `[design]` and of the study's own silhouettes, joined by a hyphen."""

    @property
    def picture_addresses(self) -> dict[str, str]:
        """By animal, relative to the task's page."""
        numbered = enumerate(self.pictures.items())
        return {animal: f"animals/{index}{picture.suffix}" for index, (animal, picture) in numbered}


def load_site(study: Study) -> Site:
    design = study.settings.design
    pictures = {animal: load_picture(study, animal) for animal in design.animals}
    own = {p.path.stem: p.hashable for p in pictures.values() if not p.built_in}
    consent = load_document(study, "consent")
    return Site(
        study,
        Keys(study.secrets.secret_key),
        consent.markdown,
        fingerprint(consent.markdown),
        consent.html,
        load_document(study, "debrief").html,
        load_words(study),
        pictures,
        f"{fingerprint(design.hashable())}-{fingerprint(own)}",
    )


def current_site() -> Site:
    site: Site = current_app.config["SITE"]
    return site
