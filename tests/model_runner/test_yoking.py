import json
import shutil
import sqlite3
import struct
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from sqlalchemy import delete, func, insert, select, update

from model_runner.learner import Answer, Learner, Options
from model_runner.yoking import dry_run, yoke
from study.errors import UserError
from study.folder import open_study
from study.storage import tables
from study.storage.database import snapshot, transaction
from study.storage.tables import Source
from study.task.grid import Rotation
from tests.studies import add_participant


class Memoriser(Learner):
    """Repeats the feedback that it has had for a cue, and otherwise has no valid answer."""

    batch_size = 2

    def __init__(self, name="memoriser", options=Options(), meanwhile=lambda scripts: None):  # noqa: B008
        super().__init__(name, options)
        self.meanwhile, self.met = meanwhile, []

    def answer(self, scripts):
        return [list(self.follow(script)) for script in scripts]

    def details(self, script):
        """Called once for each participant who has been answered, and not by the leak check."""
        self.meanwhile([script])
        self.met.append(script.key)
        return {"trials": len(script.steps)}

    def follow(self, script):
        known = {}
        for step in script.steps:
            numbers = known.get(step.cue)
            yield Answer(numbers, tuple(float(numbers == at) for at in script.locations))
            known[step.cue] = step.feedback or numbers

    def dry_run(self, scripts):
        return f"{len(list(scripts))} scripts"


def rows(study, table, **where):
    with snapshot(study.engine) as db:
        return db.execute(select(table).filter_by(**where)).all()


def erase(study, participant):
    with transaction(study.engine) as db:
        db.execute(delete(tables.trials).filter_by(participant=participant))
        db.execute(update(tables.participants).filter_by(id=participant).values(status="withdrawn"))


@pytest.mark.parametrize("rotation", list(Rotation))
def test_answers_are_scored_as_points_in_the_arena(study, rotation):
    add_participant(study, rotation=rotation)
    done = yoke(study, Memoriser())
    assert (done.added, done.invalid) == (1, 41)
    for trial, answer in zip(
        *(rows(study, t) for t in (tables.trials, tables.model_answers)), strict=True
    ):
        known = trial.phase == "study" and trial.round == 2
        assert answer.correct == known
        expected = (trial.target_x, trial.target_y) if known else (None, None)
        assert (answer.response_x, answer.response_y) == expected
        assert sum(struct.unpack("<25f", answer.probabilities)) == known


def test_the_hit_radius_is_the_participants_own(study):
    class Centre(Learner):
        def answer(self, scripts):
            return [[Answer((2, 2)) for _ in script.steps] for script in scripts]

    strict, lenient = add_participant(study), add_participant(study, hit_radius=1.1)
    yoke(study, Centre("centre", Options()))
    assert len(rows(study, tables.model_answers, participant=strict, correct=True)) == 2
    assert len(rows(study, tables.model_answers, participant=lenient, correct=True)) == 10


def test_only_finishers_of_one_source_are_yoked_and_flagged_ones_too(study):
    people = {add_participant(study), add_participant(study, automated=True)}
    bot = add_participant(study, source="simulated")
    add_participant(study, source="preview")
    add_participant(study, status="active")
    learner = Memoriser()
    assert yoke(study, learner).source is Source.HUMAN
    assert set(learner.met) == people
    yoke(study, learner, Source.SIMULATED)
    assert set(learner.met) == people | {bot}


def test_running_again_does_only_what_is_missing(study):
    add_participant(study)
    yoke(study, Memoriser())
    newcomer, again = add_participant(study, seed=1), Memoriser()
    assert dry_run(study, again) == "1 scripts"
    done = yoke(study, again)
    assert (again.met, done.added, done.done_before) == ([newcomer], 1, 1)
    assert "already" in dry_run(study, again)


def test_a_run_is_extended_when_somebody_has_more_trials(study):
    returner, _ = add_participant(study), add_participant(study, seed=1)
    later = [row._asdict() for row in rows(study, tables.trials, participant=returner)[25:]]
    answered = [row._asdict() for row in rows(study, tables.responses, participant=returner)[25:]]
    with transaction(study.engine) as db:
        for table in tables.responses, tables.trials:
            db.execute(delete(table).filter_by(participant=returner).where(table.c.trial > 25))
    yoke(study, Memoriser())
    with transaction(study.engine) as db:
        db.execute(insert(tables.trials), later)
        db.execute(insert(tables.responses), answered)
    done = yoke(study, Memoriser())
    assert (done.label, done.added, done.done_before) == ("memoriser", 1, 1)
    assert len(rows(study, tables.model_answers, participant=returner)) == 50


