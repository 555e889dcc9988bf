from random import Random
from statistics import fmean, stdev

import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import delete, update

from analysis.trials import load_trials
from server.rehearsal.behaviour import SimulatedLearner
from server.rehearsal.cleanup import erase_simulated
from server.rehearsal.crowd import Crowd, discrepancies, own_server, rehearse
from study.settings.design import PRESETS
from study.storage import tables
from study.storage.database import transaction
from study.task.grid import Rotation
from study.task.schedule import Phase, make_schedule
from study.task.stages import Stage
from tests.server.actors import Lab
from tests.studies import add_participant, curriculab, free_port, new_study


def novel_accuracy(curriculum, seed):
    rng = Random(seed)
    learner, hits = SimulatedLearner(3.5, rng), []
    for trial in make_schedule(curriculum, rng, stages=[Stage(rounds=4)]):
        cue, location = tuple(map(str, trial.cue)), complex(*Rotation.ROTATED.location(trial.cell))
        click = learner.answer(cue)
        assert abs(click) <= 3.5 + 1e-9
        if trial.phase is Phase.STUDY:
            learner.learn(cue, location)
        else:
            hits.append(abs(click - location) <= 2 / 3)
    return fmean(hits)


def test_simulated_participants_vary_and_gain_from_neighbours_that_share_a_feature():
    aligned, misaligned = (
        [novel_accuracy(name, seed) for seed in range(100)] for name in ("aligned", "misaligned")
    )
    assert fmean(aligned) > fmean(misaligned) + 0.2
    assert stdev(aligned) > 0.15


@given(st.sampled_from(["aligned", "misaligned", "blocked", "interleaved"]), st.integers(0, 10**6))
def test_a_simulated_learner_depends_on_its_seed_alone(curriculum, seed):
    assert novel_accuracy(curriculum, seed) == novel_accuracy(curriculum, seed)


def test_the_forgetting_preset_has_both_planted_effects():
    def tested_accuracy(curriculum, rotation, seed):
        rng, hits = Random(seed), {}
        learner = SimulatedLearner(3.5, rng)
        for trial in PRESETS["forgetting"].schedule(curriculum, rng, rotation):
            cue, location = tuple(map(str, trial.cue)), complex(*rotation.location(trial.cell))
            if trial.pause_s:
                learner.do_filler(trial.pause_s)
            hit = abs(learner.answer(cue) - location) <= 2 / 3
            if trial.phase is Phase.STUDY:
                learner.learn(cue, location)
            else:
                hits.setdefault(trial.group, []).append(hit)
        return {group: fmean(each) for group, each in hits.items()}

    def blocking_advantage(rotation):
        blocked, interleaved = (
            pd.DataFrame(tested_accuracy(name, rotation, seed) for seed in range(100)).mean()
            for name in ("blocked", "interleaved")
        )
        return blocked - interleaved

    rule, no_rule = map(blocking_advantage, (Rotation.UNROTATED, Rotation.SCRAMBLED))
    assert rule["novel"] > 0.3 and abs(no_rule["novel"]) < 0.05
    assert no_rule["C"] < -0.3 and no_rule[["C", "D"]].mean() < -0.15
    assert rule[["C", "D"]].mean() > 0


def test_bots_play_stages_and_fillers_over_a_faulty_connection(tmp_path):
    loaded = {"loaded": {"cells": "cross", "order": "blocked", "distract_s": 120}}
    study = new_study(tmp_path, "forgetting", {"curricula": ["loaded"], "curriculum": loaded})
    with own_server(study) as url:
        visits = rehearse(study, url, Crowd(1, faults=0.1))
    assert discrepancies(study, visits) == (0, 0)
    played = load_trials(study)
    assert set(played.group) == {"A", "B", "C", "D", "novel"}
    assert list(played.filler_ms.fillna(0)) == list(1000 * played.pause_s)


def test_rehearse_fills_every_condition_with_labelled_bots(study):
    said = curriculab("rehearse", "--participants", 8, "--faults", 0.2, cwd=study.folder)
    assert "8 simulated participants finished" in said and "400 answers" in said
    people = Lab(study).rows(tables.participants)
    assert {person.source for person in people} == {"simulated"}
    assert len({(person.curriculum, person.rotation) for person in people}) == 8


def test_a_rehearsal_plays_later_sessions_at_once_and_can_be_replaced(tmp_path):
    study = new_study(tmp_path, "retention")
    with own_server(study) as url:
        visits = [rehearse(study, url, Crowd(1, no_return=share))[0] for share in (0, 1)]
    assert discrepancies(study, visits) == (0, 0)
    played = load_trials(study).groupby("participant").session.max()
    assert [played[visit.participant] for visit in visits] == [2, 1]
    assert erase_simulated(study) == 2 and Lab(study).rows(tables.later_identities) == []


def test_rehearsals_of_two_designs_are_never_pooled(study):
    curriculab("rehearse", "--participants", 2, cwd=study.folder)
    person, path = add_participant(study), study.folder / "study.toml"
    path.write_text(path.read_text().replace("rounds = 2", "rounds = 1"))
    assert "--replace" in curriculab("rehearse", cwd=study.folder, ok=False)
    assert "Erased 2" in curriculab("rehearse", "--participants", 1, "--replace", cwd=study.folder)
    left = {row.source: row.answered for row in Lab(study).rows(tables.participants)}
    assert left == {"human": 50, "simulated": 25}
    assert len(Lab(study).rows(tables.responses, participant=person)) == 50


def test_rehearse_says_when_no_server_answers(study):
    url = f"http://127.0.0.1:{free_port()}"
    assert "No study answers" in curriculab("rehearse", "--url", url, cwd=study.folder, ok=False)


def test_the_audit_notices_a_lost_or_changed_answer(study):
    with own_server(study) as url:
        visits = rehearse(study, url, Crowd(1))
    assert discrepancies(study, visits) == (0, 0)
    with transaction(study.engine) as db:
        db.execute(delete(tables.responses).filter_by(trial=1))
        db.execute(update(tables.responses).filter_by(trial=2).values(response_x=9))
    assert discrepancies(study, visits) == (2, 1)
