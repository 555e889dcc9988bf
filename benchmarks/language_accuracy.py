"""A language model's accuracy on the paper's novel cues, for one or more prompt formats.

The episodes are those of `curriculab replicate --seeds 1`. Choose a format with --validation, and
only then measure it on test episodes. Each episode's score is added to --scores as it ends, so a
run can be interrupted, resumed or extended.
"""

import argparse
import csv
import sys
from pathlib import Path

import pandas as pd

from analysis.inference import Estimate, mean
from model_runner.engine import Runner
from model_runner.language.local import LocalModel
from model_runner.learner import Options
from model_runner.replication.episodes import Episode, Task, draw_episodes
from model_runner.replication.few_shot import few_shot
from study.settings import Settings
from study.task.curricula import CONTRASTS, CURRICULA
from study.task.grid import ROTATIONS_WITH_A_RULE, Rotation
from study.task.mappings import Split

CANDIDATES = {
    "lines": {"question": "{colour} {animal}:", "separator": "\n"},
    "labelled": {"question": "{colour} {animal}:", "answer": "x={x}, y={y}", "separator": "\n"},
    "code": {
        "question": 'grid["{colour}"]["{animal}"] =',
        "answer": "({x}, {y})",
        "separator": "\n",
    },
    "sentences": {
        "question": "The {colour} {animal} is in",
        "answer": "column {x}, row {y}.",
        "separator": "\n",
    },
}
RUN = ["model", "dtype", "format", "split"]
CONDITION = ["rotation", "curriculum", "episode"]


def score(runner: Runner, episodes: list[Episode]) -> pd.DataFrame:
    """The shares of each episode's answers that are correct, and that are invalid."""
    answers = pd.DataFrame(few_shot(runner, episodes)["answers"])
    answers["correct"] = (answers.answer_1 == answers.target_1) & (
        answers.answer_2 == answers.target_2
    )
    answers["invalid"] = answers.answer_1.isna()
    return answers.groupby(CONDITION, as_index=False)[["correct", "invalid"]].mean()


def summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Means and paired contrasts, with 95% intervals over episodes."""

    def shown(found: Estimate) -> str:
        return f"{found.estimate:.2f} [{found.ci_low:.2f}, {found.ci_high:.2f}]"

    rows = {}
    for key, group in scores.groupby([*RUN, "rotation"], sort=False):
        wide = group.pivot(index="episode", columns="curriculum", values="correct")
        wide = wide.reindex(columns=list(CURRICULA)).dropna()
        if len(wide):
            rows[key] = (
                {"episodes": len(wide), "all": shown(mean(wide.mean(axis=1)))}
                | {name: shown(mean(wide[name])) for name in CURRICULA}
                | {f"{a}-{b}": shown(mean(wide[a] - wide[b], (-1, 1))) for a, b in CONTRASTS}
                | {"invalid": f"{group.invalid.mean():.3f}"}
            )
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as hf:HuggingFaceTB/SmolLM2-135M")
    parser.add_argument("--formats", nargs="+", default=["paper"])
    parser.add_argument("--rotations", nargs="+", type=Rotation, default=ROTATIONS_WITH_A_RULE)
    parser.add_argument("--episodes", type=int, default=20, help="in each condition")
    parser.add_argument("--validation", action="store_true")
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--scores", type=Path, required=True, help="a CSV file to add to")
    args = parser.parse_args()

    split = Split.VALIDATION if args.validation else Split.HELD_OUT
    settings = Settings.model_validate({"language": {"dtype": args.dtype, "formats": CANDIDATES}})
    if not args.scores.exists():
        args.scores.write_text(",".join([*RUN, *CONDITION, "correct", "invalid"]) + "\n")
    done = set(pd.read_csv(args.scores)[[*RUN, "rotation", "episode"]].itertuples(index=False))
    for name in args.formats:
        runner = Runner(LocalModel(args.model, Options(settings, prompt_format=name)))
        run = args.model, args.dtype, name, split.value
        for number in range(1, args.episodes + 1):
            tasks = [Task(r) for r in args.rotations if (*run, r.value, number) not in done]
            if episodes := draw_episodes(settings.design, 1, [number], split, tasks=tasks):
                with args.scores.open("a", newline="") as file:
                    rows = score(runner, episodes).itertuples(index=False)
                    csv.writer(file).writerows([*run, *row] for row in rows)
            print(f"{name}: {number}/{args.episodes}", end="\r", file=sys.stderr)
    print(summarise(pd.read_csv(args.scores)).to_csv(sep="|"))


if __name__ == "__main__":
    main()
