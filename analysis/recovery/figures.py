"""Planted against fitted parameters, and the confusion matrix."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, LogLocator, NullFormatter

from analysis.figures.style import GREY, INK, WIDTH, colours, styled
from analysis.page import number, percent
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
def confusion_matrix(confused: pd.DataFrame) -> Figure:
    names = list(confused["generating"].unique())
    shares = confused["share"].to_numpy().reshape(len(names), len(names))
    figure = Figure(figsize=(WIDTH, 1.3 + 0.6 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect=0.5)
    for (row, column), share in np.ndenumerate(shares):
        ink = "white" if share > 0.55 else INK
        axes.text(column, row, percent(share), ha="center", va="center", color=ink)
    axes.set_xticks(range(len(names)), names, rotation=20, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Model that predicts best", ylabel="Generating model")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    return figure
