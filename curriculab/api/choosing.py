"""Choosing among designs: `choose`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from curriculab.api import options as shared
from curriculab.api.base import StudyFolder
from curriculab.api.models import chosen_learners, chosen_pool
from curriculab.api.options import Option, checked
from curriculab.api.planning import USUAL_SD
from curriculab.progress import progress_bars
from study.errors import UserError

if TYPE_CHECKING:
    from analysis.output import Results

USUAL_FEES = 0.4


class Choosing(StudyFolder):
    @checked
    def choose(
        self,
        *models: shared.Model,
        design: Annotated[
            list[Path] | None,
            Option(
                "A candidate: a file with a [design] table, or a preset. Give it once for each.",
                otherwise="the presets, unless there is a --vary",
            ),
        ] = None,
        vary: Annotated[
            list[str] | None,
            Option("Values to try in the study's design, as design.rounds=2,6,14. Several cross."),
        ] = None,
        budget: Annotated[
            float | None,
            Option(
                "All that may be spent, with fees, in the study's currency.",
                1,
                10_000_000,
                otherwise="recruitment.prolific.budget, or what the plan costs",
            ),
        ] = None,
        fees: Annotated[
            float, Option("The recruiter's fees and tax, as a share of pay: 0.4 is 40%.", 0, 2)
        ] = USUAL_FEES,
        sd: Annotated[float, Option("The SD of accuracy between people.")] = USUAL_SD,
        thorough: Annotated[bool, Option("Drop no candidate early.")] = False,
        out: Annotated[Path | None, Option("A folder.", otherwise="choice/ in the study")] = None,
        seed: shared.Seed = None,
        device: shared.Device = "auto",
        cluster: shared.Cluster = "local",
        workers: shared.Workers = None,
    ) -> "Results":
        """Find the design that best tells these models apart within a budget."""
        if len(models) < 2:
            raise UserError("Give two models or more to tell apart, as in `choose network rule`.")
        from analysis.choosing import write_choice
        from analysis.choosing.candidates import Budget, candidates
        from analysis.choosing.race import race
        from analysis.output import require_own_folder
        from analysis.simulated_studies import require_possible_sd
        from model_runner.learner import Options
        from model_runner.sweeping import Sweeper
        from server.recruiters.prolific import MINIMUM_HOURLY_CENTS

        settings, out = self.settings, out or self.folder / "choice"
        require_possible_sd(sd)
        require_own_folder(out, "choose")
        minimum = MINIMUM_HOURLY_CENTS.get(settings.payment.currency.upper(), 0)
        money = Budget(settings, minimum, fees, budget)
        every = candidates(design or (), vary or (), money)
        pool, device = chosen_pool(cluster, workers, device, out)
        distinct = chosen_learners(models, Options(settings, seed, device, folder=self.folder))
        built = dict(zip(dict.fromkeys(models), distinct, strict=True))
        names = [
            built[model].label + (f" ({n + 1})" if (n := models[:at].count(model)) else "")
            for at, model in enumerate(models)
        ]
        with progress_bars() as bars:
            sweeper = Sweeper([built[model] for model in models], out / "cache", bars, pool)
            affordable = [each for each in every if each.is_affordable]
            found = race(affordable, sweeper.draw, sd, thorough=thorough, progress=bars)
        return write_choice(every, found, names, money, sd, out)
