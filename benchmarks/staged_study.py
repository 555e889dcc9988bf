"""The scratch study that `benchmarks.commands` times, at any size.

Its design is none of the presets. Forty simulated participants take it, and a larger study repeats
them under new ids. They are stored as people from Prolific, because nobody else is paid.
"""

import shutil
from pathlib import Path

from sqlalchemy import insert, select, update

import curriculab
from analysis.importing.rows import REQUIRED
from benchmarks.dashboard import copy_people
from server.rehearsal.seeded import add_seeded_participants
from study.folder import open_study
from study.sheets import csv_text
from study.storage import tables
from study.storage.database import snapshot, transaction
from study.storage.trial_query import trial_query

ORIGINALS, LISTING, REWARD_CENTS = 40, "main", 400
DESIGN = {
    "curricula": ["blocked", "threes"],
    "curriculum": {"threes": {"cells": "cross", "order": 3}},
    "rotations": ["rotated", "scrambled"],
    "stages": [
        {"name": "lines", "rounds": 2, "repeats": 2},
        {"name": "more", "teach": "extra", "repeats": 3, "test": ["extra"]},
        {"name": "later", "teach": "none", "pause_s": 45, "test": ["study", "extra", "novel"]},
    ],
}
HYPOTHESES = [
    {"contrast": "blocked-threes", "rotation": rotation, "cues": cues, "stage": stage} | expect
    for rotation, cues, stage, expect in [
        ("rotated", "novel", "lines", {"expect": "positive"}),
        ("scrambled", "extra", "later", {"expect": "negative"}),
    ]
]
_PROLIFIC = {"address": "http://127.0.0.1:8000", "budget": 100_000}
TRIALS_FILE = "elsewhere.csv"
_COPIED = (
    *(tables.participants, tables.identities, tables.trials, tables.responses),
    *(tables.yokings, tables.model_answers),
)


def build(scratch: Path, participants: int) -> Path:
    """The study's folder, with a file of the same trials for `import`. It is made only once."""
    folder, unfinished = scratch / f"study-{participants}", scratch / f"unfinished-{participants}"
    if folder.exists():
        return folder
    shutil.rmtree(unfinished, ignore_errors=True)
    if participants == ORIGINALS:
        _take_part(unfinished)
    else:
        shutil.copytree(build(scratch, ORIGINALS), unfinished)
        _repeat(unfinished, participants // ORIGINALS)
    _write_trials(unfinished)
    return unfinished.rename(folder)


def _take_part(folder: Path) -> None:
    made = curriculab.new_study(
        folder,
        design=DESIGN,
        analysis={"hypotheses": HYPOTHESES},
        contact="lab@example.org",
        payment={"base": REWARD_CENTS / 100, "max_bonus": 2, "minutes": 10},
        recruitment={"per_condition": 1100, "prolific": _PROLIFIC},
    )
    (folder / "consent.md").write_text("This study is a benchmark, and nobody takes it.")
    study = made.open()
    add_seeded_participants(study, ORIGINALS)
    with transaction(study.engine) as db:
        person = tables.participants.c
        as_people = {"source": tables.Source.HUMAN, "finished_at": person.enrolled_at + 600}
        db.execute(update(tables.participants).values(as_people))
        for number, participant in enumerate(db.scalars(select(person.id)).all()):
            identity = tables.IdentityRecord(
                participant=participant,
                recruiter="prolific",
                recruiter_id=f"{number:024}",
                listing=LISTING,
                promised=study.settings.payment.model_dump(),
                hit_rate=0.5,
            )
            db.execute(insert(tables.identities), identity.model_dump())
    study.engine.dispose()
    made.run("network")
    made.fit("rule")


def _repeat(folder: Path, times: int) -> None:
    study = open_study(folder)
    with snapshot(study.engine) as db:
        originals = list(db.scalars(select(tables.participants.c.id)))
    for copy in range(1, times):
        copy_people(study, originals, copy, _COPIED)
    study.engine.dispose()


def _write_trials(folder: Path) -> None:
    study = open_study(folder)
    query = trial_query(study.settings.exclusions)
    columns = [*REQUIRED, "group", "stage", "pause_s", "rt_ms"]
    with snapshot(study.engine) as db, (folder / TRIALS_FILE).open("w", encoding="utf-8") as file:
        file.write(csv_text([columns]))
        rows = db.execute(query.with_only_columns(*query.selected_columns[*columns]))
        file.writelines(map(csv_text, rows.partitions(1000)))
    study.engine.dispose()
