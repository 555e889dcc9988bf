"""A plan's lists of tables, such as its hypotheses, compared item by item.

A plan stores each value under a key such as `analysis.hypotheses[2].expect`. Deleting one item
moves all those after it, so items are matched by what they say and not by where they stand.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import count
from typing import Any

from study.settings.analysis import Hypothesis
from study.settings.comparing import Change

HYPOTHESES = "analysis.hypotheses"
_ITEM_KEY = re.compile(r"(.+?)\[(\d+)\]\.(.+)")

Values = Mapping[str, Any]
Numbered = dict[int, Hypothesis]
"""Hypotheses under their lasting numbers: the 2 of H2."""


def lists_in(values: Values) -> defaultdict[str, list[dict[str, Any]]]:
    """Each list's items, under the list's key."""
    found: dict[str, dict[int, dict[str, Any]]] = defaultdict(lambda: defaultdict(dict))
    for key, value in values.items():
        if parts := _ITEM_KEY.fullmatch(key):
            found[parts[1]][int(parts[2])][parts[3]] = value
    return defaultdict(list, {key: [own[n] for n in sorted(own)] for key, own in found.items()})


def dropped_and_added(key: str, planned: list[Any], now: list[Any]) -> Iterator[Change]:
    """How a list whose order matters has changed. Each item is named by its place at the time."""
    texts = [[json.dumps(item, sort_keys=True) for item in side] for side in (planned, now)]
    for edit, start, end, new_start, new_end in SequenceMatcher(
        None, texts[0], texts[1]
    ).get_opcodes():
        if edit != "equal":
            yield from (Change(f"{key}[{n + 1}]", planned[n], None) for n in range(start, end))
            yield from (Change(f"{key}[{n + 1}]", None, now[n]) for n in range(new_start, new_end))


def planned_hypotheses(planned: Values) -> Numbered:
    """A plan from 0.2.0 stores no numbers, and its document counted from 1."""
    items = enumerate(lists_in(planned)[HYPOTHESES], 1)
    return {item.pop("number", place): Hypothesis.model_validate(item) for place, item in items}


def numbers_to_store(hypotheses: Numbered) -> dict[str, int]:
    """What a plan adds to its settings, so that each hypothesis keeps its number."""
    return {f"{HYPOTHESES}[{place}].number": n for place, n in enumerate(hypotheses, 1)}


def numbered(hypotheses: Sequence[Hypothesis], history: Sequence[Values]) -> Numbered:
    """Give each the number that it last had in a plan. `history` runs from the oldest.

    One whose `expect` alone has changed keeps its number, and a new one gets a number never used.
    """
    plans = [planned_hypotheses(planned) for planned in history]
    found: dict[Hypothesis, int] = {}
    earlier = [pair for plan in reversed(plans) for pair in plan.items()]
    for alike in Hypothesis.__eq__, same_subject:
        for number, planned in earlier:
            waiting = [each for each in hypotheses if each not in found and alike(each, planned)]
            if waiting and number not in found.values():
                found[waiting[0]] = number
    unused = count(1 + max((number for number, _ in earlier), default=0))
    return {found.get(each) or next(unused): each for each in hypotheses}


def same_subject(one: Hypothesis, other: Hypothesis) -> bool:
    """Whether two hypotheses are about the same contrast, whatever they expect of it."""
    return one.model_copy(update={"expect": other.expect}) == other


def hypothesis_changes(planned: Numbered, now: Numbered) -> Iterator[Change]:
    """One for each hypothesis that was dropped, added or turned. Their order means nothing."""
    added = {number: each for number, each in now.items() if each not in planned.values()}
    for number, each in planned.items():
        if each in now.values():
            continue
        if turned := [n for n, other in added.items() if same_subject(each, other)]:
            yield Change(f"H{number}.expect", each.expect, added.pop(turned[0]).expect)
        else:
            yield Change(f"H{number}", _written(each), None)
    yield from (Change(f"H{number}", None, _written(each)) for number, each in added.items())


def _written(hypothesis: Hypothesis) -> dict[str, Any]:
    return hypothesis.model_dump(mode="json", exclude_defaults=True)
