"""The task in a picture: each curriculum's study cells and their order, on both rotations."""

from random import Random

from matplotlib.figure import Figure

from analysis.figures.style import FAINT, GREY, WIDTH, styled
from study.task.curricula import CURRICULA
from study.task.grid import ROTATIONS_WITH_A_RULE, Rotation
from study.task.schedule import Group, Phase, make_schedule

GROUP_COLOURS = {Group.A: "#0072b2", Group.B: "#d55e00", Group.NOVEL: FAINT}
EXAMPLE_SEED = 4


@styled()
def task() -> Figure:
    figure = Figure(figsize=(WIDTH, 4.5), layout="constrained")
    grid = figure.subplots(
        len(ROTATIONS_WITH_A_RULE), len(CURRICULA), squeeze=False, height_ratios=(5, 6.6)
    )
    for axes, rotation in zip(grid, ROTATIONS_WITH_A_RULE, strict=True):
        reach = 2.5 if rotation is Rotation.UNROTATED else 3.3
        for ax, curriculum in zip(axes, CURRICULA, strict=True):
            for trial in make_schedule(curriculum, Random(EXAMPLE_SEED)):
                x, y = rotation.location(trial.cell)
                ax.scatter(x, y, s=250, color=GROUP_COLOURS[trial.group], linewidths=0)
                if trial.phase is Phase.STUDY:
                    ax.text(
                        x, y, str(trial.trial), color="white", ha="center", va="center_baseline"
                    )
            ax.set(xlim=(-3.3, 3.3), ylim=(-reach, reach), aspect="equal", xticks=[], yticks=[])
            ax.spines[:].set_visible(False)
            ax.set_title(curriculum if rotation is Rotation.UNROTATED else "")
        axes[0].set_ylabel(rotation.value, color=GREY)
    return figure
