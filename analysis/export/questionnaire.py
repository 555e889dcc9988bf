"""The closing questionnaire as a table, and its items in words for a codebook."""

import re
from dataclasses import dataclass

import pandas as pd
from sqlalchemy import Connection, select

from study.settings.questionnaire import Item, Questionnaire
from study.storage.tables.people import wordings

COLUMNS = {
    "question": "A closing question, as the study file words it.",
    "type": "How the question is answered: text, choice, scale or number.",
    "number": "The reply to a scale or number question. Empty if it was skipped.",
    "wording": "The version of the study's words and questions that the participant answered.",
}
"""Beside `participant`, `source` and `reply`, which holds text and choices."""


@dataclass(frozen=True)
class Replies:
    table: pd.DataFrame
    items: dict[Item, list[str]]
    """Each item as it was asked, which may not be how it stands now, and its `wording`s."""


def read_replies(db: Connection, people: pd.DataFrame) -> Replies:
    """For some rows of `read_participants`."""
    asked = {
        version: {item.prompt: item for item in Questionnaire.model_validate(stored).questions}
        for version, stored in db.execute(select(wordings.c.version, wordings.c.questionnaire))
    }
    rows, items = [], dict[Item, list[str]]()
    for person in people.dropna(subset="questionnaire").to_dict("records"):
        version = person["wordings"][-1] if isinstance(person["wordings"], list) else None
        for prompt, reply in person["questionnaire"].items():
            item = asked.get(version, {}).get(prompt) or Item(prompt=prompt)  # 0.1.0 had only text
            versions = items.setdefault(item, [])
            if version and version not in versions:
                versions.append(version)
            text, number = (reply, None) if isinstance(reply, str) else (None, reply)
            who = person["participant"], person["source"]
            rows.append((*who, prompt, text, item.type, number, version))
    columns = ["participant", "source", "question", "reply", "type", "number", "wording"]
    types = dict.fromkeys(columns, "str") | {"number": "float"}
    return Replies(pd.DataFrame(rows, columns=columns).astype(types), items)


def codebook_section(items: dict[Item, list[str]]) -> str:
    """A Markdown table. The researcher's texts are escaped, so that they stay text."""
    lines = ["| question | type | required | answers | wording |", "|---|---|---|---|---|"]
    for item, versions in items.items():
        required = "yes" if item.required else "no"
        cells = item.prompt, item.type, required, _answers(item), ", ".join(versions)
        lines.append(f"| {' | '.join(map(as_markdown, cells))} |")
    return "\n## Questionnaire\n\n" + "\n".join(lines) + "\n"


def _answers(item: Item) -> str:
    if item.type == "choice":
        return "; ".join(item.options)
    if item.type == "scale":
        assert isinstance(item.min, int) and isinstance(item.max, int)
        points = range(item.min, item.max + 1) if len(item.labels) > 2 else (item.min, item.max)
        meanings = (f"{point} = {label}" for point, label in zip(points, item.labels, strict=False))
        return "; ".join([f"{item.min} to {item.max}", *meanings])
    limits = {"at least": item.min, "at most": item.max}
    return ", ".join(f"{side} {n}" for side, n in limits.items() if n is not None) or "any"


def as_markdown(text: str) -> str:
    """One line in which Markdown finds no link, tag, emphasis or table cell."""
    return re.sub(r"[\\`*_\[\]<>|&~]", r"\\\g<0>", " ".join(text.split()))
