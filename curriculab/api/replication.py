"""The paper's network and protocol: `train` and `replicate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from curriculab.api import options as shared
from curriculab.api.base import StudyFolder, Summary
from curriculab.api.models import chosen_pool
from curriculab.api.options import Option, checked, whole_numbers
from curriculab.progress import progress_bars

if TYPE_CHECKING:
    from analysis.output import Results
    from study.settings import Settings

Preset = Annotated[
    Literal["fast", "paper"] | None, Option("The network's settings, in place of the study file's.")
]


class Replication(StudyFolder):
    @checked
    def train(
        self,
        seed: Annotated[int | None, Option("One network's seed.", 0, otherwise="1 to 10")] = None,
        rebuild: Annotated[Path | None, Option("Train into this folder, even if cached.")] = None,
        preset: Preset = None,
        device: shared.Device = "auto",
    ) -> Summary:
        """Metalearn the networks that `run` yokes, unless they ship with curriculab or are cached.

        `run` does this by itself if need be.
        """
        from model_runner.network.cache import POPULATION, SHIPPED, metalearn_population

        settings, seeds = self._with_preset(preset).network, POPULATION if seed is None else [seed]
        with progress_bars() as bars:
            networks = metalearn_population(settings, seeds, device, bars, rebuild)
        said = []
        for number, one in networks.items():
            where = "ships with curriculab" if one.path.parent == SHIPPED else f"is at {one.path}"
            said.append(
                f"Network {number} scores {one.accuracy:.3f} on validation episodes after"
                f" {one.steps} steps. It {where}."
            )
        return Summary(said)

    @checked
    def replicate(
        self,
        out: Annotated[Path, Option("The folder for the tables and report.")],
        model: Annotated[
            str | type, Option("Any but network gets only the few-shot stage.")
        ] = "network",
        seeds: Annotated[
            str | list[int] | None,
            Option(
                "Such as 1,2,3. Each has its own episodes.", otherwise="1-10 for networks, or 1"
            ),
        ] = None,
        episodes: Annotated[int, Option("For each seed and condition.", 1, 1000)] = 10,
        validation: Annotated[bool, Option("Use validation episodes, to try settings.")] = False,
        controls: Annotated[
            bool, Option("Repeat it with networks trained on every coordinate from 0 to 8.")
        ] = False,
        finetune: Annotated[bool, Option("Add the fine-tuning stage, for an hf: model.")] = False,
        preset: Preset = None,
        device: shared.Device = "auto",
        cluster: shared.Cluster = "local",
        workers: shared.Workers = None,
        format: shared.Format = None,
        dry_run: shared.DryRun = False,
    ) -> "Results | Summary":
        """Run the protocol of Russin, Pavlick and Frank, and set the results beside theirs.

        If interrupted, run it again to carry on.
        """
        from analysis.output import require_own_folder
        from analysis.replication import FIGURES, TABLES, write_report
        from model_runner.learner import Options
        from model_runner.replication import protocol
        from study.task.mappings import Split

        usual = "1-10" if str(model).startswith("network") else "1"
        chosen, home = (
            whole_numbers(seeds or usual, "--seeds"),
            self.folder if self.is_study else out,
        )
        pool, device = chosen_pool(cluster, workers, device, out)
        options = Options(self._with_preset(preset), chosen[0], device, format, home.resolve())
        split = Split.VALIDATION if validation else Split.HELD_OUT
        plan = protocol.Replication(model, options, chosen, episodes, split, controls, finetune)
        if dry_run:
            return Summary([plan.dry_run()])
        require_own_folder(out, "replicate", [*protocol.TABLES, *TABLES], FIGURES)
        with progress_bars() as bars:
            plan.run(out, pool, bars)
        return write_report(out)

    def _with_preset(self, preset: Preset) -> "Settings":
        from study.settings.network import Network

        return self.settings.model_copy(
            update={"network": Network(preset=preset)} if preset else {}
        )
