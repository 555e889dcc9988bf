"""The report, and its tables as DataFrames."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from curriculab.api.base import StudyFolder
from curriculab.api.options import Option, Simulated, checked
from curriculab.progress import progress_bars

if TYPE_CHECKING:
    import pandas as pd

    from analysis.output import Results

Labels = Annotated[
    str | list[str] | None, Option("Only these runs, as NAME,NAME.", otherwise="every run")
]


class Reporting(StudyFolder):
    @checked
    def report(
        self,
        out: Annotated[Path | None, Option("A folder.", otherwise="report/ in the study")] = None,
        models: Labels = None,
        simulated: Simulated = False,
    ) -> "Results":
        """Compare the participants with each model: one page, its figures, and effects.csv."""
        study, out = self.open(), out or self.folder / "report"
        from analysis.report import write_report

        with progress_bars() as bars:
            return write_report(
                study, out, simulated=simulated, models=_listed(models), progress=bars
            )

    def trials(self, **options: bool) -> "pd.DataFrame":
        """One row for each answer. It takes simulated, everyone, probabilities and replies."""
        from analysis.trials import load_trials

        return load_trials(self.folder, **options)

    def effects(self, models: Labels = None, simulated: Simulated = False) -> "pd.DataFrame":
        """The report's effects.csv: each learner's effect of curriculum."""
        return self.tables(models, simulated)["effects"]

    def ranking(self, models: Labels = None, simulated: Simulated = False) -> "pd.DataFrame":
        """The report's ranking.csv: which model predicts held-out clicks best."""
        return self.tables(models, simulated)["ranking"]

    def parameters(self, models: Labels = None, simulated: Simulated = False) -> "pd.DataFrame":
        """The report's parameters.csv: each participant's fitted values."""
        return self.tables(models, simulated)["parameters"]

    @checked
    def tables(
        self, models: Labels = None, simulated: Simulated = False
    ) -> "dict[str, pd.DataFrame]":
        """Every table of the report, by name. Nothing is drawn or written."""
        from analysis.report.results import compute

        with progress_bars() as bars:
            return compute(self.open(), simulated, bars, _listed(models)).tables


def _listed(models: Labels) -> list[str] | None:
    if isinstance(models, str):
        return [name.strip() for name in models.split(",") if name.strip()]
    return models
