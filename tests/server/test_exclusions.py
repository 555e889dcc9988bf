"""The rules that read somebody's clicks."""

from functools import partial
from math import prod
from random import Random

import pytest
from sqlalchemy import select

from analysis.ideal import predict
from benchmarks.exclusions import centre_when_unsure, ideal, knew, reader, same_spot, study_clicks
from study.settings.design import PRESETS
from study.settings.presets import preset_settings
from study.storage import tables
from study.storage.database import snapshot
from study.storage.sample import exclusion
from study.task.schedule import Phase
from tests.server.actors import Lab, answer
from tests.studies import new_study

CONDITIONS = [
    pytest.param(design, condition, id=f"{preset}-{'-'.join(condition)}")
    for preset, design in PRESETS.items()
    for condition in design.conditions
]


@pytest.mark.parametrize(("design", "condition"), CONDITIONS)
def test_each_rule_flags_whom_it_is_for_and_no_attentive_learner(design, condition):
    clicks = partial(study_clicks, design, condition, rng=Random(0))
    attentive, idle = partial(centre_when_unsure, 1, 0), partial(centre_when_unsure, 0, 0)
    assert knew(clicks(reader)) and same_spot(clicks(idle))
    for learner in ideal, attentive:
        assert not knew(clicks(learner)) and not same_spot(clicks(learner))


@pytest.mark.parametrize(("design", "condition"), CONDITIONS)
def test_an_ideal_learner_locates_the_first_nine_cues_once_in_28800_times(design, condition):
    """A scrambled mapping is harder still, so only its order of cues is used here."""
    trials = design.schedule(condition.curriculum, Random(0))
    first = list({t.cue: t.cell for t in trials if t.phase is Phase.STUDY}.items())[:9]
    best = [predict(dict(first[:n]), *cue).max() for n, (cue, _) in enumerate(first)]
    assert prod(best) == pytest.approx(1 / 28_800)


def reason(lab, person):
    with snapshot(lab.study.engine) as db:
        found = select(exclusion(lab.study.settings.exclusions))
        return db.scalar(found.where(tables.participants.c.id == person.id))


def clicking_the_centre_until_shown(lab):
    person, shown, answers = lab.visitor().start(), set(), []
    for trial in lab.rows(tables.trials, participant=person.id):
        target = trial.target_x, trial.target_y
        answers.append(answer(trial.trial, *(target if target in shown else (0.0, 0.0))))
        if trial.phase == Phase.STUDY:
            shown.add(target)
    person.post("answers", {"answers": answers})
    return person


def test_the_server_judges_study_trials_only(tmp_path):
    rules = preset_settings("short").exclusions.model_dump() | {"max_same_spot": 0.7}
    lab = Lab(new_study(tmp_path, design={"curricula": ["aligned"]}, exclusions=rules))
    assert reason(lab, clicking_the_centre_until_shown(lab)) is None
    assert reason(lab, lab.visitor().complete(x=0.0, y=0.0)) == "same spot"
    assert reason(lab, cheat := lab.visitor().complete()) == "knew the locations"
    assert cheat.withdraw().row.first_sight is None
