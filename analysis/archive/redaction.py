"""Taking secrets, ids, addresses and paths out of the texts that an archive does publish."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from study.folder import SECRETS_FILE, Study
from study.settings.recruitment import PLACEHOLDER
from study.storage.tables import identities, later_identities

REMOVED = "[removed]"
_VARIABLES = ("OPENAI_API_KEY", "OPENAI_BASE_URL", "PROLIFIC_TOKEN", "HF_TOKEN", "DATABASE_URL")
_SECRET_NAME = r"\w*(?:api_?key|token|secret|password|secret_key)"
_ASSIGNED_SECRET = re.compile(rf"""(?i)\b({_SECRET_NAME}["']?\s*[=:]\s*["'])[^"'\s]{{8,}}""")

# A plan is Markdown, which puts a backslash before some marks.
_REST = r"""(?:[^\s"'`<>()\[\]\\]|\\[_&#~*$])*(?<![.,;:])"""
_ROOT = r"(?:(?:\\?~\w*|\.\.)/|/[^\W\d][^\s/]{0,100}/|[A-Za-z]:[\\/])"
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        rf"\b[a-z][a-z0-9+]{{1,20}}://(?!(?:www\.|dx\.)?(?:doi|arxiv)\.org/){_REST}",
        r"(?<![\w.+/\\-])[\w.+\\-]{1,64}@[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2,}\b",
        r"\b(?:sk-[\w-]{16,}|hf_[A-Za-z0-9]{20,})",
        rf"""(?<=["']){_ROOT}[^"'\n]{{0,500}}(?=["'])""",  # in quotes, a path can hold spaces
        rf"""(?<![^\s"'`(=:,\[]){_ROOT}[^\s"'`<>()]*(?<![.,;:])""",
    )
]
"""Web addresses other than papers', email addresses, services' keys, and paths."""

_PYTHON_TEXT = re.compile(
    r"""#[^\n]*|"{3}(?:\\.|[^\\])*?"{3}|'{3}(?:\\.|[^\\])*?'{3}"""
    r"""|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""",
    re.DOTALL,
)
"""A comment or a string."""

_WORD = re.compile(r"[^\W_]+")
_Edit = Callable[[str], str]


class Redactor:
    """`renames` give models' files and folders names that say nothing of where they were.

    A code such as `full`, or an id such as `2022`, is also an ordinary word. It is removed only
    from the kinds of text in which it is likely to stand for itself.
    """

    def __init__(self, secrets: set[str], ids: set[str], renames: Mapping[str, str]) -> None:
        self.renames = dict(renames)
        self._secrets = _remover(filter(_is_distinctive, secrets))
        self._ids = _remover(filter(_is_distinctive, ids), any_case=True)
        self._short_secrets = _remover(s for s in secrets if not _is_distinctive(s))
        self._short_ids = _remover((s for s in ids if not _is_distinctive(s)), any_case=True)

    def text(self, text: str) -> str:
        for old in sorted(self.renames, key=len, reverse=True):
            text = re.sub(rf"(?<![\w./]){_spelled(old)}", partial(_same, self.renames[old]), text)
        for pattern in _PATTERNS:
            text = pattern.sub(REMOVED, text)
        return self._ids(self._secrets(text))

    def shown(self, text: str) -> str:
        """For what participants read."""
        return self._short_secrets(self.text(text))

    def reply(self, text: str) -> str:
        """For what participants wrote, and for an imported file's own columns."""
        return self._short_ids(self.shown(text))

    def code(self, source: str) -> str:
        """For Python, in which only comments and strings are touched."""
        source = _ASSIGNED_SECRET.sub(rf"\1{REMOVED}", source)
        return _PYTHON_TEXT.sub(lambda found: self.text(found[0]), source)

    def file(self, name: str, content: str) -> str:
        """For a file that participants read. The keys of a TOML file are ours, and must stay."""
        if name.endswith(".toml"):
            return _PYTHON_TEXT.sub(lambda found: self.shown(found[0]), content)
        return self.shown(content)

    def values(self, held: Any, edit: _Edit | None = None) -> Any:
        """For JSON, with each of its texts passed through `edit`, or else `text`."""
        if isinstance(held, dict):
            return {self.values(key): self.values(each, edit) for key, each in held.items()}
        if isinstance(held, list):
            return [self.values(each, edit) for each in held]
        if not isinstance(held, str):
            return held
        edited = (edit or self.text)(held)
        return REMOVED if re.match(_ROOT, held) and edited.startswith(REMOVED) else edited


def study_secrets(study: Study, stored: Iterable[Any]) -> set[str]:
    """The codes, addresses and keys in the study's files, the environment and `stored` JSON."""
    found = {study.settings.contact, str(study.folder), str(Path.home())}
    for table in study.settings.recruitment.recruiters.values():
        found |= {text for key, text in _texts(table.model_dump()) if key != "description"}
    if (study.folder / SECRETS_FILE).exists():
        found |= set(study.secrets.model_dump().values())
    found |= {os.environ.get(name, "") for name in _VARIABLES}
    named = _texts([study.settings.model_dump(mode="json"), *stored])
    found |= {text for key, text in named if re.search(rf"(?i){_SECRET_NAME}$", key)}
    hosts = {host for text in found for host in re.findall(r"^https?://([\w.-]+)", text)}
    return (found | hosts) - {PLACEHOLDER}


def recruiters_ids(db: Connection) -> set[str]:
    """They are read only so that they can be looked for."""
    columns = identities.c.recruiter_id, identities.c.listing, later_identities.c.listing
    return {value for column in columns for value in db.scalars(select(column).distinct())}


def _texts(held: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Each text in some JSON, with the nearest key above it."""
    if isinstance(held, str):
        yield key, held
    elif isinstance(held, dict):
        yield from (pair for name, each in held.items() for pair in _texts(each, str(name)))
    elif isinstance(held, list):
        yield from (pair for each in held for pair in _texts(each, key))


def _is_distinctive(secret: str) -> bool:
    ordinary = secret.isdigit() or (secret.isalpha() and secret.islower())
    return len(secret) >= (12 if ordinary else 6)


def _remover(secrets: Iterable[str], any_case: bool = False) -> _Edit:
    """Single words are looked up in a set, as a study can hold many thousands of ids."""
    fold: _Edit = str.casefold if any_case else str
    wanted = {fold(secret) for secret in secrets if len(secret) >= 3}
    others = sorted((each for each in wanted if not _WORD.fullmatch(each)), key=len, reverse=True)
    spellings = "|".join(map(_spelled, others)) or "(?!)"
    pattern = re.compile(rf"(?<![^\W_])(?:{spellings})", re.IGNORECASE * any_case)

    def remove(text: str) -> str:
        text = pattern.sub(REMOVED, text)
        return _WORD.sub(lambda word: REMOVED if fold(word[0]) in wanted else word[0], text)

    return remove


def _spelled(text: str) -> str:
    """A pattern for the text as it is, or as Markdown or JSON escapes it, up to a word's end."""
    marks = "".join(each if each.isalnum() else rf"\\*{re.escape(each)}" for each in text)
    return marks + r"(?![^\W_])" * text[-1].isalnum()


def _same(text: str, _found: re.Match[str]) -> str:
    return text
