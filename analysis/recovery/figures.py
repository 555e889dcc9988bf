"""Planted against fitted parameters, and the confusion matrix."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from analysis.figures.style import GREY, INK, WIDTH, colours, styled
from analysis.page import counted, number, percent
from analysis.recovery.summaries import rank_correlation


@styled()
def planted_against_fitted(parameters: pd.DataFrame) -> Figure:
    """A row of panels for each model, and a dot for each simulated participant."""
    learners = parameters.groupby("learner", sort=False)
    columns = max(3, int(learners["parameter"].nunique().max()))
    height = len(learners) * (WIDTH / columns + 0.15)
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    grid = figure.add_gridspec(len(learners), columns)
    colour = colours(parameters["learner"])
    for row, (learner, own) in enumerate(learners):
        for column, (name, values) in enumerate(own.groupby("parameter", sort=False)):
            axes = figure.add_subplot(grid[row, column])
            both = values[["planted", "fitted"]].to_numpy()
            ends = both.min(), both.max()
            axes.plot(ends, ends, color=GREY, linewidth=0.8, linestyle="--")
            axes.plot(*both.T, "o", markersize=4, color=colour[str(learner)], alpha=0.65, mew=0)
            scale = values["scale"].iloc[0]
            axes.set(xscale=scale, yscale=scale, xlabel="Planted", box_aspect=1)
            axes.set_ylabel("" if column else "Fitted")
            axes.set_title(f"{learner}\n{name} ({number(rank_correlation(values))})")
            for axis in (axes.xaxis, axes.yaxis) if scale == "log" else ():
                if ends[1] < 50 * ends[0]:
                    axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
                axis.set_major_formatter(FormatStrFormatter("%g"))
                axis.set_minor_formatter(NullFormatter())
    return figure


@styled()
def confusion_matrices(confused: pd.DataFrame) -> Figure:
    """One for each rotation, one above another."""
    names, rotations = (
        list(confused["generating"].unique()),
        confused.groupby("rotation", sort=False),
    )
    height = 0.9 + len(rotations) * (0.4 + 0.45 * len(names))
    figure = Figure(figsize=(WIDTH, height), layout="constrained")
    panels = figure.subplots(len(rotations), sharex=True, squeeze=False)
    for [axes], (rotation, own) in zip(panels, rotations, strict=True):
        shares = own["share"].to_numpy().reshape(len(names), len(names))
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect=0.45)
        for (row, column), share in np.ndenumerate(shares):
            ink = "white" if share > 0.55 else INK
            axes.text(column, row, percent(share), ha="center", va="center", color=ink)
        axes.set_yticks(range(len(names)), names)
        each = counted(own["participants"].iloc[0], "participant")
        axes.set(title=f"{str(rotation).capitalize()}: {each} a model", ylabel="Generating model")
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
    axes.set_xticks(range(len(names)), names, rotation=20, ha="right", rotation_mode="anchor")
    axes.set_xlabel("Model that predicts best")
    return figure
