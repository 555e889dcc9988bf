"""The manual's example of a user's own model, for tests to run as it is printed there."""

import csv
import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs" / "own-models.md").read_text(encoding="utf-8")
LOOKUP, MEMORISER = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
TABLE = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[0]


def check_the_documented_example(run, folder):
    """`run(*args)` runs a command in `folder`, a study with finishers, and returns its output."""
    (folder / "models.py").write_text(LOOKUP, encoding="utf-8")
    with (folder / "study.toml").open("a", encoding="utf-8") as settings:
        settings.write(f"\n{TABLE}")
    assert "mine: yoked to" in run("run", "mine")
    assert "mine-fitted: fitted to" in run("fit", "mine", "--workers", "2")
    out = folder / "own-model-report"
    run("report", "--out", str(out))
    assert "Recalls where a cue" in (out / "index.html").read_text(encoding="utf-8")
    with (out / "tables" / "parameters.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["learner"] == "mine-fitted"]
    assert {row["parameter"] for row in rows} == {"recall", "scatter", "lapse"}
    for row in rows:
        assert row["value"] == "" if row["status"] == "flat" else 0 <= float(row["value"]) <= 1
