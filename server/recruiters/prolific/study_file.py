"""Prolific's codes and ids in the study file: reading them, and writing new ones in."""

import shutil
import tomllib
from dataclasses import replace
from functools import reduce
from operator import getitem
from typing import Any

import tomlkit
from tomlkit.items import Table

from study.errors import UserError
from study.files import read_text, replacing
from study.folder import SETTINGS_FILE, Study
from study.settings import Settings
from study.settings.reading import read_settings
from study.settings.recruitment import Prolific


def prolific_table(study: Study) -> Prolific:
    if (table := study.settings.recruitment.prolific) is None:
        raise UserError(
            f"{SETTINGS_FILE} has no [recruitment.prolific]. Uncomment that heading, and under it"
            ' set address = "https://YOUR-SERVER/".'
        )
    return table


def table_name(session: int) -> str:
    return "recruitment.prolific" + (f".sessions.{session}" if session > 1 else "")


def session_option(session: int) -> str:
    """What follows a command's name to choose this session."""
    return f" --session {session}" if session > 1 else ""


def listing_id(study: Study, session: int = 1) -> str:
    if not (study_id := prolific_table(study).of_session(session).study_id):
        raise UserError(
            f"{table_name(session)}.study_id is not set. Run `curriculab prolific"
            f" draft{session_option(session)}`, or copy the id of a study that you made by hand"
            " from its address on Prolific."
        )
    return study_id


def listing_ids(study: Study) -> dict[int, str]:
    """By session, for those that have one."""
    table, sessions = study.settings.recruitment.prolific, study.settings.design.sessions
    return {n: found for n in sessions if table and (found := table.of_session(n).study_id)}


def group_id(study: Study, session: int) -> str | None:
    later = prolific_table(study).sessions.get(session)
    return later.group_id if later else None


def write_keys(study: Study, session: int, values: dict[str, str]) -> Study:
    """Set keys of a session's table, and leave the rest of the file as it was typed."""
    if not values:
        return study
    path = study.folder / SETTINGS_FILE
    text = read_text(path, max_bytes=1_000_000)
    if session > 1 and session not in prolific_table(study).sessions:
        text = _with_table(text, table_name(session))
    document, names = tomlkit.parse(text), table_name(session).split(".")
    table = _under_heading(document, names)
    # New keys go before the closing comments, as those may hold the heading of an unused table.
    body = [] if table is None else table.value.body
    end = max((n for n, entry in enumerate(body, 1) if _is_key_and_value(*entry)), default=0)
    closing, body[end:] = body[end:], []
    (reduce(getitem, names, document) if table is None else table).update(values)
    body.extend(closing)
    with replacing(path) as scratch:
        scratch.write_text(tomlkit.dumps(document), encoding="utf-8")
        shutil.copymode(path, scratch)
        return replace(study, settings=read_settings(scratch, Settings))


def _with_table(text: str, name: str) -> str:
    """It goes last, where it takes over no commented-out key of another table."""
    text = f"{text.rstrip()}\n\n\n[{name}]\n"
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        raise UserError(
            f"[{name}] cannot be added to {SETTINGS_FILE}, as Prolific's settings are between"
            " braces there. Put them under the heading [recruitment.prolific] instead."
        ) from None
    return text


def _under_heading(document: tomlkit.TOMLDocument, names: list[str]) -> Table | None:
    """A table can be spread over the file. None if no part of it has a heading of its own."""
    parts: list[Any] = [document]
    for name in names:
        bodies = (part.body if part is document else part.value.body for part in parts)
        parts = [item for body in bodies for key, item in body if key and key.key == name]
    return next((p for p in parts if isinstance(p, Table) and not p.is_super_table()), None)


def _is_key_and_value(key: Any, item: Any) -> bool:
    return key is not None and (key.is_dotted() or not isinstance(item, Table))
