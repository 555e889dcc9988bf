"""The values to report for one participant, and which of them the clicks left open."""

from collections.abc import Sequence

import numpy as np

from model_runner.fitting.grid import Grid, Point
from study.task.likelihood import RESPONSES, Array, Response

PLAUSIBLE = 1.92
"""A value is inside a 95% likelihood interval if it fits within this many nats of the best."""

AS_GOOD = 0.01
"""Within this many nats, two sets of values fit equally well."""


def estimates(
    grid: Grid, rounds: Sequence[dict[Point, Array]]
) -> tuple[dict[str, float], list[str], list[str]]:
    """The likeliest values, the names of the flat ones, and those of the ones at a limit.

    Each of a search's `rounds` holds its points' log-likelihoods under every response. An end of a
    range is judged by its best point, in the last round that it reached.
    """
    responses = dict(zip(Response._fields, np.transpose(RESPONSES), strict=True))
    ends = {name: (min(values), max(values)) for name, values in (grid.axes | responses).items()}
    losses = {name: [np.inf, np.inf] for name in ends}
    for scores in rounds:
        # One entry for each pair of a point and a response.
        table, points = np.concatenate([*scores.values()]), [*map(grid.values, scores)]
        values = {name: np.repeat([p[name] for p in points], len(RESPONSES)) for name in grid.axes}
        values |= {name: np.tile(own, len(points)) for name, own in responses.items()}
        for name, pair in ends.items():
            for side, end in enumerate(pair):
                if end in values[name]:
                    losses[name][side] = table.max() - table[values[name] == end].max()

    flat = [name for name in ends if max(losses[name]) < PLAUSIBLE]
    one_sided = [name for name in ends if name not in flat and min(losses[name]) < AS_GOOD]
    # Where the likelihood stays level up to an end, the estimate is that end.
    on_end = {name: np.isin(values[name], ends[name]) for name in ends}
    close = np.flatnonzero(table > table.max() - AS_GOOD)
    best = max(close, key=lambda at: (sum(on_end[name][at] for name in one_sided), table[at]))
    flat += [name for name in one_sided if not on_end[name][best]]  # it trades off with another
    at_limit = [name for name in ends if on_end[name][best] and name not in flat]
    return {name: float(values[name][best]) for name in ends}, flat, at_limit
