"""An archive's README and codebook."""

from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from analysis.archive import layout, records
from analysis.archive.publishing import Published
from analysis.archive.redaction import REMOVED
from analysis.export.questionnaire import as_markdown
from analysis.page import counted, listed
from analysis.report.columns import TABLES, meaning
from analysis.report.results import table_name
from study.folder import ARCHIVE_FILE
from study.model_files import why_not_rerunnable

README = "README.md"


def write_documents(
    folder: Path,
    title: str,
    published: Published,
    tables: Mapping[str, pd.DataFrame],
    free_text: bool,
) -> None:
    files = [*layout.ANALYSED, *(layout.FREE_TEXT if free_text else ())]
    sections = [
        (file.name, file.about, {name: c.meaning for name, c in file.columns.items()})
        for file in files
    ]
    for name, about, kind in (
        (records.RECORD_FILE, "What was shown, run and planned.", records.Record),
        (f"{records.RECORD_FILE}: runs", "Each item of that list.", records.Run),
        (f"{records.RECORD_FILE}: plans", "Each item of that list.", records.Plan),
        (ARCHIVE_FILE, "What `reproduce` checks the files against.", records.Manifest),
    ):
        fields = kind.model_fields.items()
        sections.append((name, about, {key: str(field.description) for key, field in fields}))
    for name, table in tables.items():
        meanings = {column: meaning(name, column) for column in table.columns}
        sections.append((f"report/{table_name(name)}.csv", TABLES.get(name, ""), meanings))

    templates = Environment(
        loader=PackageLoader("analysis", "archive"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"counted": counted, "text": as_markdown}
    values = vars(published) | {"title": title, "sections": sections, "free_text": free_text}
    values |= {"release": version("curriculab"), "notes": notes(published, folder)}
    for name in README, "codebook.md":
        records.write_text(templates.get_template(f"{name}.jinja").render(values), folder / name)


def notes(published: Published, archive: Path) -> list[str]:
    """What the researcher and the reader should both know of this archive."""
    said = [
        f"{run.learner} cannot be run again from the archive: {reason}. Its answers are there."
        for run in published.record.runs
        if (reason := why_not_rerunnable(run.learner, run.identity, archive / records.MATERIALS))
    ]
    if published.edited:
        said.append(
            f"In {listed(published.edited)}, an address, a path or a code has been shortened or"
            f" replaced by {REMOVED}."
        )
    if published.returned:
        said.append(
            f"{counted(published.returned, 'analysed participant')} returned the study on Prolific,"
            " which can be a withdrawal of consent."
        )
    return said
