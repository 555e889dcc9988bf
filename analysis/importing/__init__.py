"""Adding participants' trials that were collected elsewhere, all or nothing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from sqlalchemy import select

from analysis.importing.kept import kept_names, store_kept
from analysis.importing.people import ImportedParticipant, read_people
from analysis.importing.rows import OPTIONAL, OTHER_REASON, REQUIRED
from analysis.importing.sorting import SortedRows, sorted_rows
from analysis.importing.storing import ImportResult, store
from analysis.importing.units import Units, UnitsCheck
from study.errors import UserError
from study.folder import Study
from study.progress import Progress, silent
from study.settings.design import Design
from study.sheets import Sheet, read_sheet
from study.storage.database import transaction
from study.storage.sample import exclusion
from study.storage.tables import Source, Status, participants

MAX_BYTES = 500_000_000


def import_trials(
    study: Study,
    path: Path,
    progress: Progress = silent,
    *,
    units: Units | None = None,
    keep: str | Sequence[str] = (),
) -> str:
    """Add the participants in a CSV file, and say what was added and what was left out."""
    keep, units = kept_names(keep), units or Units()
    sheet = read_sheet(path, [*REQUIRED, *keep], OPTIONAL, max_bytes=MAX_BYTES)
    sheet = replace(sheet, may_be_text=keep)
    design, rules = study.settings.design, study.settings.exclusions
    added: dict[str, int] = {}
    notes: Counter[str] = Counter()
    with sorted_rows(sheet, design, units, keep, progress) as rows:
        _check(rows, design, units, progress)  # first, so that a live server waits for less
        with transaction(study.engine, exclusive=True) as db:
            for done, imported in enumerate(read_people(rows, design), 1):
                result, participant = store(db, sheet, imported, rules)
                if result is ImportResult.ADDED:
                    added[participant] = len(imported.entries)
                if keep and result is not ImportResult.WITHDRAWN:
                    cells = {(entry.row, entry.trial): entry.kept for entry in imported.entries}
                    store_kept(db, sheet, participant, cells, rows.textual)
                notes.update(_notes(sheet, imported, result))
                progress("Storing participants", done, len(rows.facts))
            flags = db.execute(select(participants.c.id, exclusion(rules))).all()
    study.note_participants()

    notes.update(f"Excluded ({reason})" for who, reason in flags if reason and who in added)
    ignored = {
        "Models' rows, which are ignored": rows.models_rows,
        "Columns that are kept, and so go into exports": ", ".join(keep),
        "Of those, kept as text and not as numbers": ", ".join(sorted(rows.textual)),
        "Columns that are ignored": ", ".join(sheet.other_columns)[:300],
        "No hypothesis about a stage will count them": "the file has no column stage"
        * ("stage" not in sheet.columns and any(each.stage for each in study.settings.hypotheses)),
    }
    who = "participant" if len(added) == 1 else "participants"
    lines = [f"  {note}: {value}" for note, value in {**notes, **ignored}.items() if value]
    return "\n".join([f"Added {len(added)} {who}, with {sum(added.values()):,} trials.", *lines])


def _check(rows: SortedRows, design: Design, units: Units, progress: Progress) -> None:
    """Refuse what only a whole participant, or the whole file, can show to be wrong."""
    sheet, everyone = rows.sheet, list(rows.facts.values())
    if not everyone:
        cause = ": its column learner never says human or simulated" if rows.models_rows else ""
        raise UserError(f"{sheet.path} has no participant's rows below its header{cause}.")
    if len(everyone) > 1 and all(facts.excluded == OTHER_REASON for facts in everyone):
        raise sheet.problem(
            min(rows.first_rows.values()),
            "excluded",
            "excludes this participant, and every other one is excluded too. For those who should"
            " count, write false or leave it empty",
        )
    check = UnitsCheck(units, everyone[0].arena_radius)
    for done, imported in enumerate(read_people(rows, design), 1):
        facts = rows.facts[imported.file_id]
        for entry in imported.entries:
            if entry.response:
                check.add(entry.response, facts.rotation.location(entry.cell), facts.hit_radius)
        progress("Checking participants", done, len(everyone))
    check.refuse_if_another_fits(sheet.path)


def _notes(sheet: Sheet, imported: ImportedParticipant, result: ImportResult) -> dict[str, int]:
    """What one participant adds to each count in the summary."""
    if result is ImportResult.KNOWN:
        return {"Participants who were already in the study": 1}
    if result is ImportResult.WITHDRAWN:
        return {"Participants left out because they have withdrawn": 1}
    why = "" if "finished" in sheet.columns else " (fewer trials than is usual in the file)"
    return {
        "Simulated, and never pooled with people": int(imported.person.source == Source.SIMULATED),
        f"Unfinished, so not analysed{why}": int(imported.person.status != Status.FINISHED),
        "Missed responses, which count as wrong": sum(e.response is None for e in imported.entries),
        "Answers that the hit radius scores differently from the file's column correct": sum(
            entry.said_correct not in (None, ours["correct"])
            for entry, ours in zip(imported.entries, imported.responses, strict=True)
        ),
    }
