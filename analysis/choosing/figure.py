"""Every candidate's score, the best first."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from analysis.figures.panels import LINE, grid, wrapped
from analysis.figures.style import GREY, INK, for_print

MOST_DRAWN = 40
_COLOURS = {"best": "#0072b2", "tied": "#56b4e9", "worse": GREY}


@for_print()
def scores_figure(designs: pd.DataFrame, guess: float) -> Figure:
    """Draw the first rows of `designs.csv`."""
    rows = designs.head(MOST_DRAWN).to_dict("records")
    names = [wrapped(row["design"], 60) for row in rows]
    figure, [ax] = grid(
        designs,
        ["Simulated studies only, no participants"],
        0.1 + (0.03 + LINE * max(len(name.splitlines()) for name in names)) * len(rows),
        left=0.2 + 0.055 * max(len(line) for name in names for line in name.splitlines()),
        below="Studies put down to the model that made them",
    )
    for y, row in enumerate(rows):
        colour = _COLOURS[row["standing"]]
        ax.plot([row["ci_low"], row["ci_high"]], [y, y], color=colour, solid_capstyle="butt")
        ax.plot(row["score_with_a_tenth"], y, "o", color=colour, mfc="white", markersize=3.4)
        ax.plot(row["score"], y, "o", color=colour, markersize=3.8)
    ax.axvline(guess, color=GREY, linewidth=0.7, linestyle=":")
    ax.set_yticks(range(len(rows)), names, color=INK, linespacing=1)
    ax.set_xlim(min(guess, ax.dataLim.x0) - 0.03, 1.02)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="x")
    return figure
