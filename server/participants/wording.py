"""Keeping, with each participant's record, the words and questions that they were shown."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, insert, select

from server.participants.people import Person, change_person, load_person
from server.site import Site
from server.words import Words, study_texts
from study.fingerprint import fingerprint
from study.storage.tables.people import wordings


def store_wording(db: Connection, site: Site) -> None:
    """Call this when a server starts, in an exclusive transaction."""
    wording = _wording(site)
    version = fingerprint(wording)
    if not db.scalar(select(wordings.c.version).filter_by(version=version)):
        db.execute(insert(wordings).values(version=version, **wording))


def note_wording(db: Connection, site: Site, person: Person) -> None:
    """Add this server's wording to those that a participant has seen, if it is not their last."""
    seen, version = person.wordings or [], fingerprint(_wording(site))
    if seen[-1:] != [version]:
        change_person(db, person.id, wordings=[*seen, version])


def words_shown_to(db: Connection, participant: str) -> list[Words]:
    """In the order that they were shown. There is more than one if the file changed meanwhile."""
    versions = load_person(db, participant).wordings or []
    stored = (db.scalar(select(wordings.c.words).filter_by(version=v)) for v in versions)
    return [Words(**words) for words in stored if words]


def _wording(site: Site) -> dict[str, Any]:
    settings = site.study.settings
    shown = {text: site.words.translate(text) for text in study_texts(settings)}
    return {
        "words": asdict(Words(site.words.texts, shown)),
        "questionnaire": settings.questionnaire.model_dump(mode="json"),
        "debrief_html": site.debrief_html,
    }
