"""Working out a participant's mapping from their rows."""

from collections.abc import Iterable, Sequence
from functools import cache
from random import Random

from analysis.importing.rows import Entry
from study.sheets import Sheet
from study.task.grid import SIZE, Rotation, Stimuli
from study.task.mappings import Mapping, Orders, Split, orders

_FEATURES = ("colour", "animal")
_TOO_MANY_FOR_LUCK = 12
"""A scrambled mapping of this many cues fits a rule less than once in a million."""


def find_mapping(
    sheet: Sheet, entries: Sequence[Entry], rotation: Rotation, own: Stimuli
) -> tuple[Stimuli, Mapping]:
    """The participant's colours and animals, and the mapping of the cues that they saw."""
    firsts: dict[object, Entry] = {}
    for entry in entries:
        firsts.setdefault((entry.colour, entry.animal, entry.cell), entry)
    cues = list(firsts.values())
    clashes = {sets_x: _clash_with_rule(cues, sets_x) for sets_x in (True, False)}
    colour_sets_x = next((sets_x for sets_x, clash in clashes.items() if not clash), None)

    if not rotation.has_rule:
        if colour_sets_x is not None and len(cues) >= _TOO_MANY_FOR_LUCK:
            complaint = "cannot be right, as this participant's colours and animals set the axes"
            raise sheet.problem(cues[0].row, "rotation", complaint)
        stimuli, colour_sets_x = _scrambled_stimuli(sheet, cues, own), None
    elif colour_sets_x is None:
        # Blame the row that breaks the reading which held for longer.
        entry, feature, earlier = max(filter(None, clashes.values()), key=lambda c: c[0].trial)
        raise sheet.problem(
            entry.row,
            feature,
            f"and its target contradict row {earlier.row} ({earlier.colour} {earlier.animal})."
            " Unless the rotation is scrambled, each of five colours must keep one line of the"
            " grid, and each of five animals one line across it. Check both rows' spelling and"
            " targets",
        )
    else:
        stimuli = _held_out_stimuli(cues, colour_sets_x, own)
    return stimuli, Mapping({stimuli.cue(e.colour, e.animal): e.cell for e in cues}, colour_sets_x)


def _coordinate(entry: Entry, feature: str, colour_sets_x: bool) -> int:
    return entry.cell.x if (feature == "colour") == colour_sets_x else entry.cell.y


def _clash_with_rule(cues: Sequence[Entry], colour_sets_x: bool) -> tuple[Entry, str, Entry] | None:
    """The first entry that breaks the rule, the feature, and the entry that it contradicts."""
    for index, entry in enumerate(cues):
        for feature in _FEATURES:
            here = _coordinate(entry, feature, colour_sets_x)
            for earlier in cues[:index]:
                alike = getattr(earlier, feature) == getattr(entry, feature)
                if alike != (_coordinate(earlier, feature, colour_sets_x) == here):
                    return entry, feature, earlier
    return None


def _held_out_stimuli(cues: Sequence[Entry], colour_sets_x: bool, own: Stimuli) -> Stimuli:
    """The colours and animals, in an order that keeps the mapping out of the networks' training.

    A network sees a name only as its place in these lists. The study's own order is kept unless it
    would give a mapping that networks are metalearned or validated on.
    """
    along = tuple(
        _completed(
            {_coordinate(e, feature, colour_sets_x): getattr(e, feature) for e in cues}, spare
        )
        for feature, spare in zip(_FEATURES, (own.colours, own.animals), strict=True)
    )
    preferred = _listed(along[0], own.colours), _listed(along[1], own.animals)
    if tuple(tuple(map(p.index, n)) for p, n in zip(preferred, along, strict=True)) in _held_out():
        return Stimuli(*preferred)
    drawn = Random(repr(along)).choice(orders(Split.HELD_OUT))
    return Stimuli(
        *(
            tuple(names[order.index(index)] for index in range(SIZE))
            for names, order in zip(along, drawn, strict=True)
        )
    )


def _scrambled_stimuli(sheet: Sheet, cues: Sequence[Entry], own: Stimuli) -> Stimuli:
    for index, entry in enumerate(cues):
        for earlier in cues[:index]:
            same_cue = (earlier.colour, earlier.animal) == (entry.colour, entry.animal)
            if same_cue or earlier.cell == entry.cell:
                raise sheet.problem(
                    entry.row,
                    "target_x",
                    f"contradicts row {earlier.row} ({earlier.colour} {earlier.animal}). Each cue"
                    " must keep a location of its own. Check both rows' spelling and targets",
                )
    lists = []
    for feature, spare in zip(_FEATURES, (own.colours, own.animals), strict=True):
        rows = {getattr(entry, feature): entry.row for entry in reversed(cues)}
        if len(rows) > SIZE:
            rarest = min(rows, key=[getattr(entry, feature) for entry in cues].count)
            complaint = f"makes more than five {feature}s for this participant. Check its spelling"
            raise sheet.problem(rows[rarest], feature, complaint)
        lists.append(_listed(_completed(dict(enumerate(rows)), spare), spare))
    return Stimuli(*lists)


def _completed(names: dict[int, str], spare: Sequence[str]) -> tuple[str, ...]:
    """Five names by position. The study's own stand in for any that the file never shows."""
    unused = (name for name in spare if name not in names.values())
    return tuple(names.get(at) or next(unused) for at in range(SIZE))


def _listed(names: Iterable[str], own: tuple[str, ...]) -> tuple[str, ...]:
    """In the study's order if they are the study's names, and otherwise alphabetically."""
    return own if set(own) == set(names) else tuple(sorted(names))


@cache
def _held_out() -> frozenset[Orders]:
    return frozenset(orders(Split.HELD_OUT))
