"""What the prediction's page, the terminal and the preregistration say of a sweep."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from analysis.comparisons import Comparison
from analysis.figures.panels import LINE, grid, jitter, wrapped
from analysis.figures.style import GREY, INK, for_print
from analysis.page import counted, percent, points
from analysis.prediction.sweep import Range, Ranges, Separator, main_comparisons, separators
from analysis.report.phrases import comparison_words, hypothesis_sentence
from study.settings import Settings
from study.storage.planned_lists import Numbered


@dataclass(frozen=True)
class SweptLine:
    """One hypothesis, or one contrast if there are no hypotheses."""

    name: str
    """Such as H1, or empty for a contrast."""
    comparison: Comparison
    expect: str | None
    ranges: dict[str, Range]
    smallest: float

    @property
    def words(self) -> str:
        return comparison_words(self.comparison)

    @property
    def heading(self) -> str:
        if not self.expect:
            return self.words
        return f"{self.name}. {hypothesis_sentence(self.comparison, self.expect)}"

    def verdict(self, learner: str) -> str:
        """As in `somewhere (3 of 17 points)`. A contrast gets one for each direction."""
        own = self.ranges[learner]
        if not self.expect:
            signs = "positive", "negative"
            return ", ".join(f"{sign} {own.where(sign, self.smallest)}" for sign in signs)
        count, total = own.predicting(self.expect, self.smallest), len(own.points)
        return f"{own.where(self.expect, self.smallest)} ({count} of {counted(total, 'setting')})"


@dataclass(frozen=True)
class SweepSection:
    ranges: Ranges
    settings: Settings
    hypotheses: Numbered

    @cached_property
    def lines(self) -> list[SweptLine]:
        """A hypothesis about a measure that was not swept has no ranges."""
        settings = self.settings
        named: list[tuple[str, Comparison, str | None]] = [
            (f"H{number}", Comparison.of(each, settings), each.expect)
            for number, each in self.hypotheses.items()
            if each in settings.hypotheses
        ]
        return [
            SweptLine(
                name,
                comparison,
                expect,
                {model: own[comparison] for model, own in self.ranges.items() if comparison in own},
                settings.analysis.smallest_effect,
            )
            for name, comparison, expect in named
            or [("", each, None) for each in main_comparisons(settings)]
        ]

    @cached_property
    def separators(self) -> dict[tuple[str, str], list[Separator]]:
        return separators(self.ranges, self.settings.analysis.smallest_effect)

    @property
    def rule(self) -> str:
        smallest = f"{100 * self.settings.analysis.smallest_effect:g} points"
        return (
            "Each model was run at settings that span its parameters' ranges, and at its own. It"
            f" predicts an effect at a setting if that is at least {smallest} in that direction,"
            f" with an interval that excludes 0. It predicts none if it is under {smallest}. Its"
            " reach runs to the ends of its 95% intervals, and allows for people's lapses and stray"
            " clicks to halve an effect. A result whose interval lies wholly outside that counts"
            " against the model."
        )

    @staticmethod
    def explained(found: Separator) -> str:
        sides = (
            f"{name} gives {found.ranges[name]}"
            + (f" (out of the other's reach at {percent(share)} of its settings)" if share else "")
            for name, share in found.beyond.items()
        )
        return f"On {comparison_words(found.comparison)}: {', and '.join(sides)}."

    def summary(self) -> list[str]:
        """For the terminal."""
        said = [
            f"Across their parameters, {line.name or line.words}:"
            + "".join(
                f"\n  {model}: {line.verdict(model)}, {own}." for model, own in line.ranges.items()
            )
            for line in self.lines
        ]
        return said + [
            f"{' against '.join(pair)}: "
            + (
                f"test {comparison_words(found[0].comparison)}."
                if found
                else "no contrast separates them."
            )
            for pair, found in self.separators.items()
        ]


@for_print()
def ranges_figure(section: SweepSection, colours: Mapping[str, str]) -> Figure:
    """A panel for each line, with a dot for each point and a bar for each model's reach."""
    models, smallest = list(section.ranges), section.settings.analysis.smallest_effect
    names = [wrapped(model, 24) for model in models]
    figure, axes = grid(
        pd.DataFrame({"source": "simulated", "learner": models}),
        [f"{line.name}: {line.words}".removeprefix(": ") for line in section.lines],
        0.06 + (0.1 + LINE * max(len(name.splitlines()) for name in names)) * len(models),
        columns=3,
        left=0.2 + 0.055 * max(len(line) for name in names for line in name.splitlines()),
        gap=0.14,
        below="Difference in accuracy (percentage points)",
    )
    ends = [end for line in section.lines for own in line.ranges.values() for end in own.reach]
    for ax, line in zip(axes, section.lines, strict=True):
        for model, own in line.ranges.items():
            y, colour, (low, high) = models.index(model), colours[model], own.reach
            ax.barh(y, high - low, 0.7, low, color=colour, alpha=0.2, linewidth=0)
            places = y + jitter(len(own.points), 0.25)
            ax.plot(own.points[:, 0], places, "o", color=colour, markersize=1.8, mew=0)
            ax.plot(own.points[0, 0], y, "D", color=INK, mfc="white", markersize=3, mew=0.7)
        ax.axvspan(-smallest, smallest, color="#eef0f3", linewidth=0, zorder=0)
        ax.axvline(0, color=GREY, linewidth=0.7, zorder=1)
        ax.set_yticks(range(len(models)), names, color=INK, linespacing=1)
        ax.set_xlim(min(-smallest, *ends) - 0.04, max(smallest, *ends) + 0.04)
        ax.set_ylim(len(models) - 0.4, -0.6)
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: points(x, digits=0)))
        ax.tick_params(axis="y", length=0)
        ax.spines["left"].set_visible(False)
    return figure
