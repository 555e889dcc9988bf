"""A file as checked participants, each with the rows that the database would hold."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from time import time
from typing import Any

from analysis.importing.mappings import find_mapping
from analysis.importing.rows import Entry, Facts
from analysis.importing.schedules import check_order, find_groups
from analysis.importing.sorting import SortedRows
from study.errors import UserError
from study.settings.design import Design
from study.sheets import Sheet
from study.storage.records import later_session_rows, mapping_columns, trial_rows
from study.storage.tables import ParticipantRecord, Status
from study.task.grid import Stimuli, is_correct
from study.task.schedule import Group, Trial


@dataclass(frozen=True)
class ImportedParticipant:
    """One participant in a file. `entries`, `groups`, `trials` and `responses` run in step.

    The last two are made only when they are stored, as checking a file does not need them.
    """

    file_id: str
    entries: list[Entry]
    person: ParticipantRecord
    facts: Facts
    stimuli: Stimuli
    groups: list[Group]
    later_sessions: list[dict[str, Any]]

    @cached_property
    def trials(self) -> list[dict[str, Any]]:
        trials = [
            Trial(
                *(e.trial, e.round, e.phase, group, self.stimuli.cue(e.colour, e.animal), e.cell),
                *(e.stage, e.session, e.pause_s),
            )
            for e, group in zip(self.entries, self.groups, strict=True)
        ]
        return trial_rows(trials, self.facts.rotation, self.stimuli)

    @cached_property
    def responses(self) -> list[dict[str, Any]]:
        location, radius = self.facts.rotation.location, self.facts.hit_radius
        now = self.person.enrolled_at
        return [
            dict(zip(("response_x", "response_y"), e.response or (None, None), strict=True))
            | {"correct": is_correct(e.response, location(e.cell), radius)}
            | {"trial": e.trial, "rt_ms": e.rt_ms, "interrupted": e.interrupted, "saved_at": now}
            for e in self.entries
        ]


def read_people(rows: SortedRows, design: Design) -> Iterator[ImportedParticipant]:
    """The file's participants, one at a time."""
    # Without a `finished` column, a session's usual number of trials tells who dropped out.
    lengths: dict[int, Counter[int]] = defaultdict(Counter)
    for (_, session), length in rows.lengths.items():
        lengths[session][length] += 1
    usual = {n: max(own, key=lambda k: (own[k] * k, k)) for n, own in lengths.items()}
    for who in rows.facts:
        entries = rows.entries(who)
        stated = {n: rows.session_facts[who, n] for n in sorted({e.session for e in entries})}
        # A row missing from the middle is an error, not a drop-out, unless the file says otherwise.
        check_order(rows.sheet, entries, whole=False not in {f.finished for f in stated.values()})
        sessions = {
            n: facts._replace(finished=rows.lengths[who, n] >= usual[n])
            if facts.finished is None
            else facts
            for n, facts in stated.items()
        }
        yield _person(rows.sheet, who, sessions, entries, design)
    first, designed = usual[1], design.trials_in(1)
    if "finished" not in rows.sheet.columns and lengths[1][first] == 1 and first < designed:
        raise UserError(
            f"{rows.sheet.path} does not show who finished: no two participants have {first}"
            f" trials, and this study's design has {designed}. Put everybody in one file,"
            " add a column finished that holds true or false, or make the design match."
        )


def _person(
    sheet: Sheet, who: str, sessions: dict[int, Facts], entries: list[Entry], design: Design
) -> ImportedParticipant:
    facts = sessions[1]
    finished = sum(bool(each.finished) for each in sessions.values())
    did_all = finished >= max(len(sessions), len(design.sessions))
    stimuli, mapping = find_mapping(sheet, entries, facts.rotation, design.stimuli)
    curriculum = design.definitions[facts.curriculum]
    groups = find_groups(sheet, entries, curriculum, stimuli, facts.rotation, finished=did_all)
    now = time()
    person = ParticipantRecord(
        id="",
        source=facts.source.value,
        status=Status.FINISHED if facts.finished else Status.ACTIVE,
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
    later = later_session_rows(entries)
    for row in later:
        own, before = sessions[row["session"]], sessions[row["session"] - 1]
        if own.finished and not before.finished:
            complaint = "cannot be a finished session, as the one before it is unfinished"
            begins = next(entry for entry in entries if entry.session == row["session"])
            raise sheet.problem(begins.row, "session", complaint)
        row.update(finished_at=now if own.finished else None, excluded_elsewhere=own.excluded)
    return ImportedParticipant(who, entries, person, facts, stimuli, groups, later)
