"""`choose` against the presets, `recover` and simulating everything; and the cost of a sweep.

python -m benchmarks.choosing FOLDER choose|thorough|recover|twice|sweep...

The steps share FOLDER, where `recover` and `twice` read what `choose` left there.
"""

import argparse
import shutil
from pathlib import Path

import pandas as pd

import curriculab
from analysis.choosing.candidates import Budget, candidates
from benchmarks.processes import cost_of
from study.settings.design import PRESETS

MODELS = "network-frozen", "rule"
SWEPT = "network", "exemplar", "additive", "rule", "decay"
VARY = [
    "design.rounds=1,2,4,8",
    "design.rotations=unrotated,rotated,scrambled",
    "design.curricula=[blocked,interleaved],[aligned,misaligned]",
]
WORKERS = "--workers", 2
SHOWN = ["design", "standing", "score", "ci_low", "ci_high", "score_with_a_tenth", "schedules"]


def study_in(folder: Path, preset: str = "standard") -> curriculab.Study:
    return (
        curriculab.open_study(folder) if folder.exists() else curriculab.new_study(folder, preset)
    )


def choose(folder: Path, out: str, *more: str) -> None:
    options = [f"--vary={each}" for each in VARY] + [f"--design={name}" for name in PRESETS]
    where = "--study", study_in(folder / "standard").folder, "--out", folder / out, *WORKERS
    print(out, cost_of("choose", *MODELS, *options, "--budget", 2500, *where, *more))
    print(pd.read_csv(folder / out / "designs.csv")[SHOWN].round(3).to_string())


def recover(folder: Path, participants: int) -> None:
    """On the first and last rows of `designs.csv`. Its schedules are none that `choose` used."""
    budget = Budget(study_in(folder / "standard").settings, 600, 0, 2500)
    every = candidates(list(map(Path, PRESETS)), VARY, budget)
    designs = {each.name: each.design for each in every}
    names = pd.read_csv(folder / "choose" / "designs.csv")["design"]
    for which, name in ("best", names.iloc[0]), ("worst", names.iloc[-1]):
        shutil.rmtree(folder / which, ignore_errors=True)
        study = curriculab.new_study(folder / which, design=designs[name].model_dump(mode="json"))
        fits = study.recover(*MODELS, participants=participants).tables["fits"]
        by_model = fits.pivot_table("log_likelihood", ["generating", "participant"], "fitted")
        lead = pd.concat(
            by_model.loc[maker, maker] - by_model.loc[maker, other]
            for maker, other in (MODELS, MODELS[::-1])
        )
        print(
            f"{which}, {name}: the maker fitted best for {(lead > 0).sum()} of {len(lead)}"
            f" participants, by {lead.mean():.1f} ± {lead.sem():.1f} nats each"
        )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("steps", nargs="+")
    parser.add_argument("--participants", type=int, default=40)
    given = parser.parse_args()
    folder = given.folder

    def twice() -> None:
        study = study_in(folder / "standard")
        shutil.copytree(folder / "choose" / "cache", folder / "twice" / "cache", dirs_exist_ok=True)
        print(study.choose(MODELS[0], MODELS[0], vary=VARY, budget=2500, out=folder / "twice"))

    def sweep() -> None:
        where = "--study", study_in(folder / "forgetting", "forgetting").folder, *WORKERS
        print(cost_of("predict", *SWEPT, "--sweep", *where))

    steps = {
        "choose": lambda: choose(folder, "choose"),
        "thorough": lambda: choose(folder, "thorough", "--thorough"),
        "recover": lambda: recover(folder, given.participants),
        "twice": twice,
        "sweep": sweep,
    }
    for step in given.steps:
        steps[step]()


if __name__ == "__main__":
    main()
