import html
import re
from dataclasses import replace
from random import Random

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import insert

from analysis import output, report
from analysis.contrasts import differences, effects
from analysis.figures.effects import effects_side_by_side
from analysis.flow import participant_flow
from analysis.report.results import STATISTICS
from analysis.trials import load_participants, load_trials
from study.folder import create_study
from study.settings.analysis import Analysis
from study.settings.presets import preset_settings
from study.storage import tables
from study.storage.database import transaction
from study.storage.plans import planned_settings
from study.task.grid import Cell
from tests.analysis.filling import SKILL, fill
from tests.analysis.planted import count_table
from tests.analysis.whole_report import NASTY, RECRUITER_ID, REPLY, whole_report
from tests.analysis.yoking import add_model
from tests.server.actors import Lab
from tests.studies import add_participant, new_study


def words(page):
    """What a reader sees, which must never hold a value that was not computed."""
    markup = re.sub(r"<style>.*?</style>|</?wbr>", "", page.read_text(), flags=re.DOTALL)
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", markup)).split())
    assert not re.search(r"\b(nan|inf|null)\b|\bNone\b|<NA>", text)
    return text


def first_screen(text):
    return text.partition("The task Accuracy and learning")[0]


def register(study, version, people, settings):
    row = {"version": version, "hash": str(version) * 64, "registered_at": 0, "people": people}
    with transaction(study.engine) as db:
        db.execute(
            insert(tables.plans).values(predictions=[], document=""),
            row | {"settings": planned_settings(settings)},
        )


@pytest.fixture
def read(monkeypatch, tmp_path):
    """A study's report as text. Figures take most of the time, so they are drawn only if asked."""

    def read(study, drawn=None, **options):
        if drawn is None:
            monkeypatch.setattr(report, "_draw", lambda *_: {})
        else:
            monkeypatch.setattr(output, "save", lambda figure, *_: drawn.append(figure) or "data:,")
        return words(report.write_report(study, tmp_path / "out", **options).page)

    return read


@pytest.fixture
def whole(tmp_path_factory):
    return whole_report(tmp_path_factory.getbasetemp())


def test_the_first_screen_answers_the_hypotheses_with_the_numbers_in_effects_csv(whole):
    text, row = (
        first_screen(words(whole / "index.html")),
        pd.read_csv(whole / "effects.csv").iloc[0],
    )
    assert (row.learner, row.rotation, row.cues, row.n) == ("human", "unrotated", "novel", 12)
    assert not row.exploratory
    estimate, low, high = (round(100 * x) for x in (row.estimate, row.ci_low, row.ci_high))
    assert "Of 2 hypotheses, 1 is supported and 1 is contradicted." in text
    p = f"{row.p_holm:.3f}".removeprefix("0")
    assert f"unrotated supported p = {p} +{estimate} [{low}, {high}]‡ 0 differs at ceiling" in text
    assert "network is more accurate on 2 of 2 measures and differs on 2 of 2 effects" in text
    assert f"{NASTY} is less accurate on 2 of 2 measures" in text


def test_whatever_weakens_the_results_is_on_the_first_screen(whole):
    text = first_screen(words(whole / "index.html"))
    assert f"{NASTY} covers only 42 of the 48" in text
    assert re.search(rf"(49|50|51)% of {re.escape(NASTY)}'s answers could not be parsed", text)
    assert "cannot test analysis.hypotheses[3]: design.rotations lacks scrambled" in text
    assert "1 participant here returned the study" in text
    assert "No plan was recorded" in text


def test_a_model_that_wins_on_likelihood_is_seen_to_miss_the_effects(whole):
    text = words(whole / "index.html")
    assert "network ranks first, clearly ahead of mine-fitted" in text
    assert "network clearly differ from the participants' on 2 of the 2 lines" in text
    assert "own previous answer" in text
    assert f"{NASTY} gives no probabilities" in text
    parameters = pd.read_csv(whole / "tables/parameters.csv")
    assert list(parameters) == ["learner", "participant", "parameter", "value", "status", "log"]
    assert len(parameters) == 96


