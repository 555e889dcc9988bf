"""A whole file as checked participants, each with the rows that the database would hold."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from time import time
from typing import Any

from analysis.importing.rows import Entry, Facts, is_a_models, read_entry, read_facts, read_id
from analysis.importing.schedules import check_order, find_groups, find_stimuli
from study.errors import UserError
from study.progress import Progress
from study.settings.design import Design
from study.sheets import Sheet
from study.storage.records import mapping_columns, trial_rows
from study.storage.sample import exclusion_measures
from study.storage.tables import ParticipantRecord, Status
from study.task.grid import is_correct
from study.task.mappings import Mapping
from study.task.schedule import Trial


@dataclass(frozen=True)
class Arrival:
    """One participant in a file. `entries`, `trials` and `responses` run in step."""

    file_id: str
    entries: list[Entry]
    person: ParticipantRecord
    trials: list[dict[str, Any]]
    responses: list[dict[str, Any]]


def read_arrivals(sheet: Sheet, design: Design, progress: Progress) -> tuple[list[Arrival], int]:
    """The file's participants, and the number of models' rows that were passed over."""
    facts: dict[str, Facts] = {}
    entries: dict[str, list[Entry]] = defaultdict(list)
    models_rows, lines = 0, sheet.content.count("\n") + 1
    for row in sheet:
        if row.number % 20_000 == 0:
            progress("Reading rows", row.number, lines)
        if is_a_models(row):
            models_rows += 1
            continue
        who, stated = read_id(row), read_facts(row, design)
        for column, now, before in zip(
            Facts._fields, stated, facts.setdefault(who, stated), strict=True
        ):
            if now != before:
                first = entries[who][0].row.number
                raise row.problem(column, f"differs from row {first}, of the same participant")
        entries[who].append(read_entry(row, stated))

    # Without a `finished` column, the file's usual number of trials tells who dropped out.
    lengths = Counter(map(len, entries.values()))
    usual = max(lengths, key=lambda length: (lengths[length] * length, length), default=0)
    arrivals = []
    for who, own in entries.items():
        finished = len(own) >= usual if facts[who].finished is None else bool(facts[who].finished)
        own.sort(key=lambda entry: entry.trial)
        arrivals.append(_arrival(who, facts[who], finished, own, design))
    unstated = any(stated.finished is None for stated in facts.values())
    if unstated and lengths[usual] == 1 and usual < design.trial_count:
        raise UserError(
            f"{sheet.path} does not show who finished: no two participants have {usual} trials, and"
            f" this study's design has {design.trial_count}. Put everybody in one file, add a"
            " column finished that holds true or false, or make the design match."
        )
    return arrivals, models_rows


def _arrival(
    who: str, facts: Facts, finished: bool, entries: list[Entry], design: Design
) -> Arrival:
    # A row missing from the middle is an error, not a drop-out, unless the file says otherwise.
    check_order(entries, whole=facts.finished is not False)
    stimuli, colour_sets_x = find_stimuli(entries, design.stimuli)
    groups = find_groups(entries, facts.curriculum, finished)
    trials = [
        Trial(e.trial, e.round, e.phase, group, stimuli.cue(e.colour, e.animal), e.cell)
        for e, group in zip(entries, groups, strict=True)
    ]
    now = time()
    responses = [
        dict(zip(("response_x", "response_y"), e.response or (None, None), strict=True))
        | {"correct": is_correct(e.response, facts.rotation.location(e.cell), facts.hit_radius)}
        | {"trial": e.trial, "rt_ms": e.rt_ms, "saved_at": now}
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
        **mapping_columns(Mapping({t.cue: t.cell for t in trials}, colour_sets_x)),
    )
    # A file with an `excluded` column has been screened already. Any other gets the study's rules.
    if finished and "excluded" not in entries[0].row.sheet.columns:
        person.sqlmodel_update(exclusion_measures(responses))
    return Arrival(who, entries, person, trial_rows(trials, facts.rotation, stimuli), responses)
