"""A file's rows sorted by participant and trial, on disk, so that no file outgrows the memory."""

import pickle
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from analysis.importing.rows import (
    Entry,
    Facts,
    facts_as_written,
    is_a_models,
    read_entry,
    read_facts,
    read_id,
    read_session,
)
from analysis.importing.units import Units
from study.progress import Progress
from study.settings.design import Design
from study.sheets import Row, Sheet
from study.task.grid import CELLS, Point
from study.task.schedule import Group, Phase

MAX_PARTICIPANTS = 100_000
_PHASES, _GROUPS = {str(each): each for each in Phase}, {str(each): each for each in Group}


@dataclass
class SortedRows:
    sheet: Sheet
    scratch: sqlite3.Connection
    facts: dict[str, Facts] = field(default_factory=dict)
    """For each id in the file, in the order in which they first appear."""
    first_rows: dict[str, int] = field(default_factory=dict)
    """Each id's first row. It stands for them on disk, as the id may be a recruiter's."""
    session_facts: dict[tuple[str, int], Facts] = field(default_factory=dict)
    lengths: Counter[tuple[str, int]] = field(default_factory=Counter)
    """The number of trials. Both of these are by id and session."""
    models_rows: int = 0
    textual: set[str] = field(default_factory=set)
    """The kept columns that hold anything but numbers."""

    def entries(self, who: str) -> list[Entry]:
        query = "SELECT entry FROM entries WHERE first_row = ? ORDER BY trial"
        return [_unpacked(e) for (e,) in self.scratch.execute(query, [self.first_rows[who]])]

    def add_facts(self, row: Row, who: str, stated: Facts) -> None:
        first = self.first_rows.setdefault(who, row.number)
        if len(self.first_rows) > MAX_PARTICIPANTS:
            limit = f"is past the limit of {MAX_PARTICIPANTS:,} participants in one file"
            raise row.problem("participant", limit)
        session = self.session_facts.setdefault((who, read_session(row)), stated)
        usual = self.facts.setdefault(who, stated)
        expected = usual._replace(finished=session.finished, excluded=session.excluded)
        self.facts[who] = self.session_facts.get((who, 1), usual)
        for column, now, before in zip(Facts._fields, stated, expected, strict=True):
            if now != before:
                raise row.problem(column, f"differs from row {first}, of the same participant")

    def add_entry(self, row: Row, who: str, entry: Entry) -> None:
        try:
            values = self.first_rows[who], entry.trial, _packed(entry)
            self.scratch.execute("INSERT INTO entries VALUES (?, ?, ?)", values)
        except sqlite3.IntegrityError:
            earlier = next(e.row for e in self.entries(who) if e.trial == entry.trial)
            raise row.problem(
                "trial",
                f"is also this participant's trial in row {earlier}. Remove the copy, or number"
                " the trials through the whole task, not within rounds",
            ) from None
        self.lengths[who, entry.session] += 1
        self.textual.update(name for name, c in entry.kept.items() if c.text and c.number is None)


def _packed(entry: Entry) -> bytes:
    """In built-in types, which pickle handles several times faster than classes."""
    row, trial, round_, phase, group, colour, animal, cell, response, *rest = entry
    place = str(phase), group and str(group), colour, animal, CELLS.index(cell)
    return pickle.dumps((row, trial, round_, *place, response and tuple(response), *rest))


def _unpacked(packed: bytes) -> Entry:
    row, trial, round_, phase, group, colour, animal, cell, response, *rest = pickle.loads(packed)
    place = _PHASES[phase], _GROUPS.get(group), colour, animal, CELLS[cell]
    return Entry._make((row, trial, round_, *place, response and Point(*response), *rest))


@contextmanager
def sorted_rows(
    sheet: Sheet, design: Design, units: Units, keep: Sequence[str], progress: Progress
) -> Iterator[SortedRows]:
    """Read and check every cell. What is read is kept in a temporary file until the block ends."""
    with closing(sqlite3.connect("")) as scratch:
        scratch.execute("CREATE TABLE entries (first_row, trial, entry, UNIQUE (first_row, trial))")
        rows, lines, last = SortedRows(sheet, scratch), sum(1 for _ in sheet.lines()), None
        for row in sheet:
            if row.number % 20_000 == 0:
                progress("Reading rows", row.number, lines)
            if is_a_models(row):
                rows.models_rows += 1
                continue
            if (written := (row.text("participant"), facts_as_written(row))) != last:
                who, last = read_id(row), written
                rows.add_facts(row, who, read_facts(row, design))
            rows.add_entry(row, who, read_entry(row, rows.facts[who], units, keep))
        yield rows
