"""A Psych-DS folder: the data, its description in JSON-LD, and a codebook."""

import json
from pathlib import Path

import pandas as pd

from analysis.export import questionnaire
from analysis.export.tables import write_csv
from analysis.trials import COLUMNS, PROBABILITY_COLUMNS, REPLY_COLUMN
from study.errors import UserError
from study.storage.tables import Source

DESCRIPTION = "dataset_description.json"

# All learners share one file, since a model's name is rarely allowed in a Psych-DS file's name.
TRIALS = "data/task-trials_data.csv"
QUESTIONNAIRE = "data/task-questionnaire_data.csv"

_MEANINGS = COLUMNS | PROBABILITY_COLUMNS | REPLY_COLUMN | questionnaire.COLUMNS
_KEPT = "A column of an imported file, kept as it was. Empty for anybody whose file lacked it."


def write_dataset(
    title: str, trials: pd.DataFrame, replies: questionnaire.Replies | None, folder: Path
) -> None:
    ours = (folder / TRIALS).exists()
    if folder.is_file() or (folder.exists() and any(folder.iterdir()) and not ours):
        raise UserError(f"{folder} already holds something else. Name a new or empty folder.")
    write_csv(trials, folder / TRIALS)
    columns = list(trials)
    if replies is None or replies.table.empty:
        (folder / QUESTIONNAIRE).unlink(missing_ok=True)
    else:
        write_csv(replies.table, folder / QUESTIONNAIRE)
        columns += list(replies.table)
    meanings = {column: _MEANINGS.get(str(column), _KEPT) for column in columns}

    simulated = (trials["source"] == Source.SIMULATED).any()
    summary = (
        f"Answers of {trials['participant'].nunique()}"
        f" {'simulated participants (a rehearsal)' if simulated else 'people'}, and of any models"
        " given the same trials, in a task where an animal's colour and kind set the location of a"
        " reward. Analyses leave out rows whose `finished` is false or whose `excluded` is filled."
    )
    description = {
        "@context": "https://schema.org/",
        "@type": "Dataset",
        "name": f"{title} (simulated participants)" if simulated else title,
        "description": summary,
        "variableMeasured": [
            {"@type": "PropertyValue", "name": column, "description": meaning}
            for column, meaning in meanings.items()
        ],
    }
    (folder / DESCRIPTION).write_text(json.dumps(description, indent=2) + "\n", encoding="utf-8")
    rows = "".join(f"| `{column}` | {meaning} |\n" for column, meaning in meanings.items())
    codebook = f"# Codebook\n\n{summary}\n\n| column | meaning |\n|---|---|\n{rows}"
    if replies and replies.items:
        codebook += questionnaire.codebook_section(replies.items)
    (folder / "codebook.md").write_text(codebook, encoding="utf-8")
