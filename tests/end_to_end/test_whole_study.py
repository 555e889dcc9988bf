import math

import pandas as pd
import pytest

from study.storage import tables
from study.task.grid import Point
from tests.end_to_end.player import quick_study, rows, spot
from tests.studies import Server, curriculab

LANGUAGE_MODEL = "hf:distilbert/distilgpt2"
DESIGN = {"rounds": 2, "curricula": ["threes"], "rotations": ["scrambled"]}
DESIGN["curriculum"] = {"threes": {"cells": "cross", "order": [3, "blocked"]}}
TRIAL = ["participant", "curriculum", "rotation", "trial", "round", "phase", "group"]
TRIAL += ["colour", "animal", "target_x", "target_y"]


def test_a_person_plays_a_scrambled_curriculum_of_the_studys_own_and_models_follow(
    tmp_path, new_player
):
    study = quick_study(tmp_path / "study", design=DESIGN)
    player = new_player(study)
    with Server(study) as server:
        player.start(server.url)
        player.cue()
        trials = rows(study, tables.trials)
        for trial in trials:
            if trial.trial == 26:
                player.press("Keep digging")  # the break
            if trial.trial == 31:
                player.resume()
            target = Point(trial.target_x, trial.target_y)
            player.dig(target if trial.trial % 2 else spot(trial.trial))
        player.finish("I guessed.")
        player.sees("Thank you for playing!")
        player.sees("What this was about")

    assert len(trials) == 50
    player.assert_saved()
    assert [event.kind for event in rows(study, tables.events)] == ["reload"]

    curriculab("run", "network", LANGUAGE_MODEL, "--study", study.folder)
    curriculab("export", "--out", tmp_path / "trials.csv", "--study", study.folder)
    curriculab("report", "--out", tmp_path / "report", "--study", study.folder)

    learners = dict(list(pd.read_csv(tmp_path / "trials.csv").groupby("learner")))
    assert set(learners) == {"human", "network", LANGUAGE_MODEL}
    human = learners["human"]
    assert list(human.colour + " " + human.animal) == player.cues
    assert "".join(human.group[human.phase == "study"]) == "AAABBBAAB" + "AAAAABBBB"
    lines = human.groupby("colour")[["target_x", "target_y"]].nunique()
    assert lines.min(axis=1).max() > 1, "each colour kept to one line, so nothing was scrambled"
    assert list(human.response_y) == pytest.approx([click.y for click in player.clicks], abs=0.04)
    assert list(human.correct) == [
        math.dist((row.response_x, row.response_y), (row.target_x, row.target_y)) <= 2 / 3
        for row in human.itertuples()
    ]
    assert human.correct[::2].all() and not human.correct.all()
    for answers in learners.values():
        assert answers[TRIAL].values.tolist() == human[TRIAL].values.tolist()
        assert answers.response_x.notna().any()

    player.page.set_content((tmp_path / "report" / "index.html").read_text(encoding="utf-8"))
    for name in "People", "network", "distilgpt2":
        player.sees(name)
