"""Two signs, in somebody's clicks, that they did not do the task.

Both read study trials only. What people do on test trials is the outcome, and must not decide who
is analysed.
"""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from study.task.grid import Point

SAME_SPOT_RADIUS = 0.4
OWN_RADIUS = 0.5
"""A click nearer than this to a location is nearer to it than to any other."""

FIRST_CUES = 9
"""The rule can be known after this many, and with it every later cue before its feedback."""


class StudyClick(NamedTuple):
    cue: Hashable
    target: Point
    click: Point | None


def same_spot_share(trials: Sequence[StudyClick]) -> float | None:
    """The largest share of clicks near one point, trying up to 50 of them as that point.

    An attentive person may click one place whenever they cannot know. So a cue's first showing is
    left out, as are the trials whose reward does lie at that point. None if no cue comes twice.
    """
    judged = [(target, click) for _, target, click in _by_showing(trials)[1] if click]
    shares = []
    for _, centre in judged[:: math.ceil(len(judged) / 50) or 1]:
        clicks = [click for target, click in judged if math.dist(target, centre) >= OWN_RADIUS]
        near = sum(math.dist(centre, click) <= SAME_SPOT_RADIUS for click in clicks)
        shares.append(near / max(len(clicks), 1))
    return max(shares, default=None)


def first_sight_share(trials: Sequence[StudyClick]) -> float | None:
    """The share of the first cues taught that they located before any feedback on that cue.

    The nine study cues fix one of 28,800 mappings, so an ideal learner who must guess gets them
    all once in 28,800 times, in any layout and order.
    """
    first = _by_showing(trials)[0][:FIRST_CUES]
    located = sum(math.dist(click, target) < OWN_RADIUS for _, target, click in first if click)
    return located / len(first) if first else None


def _by_showing(trials: Iterable[StudyClick]) -> tuple[list[StudyClick], list[StudyClick]]:
    """Each cue's first trial, and all the others."""
    first: dict[Hashable, StudyClick] = {}
    again = []
    for trial in trials:
        if trial.cue in first:
            again.append(trial)
        else:
            first[trial.cue] = trial
    return list(first.values()), again