def test_the_methods_describe_what_was_run_and_not_the_study_file(whole):
    text = words(whole / "index.html")
    assert "777 ms of feedback" in text
    assert "We left out 1 by rule (too fast)" in text
    assert "seed 7" in text
    assert "torch 2.13" in text


def test_the_page_is_self_contained_and_each_figure_is_also_a_file(whole):
    page = (whole / "index.html").read_text()
    assert "<script" not in page
    assert set(re.findall(r'(?:src|href)="(data:|#|.)', page)) == {"data:", "#"}
    for suffix in "svg", "png", "pdf":
        assert len(list(whole.glob(f"figures/*.{suffix}"))) == page.count("<img") == 10


def test_figures_fit_a_journals_page_and_their_text_can_be_edited(whole):
    for path in whole.glob("figures/*.pdf"):
        assert re.search(rb"/MediaBox \[ 0 0 504 ", path.read_bytes())
        assert b"/Type3" not in path.read_bytes()
        sizes = re.findall(
            r"font(?:-size)?: (?:\d+ )?([\d.]+)px", path.with_suffix(".svg").read_text()
        )
        assert min(map(float, sizes)) >= 7


def test_no_file_of_a_report_holds_a_recruiters_id_or_free_text(whole):
    files = [path.read_bytes() for path in whole.rglob("*") if path.is_file()]
    assert len(files) > 20
    assert not re.search(f"{RECRUITER_ID}|{REPLY}|no idea".encode(), b"".join(files))


def test_without_hypotheses_forgetting_of_a_is_in_the_headline_though_b_cancels_it(tmp_path, read):
    study, rng = (
        new_study(tmp_path / "study", "probed", {"rotations": ["scrambled"]}),
        Random(1),
    )
    hits = {"blocked": {"A": 0.2, "B": 1}, "interleaved": {"A": 0.55, "B": 0.55}}
    for curriculum in ["blocked", "interleaved"] * 8:

        def click(trial, target, hits=hits[curriculum]):
            return target if rng.random() < hits.get(trial.group, 0) else (0, 3.4)

        add_participant(study, curriculum, "scrambled", rng.random(), click)
    text = read(study, [])
    assert "Of 4 contrasts, 2 show a clear effect" in text
    assert "Interleaved beats blocked blocked − interleaved, group A, scrambled clear" in text
    assert "novel cues, scrambled not judged every group is at floor" in text
    assert "they leave out the scrambled task" in text
    assert not re.search("other way|sets one axis|Strategies by|strategies are chosen", text)


def test_departures_are_listed_from_every_plan_that_participants_took_part_under(study, read):
    def settings(**changed):
        return study.settings.model_copy(update={"analysis": Analysis(**changed)})

    add_participant(study)
    register(study, 1, 0, settings(smallest_effect=0.3))
    register(study, 2, 0, settings(smallest_effect=0.2))
    register(study, 3, 12, study.settings)
    text = first_screen(read(study))
    assert "with plan 3 ( 333333333333 ), recorded on 1 January 1970 after at least 12 real" in text
    assert "version 2 of the plan. analysis.smallest_effect was 0.2 and is 0.1" in text
    assert "was 0.3" not in text
    assert "The plan was for 50 a condition, and there are 0 to 1." in text


def test_a_plan_is_not_said_to_have_come_before_imported_data(tmp_path, read):
    one = {"design": {"curricula": ["blocked"], "rotations": ["unrotated"]}}
    one |= {"recruitment": {"per_condition": 1}}
    recruited, imported = (new_study(tmp_path / name, **one) for name in ("recruited", "imported"))
    Lab(recruited).visitor().complete()
    add_participant(imported)
    for study in recruited, imported:
        register(study, 1, 0, study.settings)
    assert "before any real participant took part, with no departure" in read(recruited)
    text = read(imported)
    assert "participant took part" not in text and "no departure" not in text
    assert text.count("nothing records whether the plan came before the data") == 2
    register(recruited, 2, 12, recruited.settings)
    assert "recorded on 1 January 1970 after 12 real" in read(recruited)


def test_the_methods_claim_no_reaction_time_rule_for_data_without_reaction_times(study, read):
    add_participant(study, same_spot=0.1, first_sight=0.2)
    text = read(study)
    assert "any of these: more than 90% of clicks near one point, on study trials whose" in text
    assert "reaction time" not in text


