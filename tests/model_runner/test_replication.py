import csv
from dataclasses import replace

import pytest

from curriculab import Study
from model_runner import registry
from model_runner.jobs import Local
from model_runner.learner import Answer, Learner, Options
from model_runner.replication.episodes import CONTROL_TASKS, draw_episodes
from model_runner.replication.protocol import Replication
from study.errors import UserError
from study.settings import Settings
from study.settings.design import Design
from study.task.curricula import CURRICULA
from study.task.mappings import Split, orders
from tests.model_runner.tiny import tiny

pytestmark = pytest.mark.usefixtures("own_cache")
NETWORK = Replication("network", Options(tiny(), device="cpu"), seeds=[1, 2], episodes=2)


class Reasoner(Learner):
    """Takes each number from an example that shares the feature which seems to set it."""

    def answer(self, scripts):
        return [[self.infer(s, step.cue) for step in s.steps if step.asked] for s in scripts]

    def infer(self, script, cue):
        shown = [step for step in script.steps if step.feedback]
        numbers = []
        for axis in 0, 1:
            for feature in 0, 1:
                pairs = {(step.cue[feature], step.feedback[axis]) for step in shown}
                if len(pairs) == 5:
                    numbers.append(dict(pairs)[cue[feature]])
        return Answer(tuple(numbers)) if len(numbers) == 2 else Answer(None, text="=no idea")


