"""Working out a participant's schedule from their rows: the order, the mapping and the groups."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from random import Random

from analysis.importing.rows import Entry
from study.errors import UserError
from study.task.curricula import CURRICULA
from study.task.grid import SIZE, Cell, Stimuli
from study.task.mappings import Orders, Split, orders
from study.task.schedule import Group, Phase


def check_order(entries: Sequence[Entry], *, whole: bool) -> None:
    """`entries` are sorted by trial. If they must be `whole`, no number may be missing."""
    for before, entry in pairwise(entries):
        if entry.trial == before.trial:
            raise entry.row.problem(
                "trial",
                f"is also this participant's trial in row {before.row.number}. Remove the copy,"
                " or number the trials through the whole task, not within rounds",
            )
    for before, entry in pairwise(entries):
        if entry.round < before.round:
            raise entry.row.problem("round", f"goes back from round {before.round}")
    for expected, entry in enumerate(entries, 1):
        if whole and entry.trial != expected:
            raise entry.row.problem(
                "trial",
                f"leaves a gap: this participant has no trial {expected}. Check that their id is"
                " spelled alike in every row. Add a missed trial with an empty response, or else"
                " number the trials 1, 2, 3 and so on",
            )


def find_stimuli(entries: Sequence[Entry], own: Stimuli) -> tuple[Stimuli, bool]:
    """The colours and animals, ordered to hold the mapping out, and whether colour sets x.

    The network sees a name only as its place in these lists. The study's own order is kept unless
    it would give a mapping that networks are metalearned or validated on.
    """
    colours, animals, colour_sets_x = _names_along_axes(entries)
    along = _completed(colours, own.colours), _completed(animals, own.animals)
    preferred = [
        listed if set(listed) == set(names) else tuple(sorted(names))
        for names, listed in zip(along, (own.colours, own.animals), strict=True)
    ]
    if tuple(tuple(map(p.index, n)) for p, n in zip(preferred, along, strict=True)) in _held_out():
        return Stimuli(*preferred), colour_sets_x
    drawn = Random(repr(along)).choice(orders(Split.HELD_OUT))
    names = (
        tuple(names[order.index(index)] for index in range(SIZE))
        for names, order in zip(along, drawn, strict=True)
    )
    return Stimuli(*names), colour_sets_x


def find_groups(entries: Sequence[Entry], curriculum: str, finished: bool) -> list[Group]:
    """Each trial's group: the file's own if it has them, or else A for the line studied first."""
    fitting, studied = CURRICULA[curriculum].cells.possible_lines(), []
    for entry in entries:
        if entry.phase is Phase.STUDY and entry.cell not in studied:
            studied.append(entry.cell)
            fitting = [lines for lines in fitting if entry.cell in lines[0] + lines[1]]
            if not fitting:
                raise entry.row.problem(
                    "curriculum",
                    "does not fit where this participant's study cues lie, up to this row. Check"
                    " the curriculum, and that only trials with feedback have the phase study",
                )
    one, other = fitting[0]
    on_one_line = [cell for cell in studied if (cell in one) != (cell in other)]
    first = other if on_one_line and on_one_line[0] in other else one
    groups = {cell: Group.A if cell in first else Group.B for cell in studied}

    given: dict[Cell, Group] = {}
    for entry in entries:
        if entry.group is None:
            continue
        if given.setdefault(entry.cell, entry.group) is not entry.group:
            raise entry.row.problem("group", f"was {given[entry.cell]} for this cue before")
        if entry.group is Group.NOVEL and entry.cell in groups:
            raise entry.row.problem("group", "cannot be right for a cue that has a study trial")
        if entry.group is not Group.NOVEL and entry.cell not in groups and finished:
            raise entry.row.problem("group", "should be novel for a cue with no study trial")
    return [entry.group or groups.get(entry.cell, Group.NOVEL) for entry in entries]


def _names_along_axes(entries: Sequence[Entry]) -> tuple[dict[int, str], dict[int, str], bool]:
    """The colour and the animal at each coordinate, and whether it is colour that sets x."""
    failures = []
    for axes in {"colour": 0, "animal": 1}, {"colour": 1, "animal": 0}:
        seen: dict[str, dict[int, Entry]] = {"colour": {}, "animal": {}}
        for index, entry in enumerate(entries):
            if clash := _clash(entry, axes, seen):
                failures.append((index, clash))
                break
        else:
            colours, animals = (
                {at: getattr(entry, feature) for at, entry in seen[feature].items()}
                for feature in seen
            )
            return colours, animals, axes["colour"] == 0
    raise max(failures, key=lambda failure: failure[0])[1]  # the reading that held for longer


def _clash(
    entry: Entry, axes: dict[str, int], seen: dict[str, dict[int, Entry]]
) -> UserError | None:
    for feature, axis in axes.items():
        for at, earlier in seen[feature].items():
            if (getattr(earlier, feature) == getattr(entry, feature)) != (at == entry.cell[axis]):
                return entry.row.problem(
                    feature,
                    f"and its target contradict row {earlier.row.number}"
                    f" ({earlier.colour} {earlier.animal}). Each of five colours must keep one"
                    " line of the grid, and each of five animals one line across it. Check both"
                    " rows' spelling and targets",
                )
        seen[feature].setdefault(entry.cell[axis], entry)
    return None


def _completed(names: dict[int, str], spare: Sequence[str]) -> tuple[str, ...]:
    """Five names by coordinate. The study's own stand in for any that the file never shows."""
    unused = (name for name in spare if name not in names.values())
    return tuple(names.get(at) or next(unused) for at in range(SIZE))


@cache
def _held_out() -> frozenset[Orders]:
    return frozenset(orders(Split.HELD_OUT))