def test_the_methods_give_each_models_own_description(study, read):
    person = add_participant(study)
    add_model(study, "mine", [person], identity={"context": 0.5}, description="It is a table.")
    add_model(study, "other", [person], identity={"architecture": "mlp"})
    text = read(study)
    assert "We yoked mine to 1 participant. It is a table. We yoked other to 1" in text
    assert "language model" not in text


def test_a_curriculum_from_the_study_file_is_compared_and_described(tmp_path, read, monkeypatch):
    own = {"late-blocks": {"cells": "cross", "order": [3, "blocked"]}}
    design = {"curricula": ["aligned", "late-blocks"], "curriculum": own, "rotations": ["rotated"]}
    study = new_study(tmp_path / "study", design=design)
    monkeypatch.setitem(SKILL, "late-blocks", 0.2)
    fill(study, 5, design["curricula"], design["rotations"])
    text = read(study, [])
    assert "The one contrast shows a clear effect." in text
    assert "Aligned beats late-blocks aligned − late-blocks" in text
    assert "in runs of 3 (until B runs out), then A before B" in text


def test_a_statistic_that_a_user_adds_is_saved(study, read, monkeypatch, tmp_path):
    monkeypatch.setitem(STATISTICS, "mine", lambda trials: trials[["trial"]])
    read(study)
    assert (tmp_path / "out/tables/mine.csv").read_text() == "trial\n"


def test_simulated_participants_are_never_called_people(study, read):
    add_participant(study)
    bots = fill(study, 5, ["aligned", "misaligned"], ["rotated"], source="simulated")
    add_model(study, "network", bots, lambda trial: Cell(trial.cell.x, 0))
    drawn = []
    text = read(study, drawn, simulated=True)
    assert "10 simulated participants analysed" in text
    assert not re.search("people|person|human", text, flags=re.IGNORECASE)
    assert len(drawn) == 7
    assert sum("simulated" in text.get_text() for each in drawn for text in each.texts) == 6


@pytest.mark.parametrize("preset", ["standard", "forgetting"])
def test_a_study_with_nobody_usable_says_so_and_leaves_no_old_figure(preset, read, tmp_path):
    study = create_study(tmp_path / "study", preset_settings(preset))
    assert "Nobody has taken part yet" in read(study, [])
    add_participant(study, status="active")
    (tmp_path / "out/figures").mkdir(exist_ok=True)
    (tmp_path / "out/figures/effects.svg").touch()
    text = read(study, [])
    assert "No usable participant has finished yet" in text
    assert "did not finish" in text
    assert not list((tmp_path / "out/figures").iterdir())
    assert pd.read_csv(tmp_path / "out/effects.csv").empty


def test_one_participant_supports_no_claim(tmp_path, read):
    study = new_study(tmp_path / "study", design={"rounds": 1, "curricula": ["blocked"]})
    add_model(study, "silent", [add_participant(study)], lambda _: None, sure=None)
    add_model(study, "unused", [])
    text = read(study, [])
    assert "There is no pair of curricula to compare." in text
    assert "silent has too few participants to be compared" in text
    assert "unused has been run in this study, but on none of these" in text
    assert "beats" not in text


def test_a_huge_effect_in_a_handful_supports_no_claim_and_empty_conditions_are_named(study, read):
    fill(study, 1, ["aligned"], ["unrotated"])
    fill(study, 3, ["misaligned", "blocked"], ["unrotated"])
    text = first_screen(read(study, []))
    assert "No usable participant is in unrotated interleaved, rotated aligned," in text
    assert "Groups are as small as 1," in text
    assert "No contrast can be judged." in text
    assert "too few: groups of 1 and 3" in text
    assert not re.search(r"beats|p [=<]", text)


