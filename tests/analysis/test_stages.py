"""Staged designs, from the schedule to the report."""

import html
import re
from random import Random

import hypothesis
import pandas as pd
import pytest
from hypothesis import given, settings

from analysis import report
from analysis.contrasts import effects
from analysis.export import export_trials
from analysis.hypotheses import hypotheses
from analysis.importing import import_trials
from analysis.preregistration import preregister
from analysis.trials import load_trials
from study.errors import UserError
from study.folder import create_study, open_study
from study.settings import Settings
from study.settings.presets import preset_settings
from study.task.measures import GROUPS, Measure
from study.task.schedule import Phase
from tests.analysis.yoking import add_model
from tests.server.actors import Lab
from tests.stage_lists import staged_designs
from tests.studies import add_participant, new_study

MISS = 1.3, 3.2


def hypothesis_about(measure, design):
    rounds = measure.round_numbers or measure.rounds or None
    return {
        "contrast": "-".join(design.compared[0]),
        "rotation": design.rotations[0],
        "expect": "positive",
        **{"cues": measure.cues, "stage": measure.stage or None, "rounds": rounds},
    }


def text_of(page):
    markup = re.sub(r"<style>.*?</style>", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())


@settings(max_examples=10, phases=[hypothesis.Phase.generate])  # shrinking would take minutes
@given(staged_designs())
def test_any_list_of_stages_reaches_a_report_whose_numbers_are_the_clicks_own(
    tmp_path_factory, design
):
    rng, stages, folder = Random(repr(design)), design.all_stages, tmp_path_factory.mktemp("staged")
    possible = [
        measure
        for cues in ("novel", "study", "extra", *GROUPS)
        for stage in ("", *(stage.name for stage in stages))
        for rounds in ("", "last", str(rng.randint(1, design.round_count)))
        if (measure := Measure(cues, stage, rounds)).rounds_in(stages)
    ]
    chosen = rng.sample(possible, 3)
    plan = {"hypotheses": [hypothesis_about(measure, design) for measure in chosen]}
    study = create_study(folder / "study", Settings(design=design, analysis=plan))
    assert open_study(study.folder).settings == study.settings

    clicks = {curriculum: [] for curriculum in design.curricula}
    for curriculum in design.curricula * 2:

        def click(trial, target, own=clicks[curriculum]):
            own.append((trial, hit := rng.random() < 0.5))
            return target if hit else MISS

        who = add_participant(study, curriculum, design.rotations[0], rng.random(), click)
    add_model(study, "model", [who])

    def accuracy(measure, curriculum):
        phase = Phase.TEST if measure.is_tested_in(stages) else Phase.STUDY
        groups = [measure.cues] if measure.cues in GROUPS else measure.kind.groups
        hits = [
            hit
            for trial, hit in clicks[curriculum]
            if trial.round in measure.rounds_in(stages)
            and trial.phase is phase
            and trial.group in groups
        ]
        return sum(hits) / len(hits)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(report, "_draw", lambda *_: {})
        text = text_of(report.write_report(study, folder / "out").page)
    found = pd.read_csv(folder / "out/tables/hypotheses.csv").query("learner == 'human'")
    first, second = design.compared[0]
    expected = [accuracy(measure, first) - accuracy(measure, second) for measure in chosen]
    assert list(found.estimate) == pytest.approx(expected)
    assert not re.search(r"\b(nan|inf)\b|\bNone\b|<NA>", text)

    export_trials(study, folder / "trials.csv")
    other = create_study(folder / "other", study.settings)
    import_trials(other, folder / "trials.csv")
    here, there = (effects(load_trials(s), s.settings) for s in (study, other))
    pd.testing.assert_frame_equal(there, here[here.learner == "human"], check_categorical=False)


def test_an_effect_in_the_last_round_is_not_averaged_away(tmp_path):
    usual = {"contrast": "blocked-interleaved", "rotation": "unrotated", "cues": "novel"}
    parts = [{}, {"rounds": "last"}, {"rounds": [1, 2]}]
    plan = {"hypotheses": [usual | {"expect": "positive"} | part for part in parts]}
    study = new_study(tmp_path, design={"rounds": 4}, analysis=plan)
    for curriculum in ["blocked", "interleaved"] * 5:

        def click(trial, target, late=curriculum == "blocked"):
            return target if (trial.round > 2) == late else MISS

        add_participant(study, curriculum, click=click)
    found = hypotheses(load_trials(study), study.settings)
    assert list(zip(found.rounds, found.estimate, strict=True)) == [
        ("", 0),
        ("last", 1),
        ("1, 2", -1),
    ]


def test_a_changed_stage_is_refused_after_launch_and_is_a_departure(tmp_path):
    study = create_study(tmp_path, preset_settings("forgetting"))
    preregister(study)
    document = (tmp_path / "preregistration.md").read_text(encoding="utf-8")
    pause_s = study.settings.design.all_stages[-1].pause_s
    assert f"Stage “delayed” begins with {pause_s} s of a filler task" in document
    Lab(study).visitor().start()

    file = tmp_path / "study.toml"
    file.write_text(file.read_text().replace(f"pause_s = {pause_s}", "pause_s = 7"))
    change = rf"stages\[3\]\.pause_s was {pause_s}"
    with pytest.raises(UserError, match=f"frozen.*: {change}, now 7\\. "):
        Lab(open_study(tmp_path))
    page = report.write_report(open_study(tmp_path), tmp_path / "out").page
    assert re.search(f"{change} and is 7", text_of(page))
