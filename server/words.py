"""Every word that a participant reads: the defaults, and a study's `words.toml` over them.

A word's key is its table and name in that file, such as `consent.agree`. To add one, add a line
to `study/starter/words.toml`.
"""

import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.resources import files
from typing import Annotated, Any

from pydantic import AfterValidator, Field, create_model

from study.folder import SETTINGS_FILE, Study
from study.settings import Settings
from study.settings.reading import read_settings
from study.settings.section import Section

WORDS_FILE = "words.toml"
STARTER = (files("study") / "starter" / WORDS_FILE).read_text(encoding="utf-8")
PLACEHOLDER = re.compile(r"\{(\w+)\}")
PATTERNS = {
    "page.language": r"^[a-zA-Z]{2,3}(-[a-zA-Z]{4})?(-[a-zA-Z]{2}|-[0-9]{3})?$",
    "page.direction": r"^(ltr|rtl)$",
}
Text = Annotated[str, Field(min_length=1, max_length=2000)]


def _flat(tables: dict[str, dict[str, str]]) -> dict[str, str]:
    return {f"{table}.{name}": text for table in tables for name, text in tables[table].items()}


_DEFAULT_TABLES = tomllib.loads(STARTER)
DEFAULTS = _flat(_DEFAULT_TABLES)


@dataclass(frozen=True)
class Words:
    texts: dict[str, str] = field(default_factory=DEFAULTS.copy)
    """By key."""
    translations: dict[str, str] = field(default_factory=dict)
    """What to show for texts of the study file, such as its title and questions."""

    def say(self, key: str, **values: object) -> str:
        return PLACEHOLDER.sub(lambda found: str(values[found[1]]), self.texts[key])

    def translate(self, text: str) -> str:
        return self.translations.get(text, text)


def load_words(study: Study) -> Words:
    path = study.folder / WORDS_FILE
    if not path.exists():
        return Words()
    tables = read_settings(path, _file_layout()).model_dump()
    translations = {text: shown for text, shown in tables.pop("study").items() if shown != text}
    return Words(_flat(tables), translations)


def study_texts(settings: Settings) -> list[str]:
    """The texts of the study file that participants read."""
    texts = [settings.title, *settings.design.colours, *settings.design.animals]
    for question in settings.comprehension.questions:
        texts += [question.prompt, *question.options]
    for item in settings.questionnaire.questions:
        texts += [item.prompt, *item.options, *item.labels]
    return list(dict.fromkeys(texts))


def starter_file(settings: Settings) -> str:
    """A `words.toml` that holds every default."""
    explanation = (
        f"# The texts of {SETTINGS_FILE}. Translate the right side only: models and exports keep"
        " the left.\n"
    )
    own = {text: text for text in study_texts(settings)}
    return f"{STARTER}\n{explanation}{as_toml(Words({}, own))}"


def missing_words(study: Study) -> Words:
    """The defaults of whatever the study's `words.toml` leaves out."""
    given = read_settings(study.folder / WORDS_FILE, _file_layout()).model_dump(exclude_unset=True)
    own = given.pop("study", {})
    keys = _flat(given)
    return Words(
        {key: text for key, text in DEFAULTS.items() if key not in keys},
        {text: text for text in study_texts(study.settings) if text not in own},
    )


def as_toml(words: Words) -> str:
    quoted = partial(json.dumps, ensure_ascii=False)
    tables: dict[str, str] = {}
    for table, name, text in _entries(words):
        line = f"{quoted(name) if table == 'study' else name} = {quoted(text)}\n"
        tables[table] = tables.get(table, f"[{table}]\n") + line
    return "\n".join(tables.values())


def _entries(words: Words) -> Iterator[tuple[str, str, str]]:
    for key, text in words.texts.items():
        table, name = key.split(".")
        yield table, name, text
    for text, shown in words.translations.items():
        yield "study", text, shown


@cache
def _file_layout() -> type[Section]:
    """The defaults as sections, so that mistakes are explained as those in the study file are."""
    tables: dict[str, Any] = {"study": (dict[str, Text], {})}
    for table, defaults in _DEFAULT_TABLES.items():
        fields: dict[str, Any] = {
            name: (
                Annotated[
                    Text,
                    Field(pattern=PATTERNS.get(f"{table}.{name}")),
                    AfterValidator(partial(_known_placeholders, default)),
                ],
                Field(default, description=f'The default is "{default}"'),
            )
            for name, default in defaults.items()
        }
        section = create_model(table, __base__=Section, **fields)
        tables[table] = (section, section())
    return create_model("WordsFile", __base__=Section, **tables)


def _known_placeholders(default: str, text: str) -> str:
    allowed = [found[0] for found in PLACEHOLDER.finditer(default)]
    for used in re.findall(r"\{[^{}]*\}", text):
        if used not in allowed:
            raise ValueError(f"cannot fill in {used}; it can use {', '.join(allowed) or 'none'}")
    return text