def test_unequal_loss_is_tested_and_each_hypothesis_is_given_without_exclusions(tmp_path, read):
    design = {"rounds": 1, "curricula": ["aligned", "misaligned"], "rotations": ["rotated"]}
    about = {"contrast": "aligned-misaligned", "rotation": "rotated", "expect": "positive"}
    hypotheses = [about | {"cues": "novel"}, about | {"model": "m", "parameter": "recall"}]
    study = new_study(tmp_path / "study", design=design, analysis={"hypotheses": hypotheses})
    people = fill(study, 9, design["curricula"], design["rotations"])
    for seed in range(8):
        people.append(
            add_participant(study, "aligned", "rotated", seed, lambda *_: (0, 3.4), automated=True)
        )
    recall = iter(np.r_[np.linspace(0.6, 0.84, 9), np.linspace(0.2, 0.4, 9), np.zeros(8)])
    add_model(
        study,
        "m-fitted",
        people,
        parameters=lambda: {"recall": next(recall)},
        details=lambda who: {"flat": ["recall"] * (who == people[0])},
    )
    text = read(study)
    top = first_screen(text)
    assert "Both hypotheses are supported." in top
    assert re.search(r"H2: Fitted recall is higher in aligned .*? \+0.435 \[.*?\] 17 1 flat", top)
    assert re.search(
        r"unequal shares \(p = .02\d\), from 0 of 9 in rotated misaligned to 8 of 17", top
    )
    changed = "With the 8 excluded finishers kept, H2 would be undecided."
    assert changed in top and text.count(changed) == 2
    kept = pd.read_csv(tmp_path / "out/tables/hypotheses_without_exclusions.csv")
    assert list(kept.n) == [26, 25]
    assert re.search(r"H1 supported .*?n = 18 supported .*?n = 26 H2 supported", text)


def test_the_networks_of_a_stored_run_are_a_random_effect(tmp_path):
    study = new_study(tmp_path, design={"rounds": 1})
    people = fill(study, 6, ["blocked", "interleaved"], ["rotated"])
    answered = iter(np.repeat(range(12), study.settings.design.trial_count))
    add_model(
        study,
        "network",
        people,
        lambda trial: trial.cell if next(answered) in (0, 3) else Cell(0, 0),
        details=lambda who: {"network_seed": people.index(who) % 3},
    )
    trials = load_trials(study)
    random, fixed = (differences(t).iloc[0] for t in (trials, trials.drop(columns="network_seed")))
    assert (random.method, random.df, random.estimate) == ("networks", 2, fixed.estimate)
    assert random.ci_high > fixed.ci_high


def test_the_task_is_drawn_and_described_from_imported_peoples_own_trials(tmp_path, read):
    elsewhere = new_study(tmp_path / "study", design={"rounds": 1, "repeats": 3})
    add_participant(elsewhere)
    drawn = []
    text = read(replace(elsewhere, settings=preset_settings("forgetting")), drawn)
    [task] = [each for each in drawn if "round 1" in [t.get_text() for t in each.axes[0].texts]]
    assert [len(bars.get_paths()) for bars in task.axes[0].collections] == [27]
    assert "the 16 novel cues never do" in text and "eight extra cues" not in text


def test_pooling_different_designs_is_stated(study, read):
    add_participant(study)
    assert "different designs" not in read(study)
    add_participant(study, hit_radius=1.0)
    assert "different designs" in read(study)


def test_the_flow_counts_everyone_once(study):
    for status in tables.Status:
        add_participant(study, status=status)
    add_participant(study, status="active", automated=True)
    add_participant(study, automated=True, median_rt_ms=1)
    flow = participant_flow(load_participants(study))
    assert dict(zip(flow.outcome, flow.n, strict=True)) == {
        "did not start the task": 1,
        "failed the comprehension check": 1,
        "withdrew": 1,
        "did not finish": 2,
        "excluded: automated browser": 1,
        "analysed": 1,
    }


def test_no_label_lies_over_an_interval():
    counts = {("novel", name, "unrotated"): [0] * 5 for name in ("blocked", "interleaved")}
    (ax,) = effects_side_by_side(effects(count_table(human=counts)), {"human": "k"}).axes
    assert [text.get_text() for text in ax.texts] == ["floor"]
    label, interval = ax.texts[0].get_window_extent(), ax.lines[0].get_window_extent()
    assert interval.x1 < label.x0 < label.x1 < ax.get_window_extent().x1