def test_other_settings_get_their_own_label_and_keep_it(study):
    add_participant(study)
    labels = [
        yoke(study, Memoriser(options=replace(Options(), seed=s))).label for s in (1, 2, 1, 2)
    ]
    assert labels == ["memoriser", "memoriser#2"] * 2
    assert [run.identity["seed"] for run in rows(study, tables.runs)] == [1, 2]


def test_a_yoking_records_versions_and_a_hash_of_the_trials(study):
    first, twin, other = (add_participant(study, seed=seed) for seed in (1, 1, 2))
    yoke(study, Memoriser())
    yokings = {row.participant: row for row in rows(study, tables.yokings)}
    assert yokings[first].trials_hash == yokings[twin].trials_hash != yokings[other].trials_hash
    assert yokings[first].details == {"trials": 50}
    assert {"curriculab", "torch", "python"} <= set(yokings[first].versions)


def test_a_failure_keeps_the_finished_batches(study):
    people = [add_participant(study, seed=seed) for seed in range(5)]

    def fail_on_the_third(scripts):
        if scripts[0].key == people[2]:
            raise UserError("out of credit")

    with pytest.raises(UserError, match="out of credit"):
        yoke(study, Memoriser(meanwhile=fail_on_the_third))
    assert len(rows(study, tables.model_answers)) == 2 * 50
    assert yoke(study, Memoriser()).added == 3


def test_a_refused_script_stops_the_run_before_it_starts(study):
    class Fussy(Memoriser):
        def check(self, scripts):
            raise UserError(f"{len(list(scripts))} are too long")

    for seed in range(3):
        add_participant(study, seed=seed)
    with pytest.raises(UserError, match="3 are too long"):
        yoke(study, Fussy())
    assert rows(study, tables.runs) == []


def test_nothing_is_stored_for_someone_who_withdraws_during_the_run(study):
    people = [add_participant(study, seed=seed) for seed in range(4)]

    def withdraw_two(scripts):
        for participant in people[0], people[3]:  # one being answered, and one still waiting
            erase(study, participant)

    assert yoke(study, Memoriser(meanwhile=withdraw_two)).added == 2
    assert {row.participant for row in rows(study, tables.yokings)} == set(people[1:3])


def test_two_runs_at_once_store_each_participant_once(study):
    for seed in range(3):
        add_participant(study, seed=seed)
    assert yoke(study, Memoriser(meanwhile=lambda scripts: yoke(study, Memoriser()))).added == 0
    with snapshot(study.engine) as db:
        assert db.scalar(select(func.count()).select_from(tables.model_answers)) == 3 * 50


def test_a_study_without_finishers_says_what_to_do(study):
    with pytest.raises(UserError, match="rehearse"):
        yoke(study, Memoriser())
    add_participant(study, status="active")
    with pytest.raises(UserError, match="--simulated"):
        yoke(study, Memoriser())


def test_a_run_stores_the_learners_description(study):
    add_participant(study)
    yoke(study, Memoriser())
    assert rows(study, tables.runs)[0].description == Memoriser.__doc__


def test_the_first_releases_runs_are_described_by_kind_and_not_by_their_keys(tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "released" / "0.1.0", tmp_path / "old")
    wording = {"question": "{colour} {animal} :", "answer": "{x} {y}", "instruction": ""}
    others = {
        "hf:tiny": {"format": wording | {"chat": False}, "context": "history"},
        "network-frozen": {},
        "mine": {"context": 0.5, "architecture": "mlp"},
    }
    with closing(sqlite3.connect(folder / "study.db", isolation_level=None)) as db:
        db.executescript((folder / "study.sql").read_text())
        for name, identity in others.items():
            db.execute("INSERT INTO runs VALUES (NULL,?,?,?,0)", (name, name, json.dumps(identity)))
    said = {run.learner: run.description for run in rows(open_study(folder), tables.runs)}
    assert "2-layer transformer (seed 1), metalearned for at most 9 steps" in said["network"]
    assert "took 1 Adam step on that cue" in said["network"]
    assert "every feedback trial so far, as running text" in said["hf:tiny"]
    assert said["mine"] == said["network-frozen"] == ""


def test_a_limit_spreads_over_conditions_and_picks_the_same_people_each_time(study):
    add_participant(study, "blocked", automated=True)
    blocked = [add_participant(study, "blocked") for _ in range(4)]
    others = [add_participant(study, "interleaved"), add_participant(study, "blocked", "rotated")]
    learner = Memoriser()
    assert yoke(study, learner, limit=4).added == 4
    assert set(learner.met) == {*blocked[:2], *others}
    assert yoke(study, learner, limit=4).added == 0
    assert yoke(study, learner, limit=99).added == 3
