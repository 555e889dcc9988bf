"""Checking the order of a participant's rows, and working out each trial's group."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise, permutations

from analysis.importing.rows import RENAME, Entry
from study.sheets import Sheet
from study.task.curricula import Curriculum, Layout, Line, order_in
from study.task.grid import SIZE, Cell, Rotation, Stimuli
from study.task.schedule import Group, Phase
from study.task.stages import Cues


def check_order(sheet: Sheet, entries: Sequence[Entry], *, whole: bool) -> None:
    """`entries` are sorted by trial. If they must be `whole`, no number may be missing."""
    if entries[0].session != 1:
        raise sheet.problem(entries[0].row, "session", f"should be 1 at first{RENAME}")
    ended: set[str] = set()
    for before, entry in pairwise(entries):
        if entry.round < before.round:
            raise sheet.problem(entry.row, "round", f"goes back from round {before.round}")
        if entry.stage != before.stage:
            ended.add(before.stage)
            if entry.round == before.round or entry.stage in ended:
                complaint = "begins in the middle of a round, or for a second time. A stage is one"
                raise sheet.problem(entry.row, "stage", f"{complaint} run of whole rounds{RENAME}")
        if entry.session - before.session not in (0, int(entry.round > before.round)):
            complaint = f"cannot follow session {before.session} in round {before.round}"
            raise sheet.problem(entry.row, "session", complaint + RENAME)
    for expected, entry in enumerate(entries, 1):
        if whole and entry.trial != expected:
            raise sheet.problem(
                entry.row,
                "trial",
                f"leaves a gap: this participant has no trial {expected}. Check that their id is"
                " spelled alike in every row. Add a missed trial with an empty response, or else"
                " number the trials 1, 2, 3 and so on",
            )


def find_groups(
    sheet: Sheet,
    entries: Sequence[Entry],
    curriculum: Curriculum,
    stimuli: Stimuli,
    rotation: Rotation,
    *,
    finished: bool,
) -> list[Group]:
    """Each trial's group: the file's own if it has them, or else A for the line studied first."""
    extra = Cues.EXTRA.groups
    if rotation.has_rule:
        places, fitting = [entry.cell for entry in entries], curriculum.cells.possible_lines()
    else:  # the lines then show only in the table of colours by animals
        places = [Cell(*stimuli.cue(entry.colour, entry.animal)) for entry in entries]
        fitting = _lines_in_any_order(curriculum.cells)

    studied, taught = (
        [],
        {p for e, p in zip(entries, places, strict=True) if e.phase is Phase.STUDY},
    )
    for entry, place in zip(entries, places, strict=True):
        if entry.phase is Phase.STUDY and place not in studied and entry.group not in extra:
            studied.append(place)
            fitting = [lines for lines in fitting if place in lines[0] + lines[1]]
            if not fitting:
                raise sheet.problem(
                    entry.row,
                    "curriculum",
                    "does not fit where this participant's study cues lie, up to this row. Check"
                    " the curriculum, and that only trials with feedback have the phase study."
                    " Extra cues need a column group that says C or D",
                )
    lines = {frozenset(line) for pair in fitting for line in pair}
    blocked_at_first = order_in(curriculum.order, 1, entries[-1].round) == "blocked"
    if finished and len(lines) > 2 and not blocked_at_first and "group" not in sheet.columns:
        complaint = "does not show which study cues go together here. Add a column group"
        raise sheet.problem(entries[0].row, "curriculum", complaint)
    first = max(lines, key=lambda line: [place in line for place in studied])
    groups = {place: Group.A if place in first else Group.B for place in studied}

    given: dict[Cell, Group] = {}
    for entry, place in zip(entries, places, strict=True):
        if entry.group is None:
            continue
        if given.setdefault(place, entry.group) is not entry.group:
            raise sheet.problem(entry.row, "group", f"was {given[place]} for this cue before")
        if entry.group is Group.NOVEL and place in taught:
            complaint = "cannot be right for a cue that has a study trial"
            raise sheet.problem(entry.row, "group", complaint)
        if entry.group is not Group.NOVEL and place not in taught and finished:
            complaint = "should be novel for a cue with no study trial"
            raise sheet.problem(entry.row, "group", complaint)
    return [given.get(place) or groups.get(place, Group.NOVEL) for place in places]


@cache
def _lines_in_any_order(layout: Layout) -> list[tuple[Line, Line]]:
    """A layout's lines, under every order of the rows and of the columns."""
    if layout is not Layout.DIAGONALS:
        return Layout.CROSS.possible_lines()
    [(one, other)], reorderings = layout.possible_lines(), list(permutations(range(SIZE)))
    return list(
        {
            (
                tuple(sorted(Cell(xs[x], ys[y]) for x, y in one)),
                tuple(sorted(Cell(xs[x], ys[y]) for x, y in other)),
            )
            for xs in reorderings
            for ys in reorderings
        }
    )