def read(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def tables(folder):
    return {path.name: path.read_bytes() for path in folder.glob("*.csv")}


def run(replication, out):
    """Run it here, and say how many jobs were left to do."""
    counts = []
    replication.run(out, Local(1), lambda _name, done, total: counts.append(total - done))
    return counts[0]


def test_results_have_the_public_columns_and_every_cell(tmp_path):
    run(NETWORK, tmp_path)
    rows = read(tmp_path / "results.csv")
    columns = "learner seed episode rotation curriculum stage cues correct total"
    assert list(rows[0]) == columns.split()
    cells = {tuple(row.values())[:-2] for row in rows}
    assert len(rows) == len(cells) == 2 * 2 * 2 * (8 + 4) * 2
    assert {(row["cues"], row["total"]) for row in rows} == {("study", "9"), ("novel", "16")}
    assert {row["rate"] for row in read(tmp_path / "sweep.csv")} == {
        "0.01",
        str(tiny().network.finetuning.rate),
    }


def test_an_interrupted_run_resumes_to_the_table_that_other_processes_give(tmp_path, monkeypatch):
    def interrupt(_name, done, _total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        NETWORK.run(tmp_path / "broken", Local(1), interrupt)
    assert run(NETWORK, tmp_path / "broken") == 8 - 3
    monkeypatch.setenv("CURRICULAB_CACHE", str(tmp_path / "another cache"))
    NETWORK.run(tmp_path / "whole", Local(2))
    assert tables(tmp_path / "broken") == tables(tmp_path / "whole")


def test_only_jobs_whose_inputs_changed_are_done_again(tmp_path):
    one = replace(NETWORK, seeds=[1], episodes=1)
    assert [run(one, tmp_path), run(one, tmp_path)] == [4, 0]
    assert run(replace(one, episodes=2), tmp_path) == 2
    assert run(replace(one, split=Split.VALIDATION), tmp_path) == 2
    assert run(replace(one, seeds=[1, 2]), tmp_path) == 4
    other_rule = Options(tiny(finetuning={"epsilon": 1}), device="cpu")
    assert run(replace(one, options=other_rule), tmp_path) == 3


@pytest.mark.parametrize("damage", [lambda t: t[:99], lambda t: t.replace(": 16", ": 17", 1)])
def test_a_damaged_job_is_reported_and_done_again(damage, tmp_path, caplog):
    one = replace(NETWORK, seeds=[1], episodes=1)
    run(one, tmp_path)
    before, [part] = tables(tmp_path), (tmp_path / "jobs").glob("network-1-*")
    part.write_text(damage(part.read_text()))
    assert run(one, tmp_path) == 1
    assert "damaged" in caplog.text
    assert tables(tmp_path) == before


def test_any_learner_gets_the_few_shot_stage(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.LEARNERS, "reasoner", f"{__name__}:Reasoner")
    (tmp_path / "jobs").mkdir()
    (tmp_path / "curves.csv").write_text("left by the network")
    run(Replication("reasoner", Options(), [1], 2), tmp_path)
    rows = read(tmp_path / "results.csv")
    assert len(rows) == 16
    for row in rows:
        solvable = row["rotation"] == "unrotated"
        assert (row["stage"], row["cues"], row["total"]) == ("few-shot", "novel", "16")
        assert (row["correct"] == "16") == solvable
    assert {row["text"] for row in read(tmp_path / "answers.csv")} == {"", "'=no idea"}
    assert not (tmp_path / "curves.csv").exists()


def test_the_learner_interface_and_the_stacked_path_agree(tmp_path):
    for model in "network", "network-frozen":
        run(replace(NETWORK, model=model, episodes=5, seeds=[1]), tmp_path / model)
    direct, yoked = (
        {
            tuple(row.values())[1:]
            for row in read(tmp_path / model / "results.csv")
            if (row["learner"], row["stage"], row["cues"]) == (model, "few-shot", "novel")
        }
        for model in ("network", "network-frozen")
    )
    assert direct == yoked
    assert any(row[-2] != "0" for row in direct)


@pytest.mark.parametrize("split", [Split.HELD_OUT, Split.VALIDATION])
def test_an_episodes_conditions_share_one_mapping_from_the_right_split(split):
    for number in range(1, 6):
        episodes = draw_episodes(Design(), 1, [number], split)
        [mapping] = {frozenset((t.cell, t.cue) for t in episode.trials) for episode in episodes}
        diagonal = [dict(mapping)[i, i] for i in range(5)]
        assert tuple(zip(*diagonal, strict=True)) in orders(split)
        assert len(episodes) == 8


def test_someone_elses_files_are_never_replaced(tmp_path):
    (tmp_path / "results.csv").write_text("precious")
    with pytest.raises(UserError, match="another --out"):
        Study().replicate(tmp_path)
    assert (tmp_path / "results.csv").read_text() == "precious"


@pytest.mark.parametrize("model", ["network", "network-frozen"])
def test_a_curriculum_added_since_the_last_run_is_replicated(model, tmp_path):
    replication = replace(NETWORK, model=model, seeds=[1], episodes=1)
    run(replication, tmp_path)
    orders = {"threes": 3, "late": ["interleaved", "blocked"]}
    design = Design(curriculum={n: {"cells": "cross", "order": o} for n, o in orders.items()})
    options = Options(tiny().model_copy(update={"design": design}), device="cpu")
    run(replace(replication, options=options), tmp_path)
    assert {row["curriculum"] for row in read(tmp_path / "results.csv")} == {*CURRICULA, "threes"}


def test_controls_add_four_tasks_and_change_nothing_in_the_papers_tables(tmp_path):
    one = replace(NETWORK, seeds=[1], episodes=1)
    run(one, tmp_path)
    before = tables(tmp_path)
    assert run(replace(one, controls=True), tmp_path) == 5
    assert before.items() < tables(tmp_path).items()
    rows = read(tmp_path / "control-results.csv")
    assert {row["rotation"] for row in rows} == {"unrotated", "shifted", "rotated", "scrambled"}
    assert len(rows) == 4 * (4 + 2) * 2
    extra = {(row["cues"], row["total"]) for row in read(tmp_path / "control-extra.csv")}
    assert extra == {("study", "9"), ("extra", "8"), ("novel", "8")}
    assert {row["rotation"] for row in read(tmp_path / "control-paper.csv")} == {
        "shifted",
        "scrambled",
    }
    run(one, tmp_path)
    assert tables(tmp_path) == before


def test_the_controls_differ_from_the_unrotated_task_only_in_their_numbers():
    episodes = draw_episodes(Design(), 1, [1], Split.HELD_OUT, ["blocked"], CONTROL_TASKS)
    usual, shifted, _, scrambled = (
        {trial.cue: one.task.numbers(trial.cell) for trial in one.trials} for one in episodes
    )
    assert shifted == {cue: (x + 4, y + 4) for cue, (x, y) in usual.items()}
    assert list(scrambled) == list(usual)
    assert sorted(scrambled.values()) == sorted(usual.values())
    assert scrambled != usual
    for numbers, correct in (shifted, [9, 16]), (usual, [0, 0]):
        rows = episodes[1].results("", "", episodes[1].by_trial(numbers.values()))
        assert [row["correct"] for row in rows] == correct


def test_a_model_that_can_be_fine_tuned_gets_that_stage(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.LEARNERS, "forgetful", "tests.model_runner.tiny:Forgetful")
    replication = Replication("forgetful", Options(), [1], 1, finetune=True)
    assert run(replication, tmp_path) == 1 + 6
    assert run(replace(replication, episodes=2), tmp_path) == 1 + 6
    curve = [
        (row["step"], row["correct"])
        for row in read(tmp_path / "curves.csv")
        if [row[k] for k in ("episode", "rotation", "curriculum", "group")]
        == ["2", "scrambled", "blocked", "A"]
    ]
    assert curve == list(zip("01234", "05550", strict=True))


def test_fine_tuning_is_refused_where_an_inexact_answer_could_hit(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.LEARNERS, "forgetful", "tests.model_runner.tiny:Forgetful")
    wide = Options(Settings(design={"hit_radius": 0.71}))
    with pytest.raises(UserError, match="hit_radius"):
        run(Replication("forgetful", wide, [1], 1, finetune=True), tmp_path)


@pytest.mark.parametrize("option", ["controls", "finetune"])
def test_an_option_that_does_not_suit_the_model_is_refused(option, tmp_path):
    with pytest.raises(UserError, match=f"--{option}"):
        run(replace(NETWORK, model="network-frozen", **{option: True}), tmp_path)
    assert not list(tmp_path.glob("jobs"))


class OneOff(Reasoner):
    """Answers one step away from the right place."""

    def infer(self, script, cue):
        x, y = super().infer(script, cue).numbers or (99, 99)
        return Answer((x + 1, y))


def test_answers_are_scored_by_the_studys_hit_radius(tmp_path, monkeypatch):
    monkeypatch.setitem(registry.LEARNERS, "one-off", f"{__name__}:OneOff")
    for radius, correct in (0.9, "0"), (1.1, "16"):
        options = Options(Settings(design={"hit_radius": radius}))
        run(Replication("one-off", options, [1], 1), tmp_path)
        rows = read(tmp_path / "results.csv")
        assert {row["correct"] for row in rows if row["rotation"] == "unrotated"} == {correct}


def test_a_rival_account_gets_the_few_shot_stage(tmp_path):
    run(Replication("additive", Options(), [1], 1), tmp_path)
    answers = read(tmp_path / "answers.csv")
    assert len(answers) == 8 * 16
    assert all(row["answer_1"] for row in answers)
