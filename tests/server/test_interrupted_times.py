"""A reaction time that was interrupted is kept and marked, and no rule judges it."""

import pandas as pd

from analysis.export import export_trials
from analysis.importing import import_trials
from analysis.trials import load_trials
from tests.studies import new_study


def test_interrupted_times_are_marked_in_the_table_and_exclude_nobody(lab, tmp_path):
    person = lab.visitor().start().play(1, 30, rt_ms=236.0, interrupted=True)
    person.play(31, interrupted=False).finish()
    assert person.row.median_rt_ms == 900
    assert list(load_trials(lab.study).interrupted) == [True] * 30 + [False] * 20

    file, elsewhere = tmp_path / "trials.csv", new_study(tmp_path / "elsewhere")
    export_trials(lab.study, file)
    pd.read_csv(file).drop(columns="excluded").to_csv(file, index=False)
    for _ in range(2):
        import_trials(elsewhere, file)
    assert list(load_trials(elsewhere).interrupted) == [True] * 30 + [False] * 20
