"""Adding participants' trials that were collected elsewhere, all or nothing."""

from collections import Counter
from pathlib import Path

from sqlalchemy import select

from analysis.importing.arrivals import Arrival, read_arrivals
from analysis.importing.rows import OPTIONAL, REQUIRED, YES_NO
from analysis.importing.storing import Fate, store
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.sheets import read_sheet
from study.storage.database import transaction
from study.storage.sample import exclusion
from study.storage.tables import Source, Status, participants

MAX_BYTES = 500_000_000


def import_trials(study: Study, path: Path, progress: Progress = silent) -> str:
    """Add the participants in a CSV file, and say what was added and what was left out."""
    sheet = read_sheet(path, REQUIRED, OPTIONAL, max_bytes=MAX_BYTES)
    arrivals, models_rows = read_arrivals(sheet, study.settings.design, progress)
    if not arrivals:
        only_models = ": its column learner never says human or simulated" if models_rows else ""
        raise UserError(f"{path} has no participant's rows below its header{only_models}.")

    rules, added = study.settings.exclusions, {}
    fates: Counter[Fate] = Counter()
    with transaction(study.engine, exclusive=True) as db:
        for arrival in arrivals:
            fate, participant = store(db, arrival, rules)
            fates[fate] += 1
            if fate is Fate.ADDED:
                added[participant] = arrival
        flags = db.execute(select(participants.c.id, exclusion(rules))).all()

    new = list(added.values())
    notes = {
        "Simulated, and never pooled with people": sum(
            arrival.person.source == Source.SIMULATED for arrival in new
        ),
        "Unfinished, so not analysed"
        + ("" if "finished" in sheet.columns else " (fewer trials than is usual in the file)"): sum(
            arrival.person.status != Status.FINISHED for arrival in new
        ),
        **Counter(f"Excluded ({reason})" for who, reason in flags if reason and who in added),
        "Missed responses, which count as wrong": sum(
            entry.response is None for arrival in new for entry in arrival.entries
        ),
        "Answers that the hit radius scores differently from the file's column correct": sum(
            map(_rescored, new)
        ),
        "Participants who were already in the study": fates[Fate.KNOWN],
        "Participants left out because they have withdrawn": fates[Fate.WITHDRAWN],
        "Models' rows, which are ignored": models_rows,
        "Columns that are ignored": ", ".join(sheet.other_columns)[:300],
    }
    count = sum(len(arrival.entries) for arrival in new)
    who = "participant" if len(new) == 1 else "participants"
    lines = [f"Added {len(new)} {who}, with {count:,} trials."]
    return "\n".join(lines + [f"  {note}: {value}" for note, value in notes.items() if value])


def _rescored(arrival: Arrival) -> int:
    said = (YES_NO.get(entry.row.text("correct").lower()) for entry in arrival.entries)
    return sum(
        theirs is not None and theirs != ours["correct"]
        for theirs, ours in zip(said, arrival.responses, strict=True)
    )
