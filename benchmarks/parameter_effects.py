"""How often a contrast of fitted parameters finds a planted difference, and a null one.

python -m benchmarks.parameter_effects PARAMETERS.csv [MODEL] [STUDIES]

The file holds planted and fitted values, as `recover` and `benchmarks.contest` write them. Fits are
slow, so each study draws its people from those, with replacement. For a planted difference, one
group comes from the half with the lower planted values and the other from the rest. For a null,
both come from everybody.
"""

import sys

import numpy as np
import pandas as pd

from analysis.inference import ALPHA, contrast
from analysis.parameters import parameter_effects
from model_runner.learner import Options
from model_runner.registry import load_learner

PAIR = "blocked", "interleaved"


def found_rates(pools: list[pd.DataFrame], each: int, studies: int) -> tuple[float, float]:
    """How often the first group is clearly lower, and clearly higher, as the only hypothesis."""
    rng = np.random.default_rng(each)
    groups = [
        pool.iloc[rng.integers(len(pool), size=studies * each)].assign(
            curriculum=name, parameter=np.repeat(range(studies), each)
        )
        for name, pool in zip(PAIR, pools, strict=True)
    ]
    table = parameter_effects(pd.concat(groups, ignore_index=True).assign(source="simulated"))
    clear = table.loc[(table["p"] < ALPHA) & (table["verdict"] != "too few"), "estimate"]
    return (clear < 0).sum() / studies, (clear > 0).sum() / studies


def bias(rows: pd.DataFrame) -> str:
    """Whether the fit errs differently in the two curricula, which would fake a difference."""
    scale = np.log10 if rows["log"].any() else np.asarray
    rows = rows.dropna(subset="value")
    errors = scale(rows["value"]) - scale(rows["planted"])
    found = contrast([errors[rows["curriculum"] == name] for name in PAIR], span=(-9, 9))
    return f"{found.estimate:+.2f} [{found.ci_low:.2f}, {found.ci_high:.2f}]"


def main(path: str, model: str = "network", studies: str = "1000") -> None:
    declared, table = load_learner(model, Options()).parameters(), pd.read_csv(path)
    table = table[(table["learner"] == model) & table["parameter"].isin(list(declared))]
    table = table.assign(
        value=table["fitted"].mask(table["flat"]),
        log=[declared[name].log for name in table["parameter"]],
    )
    for (name, rotation), rows in table.groupby(["parameter", "rotation"]):
        print(f"{name}, {rotation}: {len(rows)} fits, {rows['flat'].sum()} flat; bias {bias(rows)}")
        lower = rows["planted"] <= rows["planted"].median()
        for each in 20, 50:
            planted, _ = found_rates([rows[lower], rows[~lower]], each, int(studies))
            null = sum(found_rates([rows, rows], each, int(studies)))
            print(f"  {each} a condition: planted {planted:.1%}, null {null:.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
