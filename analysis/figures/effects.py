"""Every learner's curriculum effects, side by side."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from analysis.contrasts import contrast_label
from analysis.figures.panels import grid, wrapped
from analysis.figures.style import GREY, INK, styled
from analysis.page import number
from analysis.verdicts import CLEAR, Verdict

_REMARK: dict[str, Any] = {
    "color": GREY, "size": 8, "style": "italic", "ha": "center", "va": "center",
    "bbox": {"facecolor": "white", "linewidth": 0, "pad": 1},
}  # fmt: skip


@styled()
def effects_side_by_side(effects: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """Draw `effects(trials)`. A filled marker is an effect that survives correction."""
    learners = [name for name in colours if (effects["learner"] == name).any()]
    kinds = sorted(effects["cues"].unique())
    columns = effects[["rotation", "contrast"]].drop_duplicates()
    columns = columns.sort_values(["rotation", "contrast"], ascending=[False, True])
    row_height = 0.34 * len(learners) + 0.55
    figure, axes = grid(effects, len(kinds), len(columns), row_height, top=0.55)
    reach = 108 * max(0.2, effects[["estimate", "ci_low", "ci_high"]].abs().max().max())
    ticks = MaxNLocator(7, steps=[1, 2, 4, 5, 10]).tick_values(-reach, reach)
    found = {
        (effect["learner"], effect["cues"], effect["rotation"], effect["contrast"]): effect
        for effect in effects.to_dict("records")
    }

    for row, cues in zip(axes, kinds, strict=True):
        for ax, (rotation, contrast) in zip(row, columns.to_numpy(), strict=True):
            for y, learner in enumerate(learners):
                effect, colour = found.get((learner, cues, rotation, contrast)), colours[learner]
                verdict = effect["verdict"] if effect else "no data"
                clear = verdict in CLEAR
                if effect:
                    ax.hlines(y, 100 * effect["ci_low"], 100 * effect["ci_high"], colour, lw=2)
                    fill = colour if clear else "white"
                    ax.plot(100 * effect["estimate"], y, "o", color=colour, mfc=fill, mew=1.5)
                if not clear and verdict != Verdict.UNCLEAR:
                    side = -1 if effect and effect["estimate"] > 0.1 else 1
                    ax.text(side * 0.55 * reach, y, verdict, **_REMARK)
            ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
            ax.set(xlim=(-reach, reach), ylim=(len(learners) - 0.4, -0.6), yticks=[])
            ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: number(x, 0)))
            ax.set_xticks([x for x in ticks if abs(x) < 0.85 * reach])
            ax.spines["left"].set_visible(False)
            ax.grid(axis="x")
            ax.label_outer()
            if cues == kinds[0]:
                ax.set_title(contrast_label(contrast), size=9)
                ax.annotate(
                    rotation.capitalize(), (0.5, 1), (0, 21), "axes fraction", "offset points",
                    ha="center", weight="bold", size=10,
                )  # fmt: skip
        names = [wrapped(learner, 26) for learner in learners]
        row[0].set_yticks(range(len(learners)), names, color=INK, linespacing=1)
        row[0].tick_params(axis="y", length=0)
        row[0].annotate(
            f"{cues.capitalize()} cues", (0.003, 1), xycoords=("figure fraction", "axes fraction"),
            va="bottom", weight="bold", size=10,
        )  # fmt: skip
    label = "Difference in accuracy (percentage points)"
    figure.supxlabel(label, x=0.59, y=0.1 / figure.get_figheight(), size=9.5)
    return figure
