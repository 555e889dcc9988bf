"""Stages and the filler task, in a real browser."""

import pandas as pd

from study.settings.design import PRESETS
from study.storage import tables
from study.task.grid import Point
from tests.end_to_end.player import quick_study
from tests.studies import Server, curriculab, new_study

TABLET = {"viewport": {"width": 768, "height": 1024}, "has_touch": True}


def test_the_forgetting_preset_from_a_browser_to_the_report(tmp_path, new_player):
    pause_s = PRESETS["forgetting"].all_stages[-1].pause_s
    design, rules = {"feedback_ms": 0, "gap_ms": 0}, {"automated_browser": False}
    study = new_study(tmp_path / "study", "forgetting", design, exclusions=rules)
    player = new_player(study)
    page = player.page
    page.clock.install()

    def play(first, last):
        for trial in trials[first - 1 : last]:
            player.dig(Point(trial.target_x, trial.target_y))
            assert player.cues[-1] == f"{trial.colour} {trial.animal}"

    with Server(study) as server:
        player.consent(server.url)
        player.sees(f"stops for sums, for {pause_s} s in all")
        player.press("Continue")
        player.take_check()
        player.press("Start digging")
        trials = player.stored(tables.trials)
        [paused] = [trial.trial for trial in trials if trial.pause_s]
        play(1, 2)
        player.skip_to(paused - 2)
        player.resume()
        player.cue()
        player.stop_clock()
        for trial in trials[paused - 3 : paused - 1]:
            player.run_clock_until("[data-state=ready]")
            page.clock.run_for(600)
            page.mouse.click(*player.pixel(Point(trial.target_x, trial.target_y)))

        for sum_ in range(pause_s // 6):
            if sum_ == 3:
                page.reload()
                page.wait_for_selector(".filler")  # at once, with no button to press
            player.run_clock_until("[data-state=asking]")
            player.do_sum(right=sum_ != 1, by_key=sum_ % 2)
        page.clock.run_for(1000 * pause_s)
        page.clock.resume()
        play(paused, len(trials))
        player.finish()
        player.sees(f"treasure on {len(trials)} of your {len(trials)} turns")

    curriculab("export", "--out", tmp_path / "trials.csv", "--study", study.folder)
    exported = pd.read_csv(tmp_path / "trials.csv")
    assert list(exported.stage) == [trial.stage for trial in trials]
    [filler] = exported.dropna(subset="filler_ms").itertuples()
    assert (filler.trial, filler.filler_ms) == (paused, 1000 * pause_s)
    assert (filler.filler_answered, filler.filler_correct) == (pause_s // 6, pause_s // 6 - 1)

    curriculab("report", "--out", tmp_path / "report", "--study", study.folder)
    page.set_content((tmp_path / "report" / "index.html").read_text(encoding="utf-8"))
    assert "The analysis covers 1 participant" in page.text_content("body")


def test_a_load_is_explained_and_played_by_touch(tmp_path, new_player):
    loaded = {"loaded": {"cells": "cross", "order": "blocked", "distract_s": 5}}
    study = quick_study(tmp_path, {"curricula": ["loaded"], "curriculum": loaded})
    player = new_player(study, **TABLET)
    player.page.clock.install()
    with Server(study) as server:
        player.consent(server.url)
        player.sees("How to play")
        assert "sums" not in player.page.inner_text("main")
        player.press("Continue")
        player.take_check()
        player.sees("After each chest you do sums for 5 s.")
        player.press("Start digging")
        player.cue()
        player.stop_clock()
        player.dig()
        for right in True, False:
            player.run_clock_until("[data-state=asking]")
            player.do_sum(right)
        player.run_clock_until("[data-state=ready]")
        player.dig()
        player.assert_saved()

        player.run_clock_until(".filler")
        player.press("Withdraw")
        stored = player.stored(tables.responses)
        player.press("Withdraw and erase")
        player.page.wait_for_selector(".ending")
        player.page.clock.run_for(6000)
    fillers = [(row.filler_ms, row.filler_answered, row.filler_correct) for row in stored]
    assert fillers == [(None, None, None), (5000, 2, 1)]
    assert player.page.evaluate("localStorage.length") == 0
