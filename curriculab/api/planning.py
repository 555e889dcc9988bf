"""Before any data: `schedule`, `predict`, `recover`, `power` and `preregister`."""

from functools import partial
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Annotated

from curriculab.api import options as shared
from curriculab.api.base import StudyFolder, Summary
from curriculab.api.models import chosen_learners, chosen_pool
from curriculab.api.options import MODELS, Option, checked, whole_numbers
from curriculab.progress import progress_bars
from study.errors import UserError
from study.task.grid import Rotation

if TYPE_CHECKING:
    import pandas as pd

    from analysis.output import Results

USUAL_MODELS = ("network", "exemplar", "additive", "rule", "decay")
USUAL_SD = 0.3
USUAL_SCHEDULES, SWEPT_SCHEDULES = 30, 20


class Planning(StudyFolder):
    @checked
    def schedule(
        self,
        curriculum: Annotated[str, Option("A built-in one, such as blocked, or the study's own.")],
        rotation: Annotated[Rotation, Option("How cues set locations.")] = Rotation.UNROTATED,
        seed: Annotated[int, Option("The same seed gives the same schedule.")] = 1,
    ) -> "pd.DataFrame":
        """Show one schedule of trials, as a participant would get it."""
        import pandas as pd

        from study.storage.records import trial_rows

        design = self.settings.design
        if curriculum.lower() not in design.definitions:
            known = ", ".join(design.definitions)
            raise UserError(f"There is no curriculum {curriculum!r}. Choose from: {known}.")
        trials = design.schedule(curriculum.lower(), Random(seed), rotation)
        rows = pd.DataFrame(trial_rows(trials, rotation, design.stimuli))
        return rows.drop(columns=["cell_x", "cell_y"])

    @checked
    def predict(
        self,
        *models: Annotated[
            str | type,
            Option(
                f"{MODELS} NAME-fitted uses a pilot's fitted people.",
                otherwise=" ".join(USUAL_MODELS),
            ),
        ],
        out: Annotated[
            Path | None, Option("A folder.", otherwise="prediction/ in the study")
        ] = None,
        schedules: Annotated[
            int | None,
            Option(
                "How many a model answers in a condition.",
                5,
                1000,
                otherwise=f"{USUAL_SCHEDULES}, or {SWEPT_SCHEDULES} with --sweep",
            ),
        ] = None,
        sd: Annotated[
            float | None, Option("The SD of accuracy between people.", otherwise=str(USUAL_SD))
        ] = None,
        pilot: Annotated[Path | None, Option("Instead, take it from this study's people.")] = None,
        sweep: Annotated[bool, Option("Also run each model across its parameter ranges.")] = False,
        seed: shared.Seed = None,
        device: shared.Device = "auto",
        cluster: shared.Cluster = "local",
        workers: shared.Workers = None,
    ) -> "Results":
        """Show what each model expects of this design, with the power and the cost."""
        if sd is not None and pilot:
            raise UserError("--sd and --pilot both say how much people vary. Give one of them.")
        study, out = self.open(), out or self.folder / "prediction"
        import pandas as pd

        from analysis.power import pilot_trials
        from analysis.prediction import check_predictable, write_prediction
        from analysis.prediction.cost import SampleCost
        from analysis.prediction.spread import Spread
        from model_runner.fitting.pilot import fitted_people
        from model_runner.learner import Options
        from model_runner.runs import Run
        from model_runner.simulation import simulate
        from model_runner.sweeping import Sweeper
        from server.recruiters.prolific import MINIMUM_HOURLY_CENTS
        from study.folder import open_study
        from study.storage.tables.runs import is_fit

        settings = study.settings
        schedules = schedules or (SWEPT_SCHEDULES if sweep else USUAL_SCHEDULES)
        check_predictable(settings, out)
        assumed = Spread.assumed(USUAL_SD if sd is None else sd)
        spread = Spread.of_pilot(pilot_trials(pilot), settings) if pilot else assumed
        cost = SampleCost(settings, MINIMUM_HOURLY_CENTS.get(settings.payment.currency.upper(), 0))
        pool, device = chosen_pool(cluster, workers, device, self.folder)
        options = Options(settings, seed, device, folder=self.folder)
        answers, descriptions, swept = [], {}, {}
        fits = [each for each in dict.fromkeys(models) if isinstance(each, str) and is_fit(each)]
        others = [each for each in models or USUAL_MODELS if each not in fits]
        piloted = open_study(pilot) if pilot else study
        people = [fitted_people(piloted, label, options, others) for label in fits]
        with progress_bars() as bars:
            play = partial(simulate, design=settings.design, per_condition=schedules, pool=pool)
            for each in chosen_learners(others, options) if others else ():
                answers.append(play(each, progress=bars))
                descriptions[each.label] = Run.of(each).description
                if sweep:
                    sweeper = Sweeper([each], out / "cache", bars, pool)
                    [swept[each.label]] = sweeper.sweep(settings.design, schedules)
            for fit in people:
                answers.append(play(fit.learner, progress=bars, fitted=fit.values))
                descriptions[fit.learner.label] = fit.description
            trials = pd.concat(answers, ignore_index=True)
            return write_prediction(study, trials, descriptions, spread, cost, out, bars, swept)

    @checked
    def recover(
        self,
        *models: shared.Model,
        out: Annotated[Path | None, Option("A folder.", otherwise="recovery/ in the study")] = None,
        participants: Annotated[int, Option("How many to simulate of each model.", 4, 10_000)] = 80,
        seed: shared.Seed = None,
        device: shared.Device = "auto",
        cluster: shared.Cluster = "local",
        workers: shared.Workers = None,
    ) -> "Results":
        """Simulate models on this design and fit them all, to see what the design can identify."""
        from analysis.output import require_own_folder
        from analysis.recovery import write_recovery
        from model_runner.fitting import require_parameters
        from model_runner.fitting.recovery import simulate_and_fit
        from model_runner.learner import Options

        settings, out = self.settings, out or self.folder / "recovery"
        require_own_folder(out, "recover")
        pool, device = chosen_pool(cluster, workers, device, out)
        options = Options(settings, seed, device, folder=self.folder)
        require_parameters(models, options)
        learners, design = list(chosen_learners(models, options)), settings.design
        with progress_bars() as bars:
            found = simulate_and_fit(learners, design, participants, out / "cache", bars, pool)
        descriptions = {learner.label: learner.description for learner in learners}
        return write_recovery(*found, design, descriptions, out)

    @checked
    def power(
        self,
        effect: Annotated[
            float | None,
            Option("The true difference: 0.15 is 15 points.", otherwise="this study's, as a pilot"),
        ] = None,
        baseline: Annotated[float, Option("The accuracy that --effect is added to.")] = 0.4,
        sd: Annotated[float, Option("With --effect: the SD between participants.")] = USUAL_SD,
        sizes: Annotated[
            str | list[int], Option("Participants in each condition.")
        ] = "10,20,30,50,75,100,150,200,300",
        out: Annotated[Path | None, Option("A folder for power.csv and a figure.")] = None,
        simulated: shared.Simulated = False,
    ) -> "Results":
        """Simulate power against sample size, for a given effect or for this study's as a pilot."""
        settings, counts = self.settings, whole_numbers(sizes, "--sizes")
        if effect is None and not self.is_study:
            raise UserError("Give an effect, as in --effect 0.15, or a pilot with --study DIR.")
        from analysis.contrasts import effects
        from analysis.power import pilot_trials, piloted, planned, power_results

        if effect is None:
            scenarios = piloted(effects(pilot_trials(self.folder, simulated), settings))
        else:
            scenarios = planned(effect, baseline, sd)
        with progress_bars() as bars:
            return power_results(scenarios, counts, settings, out, bars)

    def preregister(self) -> Summary:
        """Write preregistration.md, and record the plan that every later report is held to."""
        from analysis.preregistration import preregister

        plan = preregister(self.open())
        news = "Recorded" if plan.is_new else "Nothing has changed since"
        said = [
            f"{news} version {plan.version} of the plan, whose hash is {plan.hash}.",
            f"Real participants who had begun the task by then: {plan.people}.",
            f"It holds the predictions of: {', '.join(plan.predicted) or 'no model'}.",
        ]
        if outdated := ", ".join(plan.outdated):
            said.append(
                f"Settings or code have changed since {outdated} predicted. To include them, run"
                " `predict` with those models first."
            )
        return Summary(said)
