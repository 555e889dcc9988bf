"""A file as checked participants, each with the rows that the database would hold."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from time import time
from typing import Any

from analysis.importing.mappings import find_mapping
from analysis.importing.rows import Entry, Facts
from analysis.importing.schedules import check_order, find_groups
from analysis.importing.sorting import SortedRows
from study.errors import UserError
from study.settings.design import Design
from study.sheets import Sheet
from study.storage.records import mapping_columns, trial_rows
from study.storage.tables import ParticipantRecord, Status
from study.task.grid import is_correct
from study.task.schedule import Trial


@dataclass(frozen=True)
class ImportedParticipant:
    """One participant in a file. `entries`, `trials` and `responses` run in step."""

    file_id: str
    entries: list[Entry]
    person: ParticipantRecord
    trials: list[dict[str, Any]]
    responses: list[dict[str, Any]]


def arrivals(rows: SortedRows, design: Design) -> Iterator[ImportedParticipant]:
    """The file's participants, one at a time."""
    # Without a `finished` column, the file's usual number of trials tells who dropped out.
    lengths = Counter(rows.lengths.values())
    usual = max(lengths, key=lambda length: (lengths[length] * length, length))
    for who, facts in rows.facts.items():
        finished = rows.lengths[who] >= usual if facts.finished is None else facts.finished
        yield _arrival(rows.sheet, who, facts, finished, rows.entries(who), design)
    if "finished" not in rows.sheet.columns and lengths[usual] == 1 and usual < design.trial_count:
        raise UserError(
            f"{rows.sheet.path} does not show who finished: no two participants have {usual}"
            f" trials, and this study's design has {design.trial_count}. Put everybody in one file,"
            " add a column finished that holds true or false, or make the design match."
        )


def _arrival(
    sheet: Sheet, who: str, facts: Facts, finished: bool, entries: list[Entry], design: Design
) -> ImportedParticipant:
    # A row missing from the middle is an error, not a drop-out, unless the file says otherwise.
    check_order(sheet, entries, whole=facts.finished is not False)
    stimuli, mapping = find_mapping(sheet, entries, facts.rotation, design.stimuli)
    curriculum = design.definitions[facts.curriculum]
    groups = find_groups(sheet, entries, curriculum, stimuli, facts.rotation, finished=finished)
    trials = [
        Trial(
            *(e.trial, e.round, e.phase, group, stimuli.cue(e.colour, e.animal), e.cell),
            *(e.stage, e.session, e.pause_s),
        )
        for e, group in zip(entries, groups, strict=True)
    ]
    now = time()
    responses = [
        dict(zip(("response_x", "response_y"), e.response or (None, None), strict=True))
        | {"correct": is_correct(e.response, facts.rotation.location(e.cell), facts.hit_radius)}
        | {"trial": e.trial, "rt_ms": e.rt_ms, "interrupted": e.interrupted, "saved_at": now}
        for e in entries
    ]
    person = ParticipantRecord(
        id="",
        source=facts.source.value,
        status=Status.FINISHED if finished else Status.ACTIVE,
        curriculum=facts.curriculum,
        rotation=facts.rotation.value,
        colours=list(stimuli.colours),
        animals=list(stimuli.animals),
        hit_radius=facts.hit_radius,
        arena_radius=facts.arena_radius,
        trial_count=len(entries),
        answered=len(entries),
        enrolled_at=now,
        last_seen_at=0,
        excluded_elsewhere=facts.excluded,
        **mapping_columns(mapping),
    )
    return ImportedParticipant(
        who, entries, person, trial_rows(trials, facts.rotation, stimuli), responses
    )
