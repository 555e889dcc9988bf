"""A user's model, from its file to stored answers."""

import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import select, update

from model_runner import identity
from model_runner.fitting import fit, fitted_run
from model_runner.jobs import Local, Slurm
from model_runner.language.hosted import HostedModel
from model_runner.learner import Answer, OnlineLearner, Options
from model_runner.registry import load_learner, resolve
from model_runner.replication.protocol import Replication
from model_runner.runs import Run
from model_runner.simulation import draw_participants
from model_runner.yoking import yoke
from study.errors import UserError
from study.folder import open_study
from study.model_files import model_files
from study.settings.design import Design
from study.storage import tables
from study.storage.database import snapshot, transaction
from tests.model_runner.language.stand_ins import StandIn, completion
from tests.model_runner.own_model import LOOKUP, MEMORISER, TABLE
from tests.studies import add_participant, new_study


@pytest.fixture(autouse=True)
def people(study, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return [add_participant(study, seed=seed) for seed in range(2)]


def load(study, source=LOOKUP, name="models.py:Lookup", table="", file="models.py"):
    (study.folder / file).write_text(source, encoding="utf-8")
    (study.folder / "study.toml").write_text(f"format = 1\n{table}", encoding="utf-8")
    return load_learner(name, Options(open_study(study.folder).settings, folder=study.folder))


def edited(old, new, source=LOOKUP):
    assert old in source
    return source.replace(old, new)


def rows(study, table):
    with snapshot(study.engine) as db:
        return db.execute(select(table).order_by(*table.primary_key)).all()


def test_the_study_file_names_a_model_and_sets_its_parameters(study):
    yoke(study, load(study, name="mine", table=TABLE))
    [run] = rows(study, tables.runs)
    assert run.learner == "mine"
    assert run.description.endswith("otherwise guesses. Its parameters were recall = 0.8.")
    best = [np.frombuffer(a.probabilities, "<f4").max() for a in rows(study, tables.model_answers)]
    assert sorted(set(np.round(best, 3).tolist())) == pytest.approx([0.04, 0.808])


def test_an_edit_starts_a_new_run_and_a_comment_does_not(study):
    (study.folder / "my_constants.py").write_text("SURE = 1")
    source = "import my_constants\n" + edited("self.recall", "my_constants.SURE * self.recall")
    labels = [
        yoke(study, load(study, text, "mine", table)).label
        for text, table in [
            (source, TABLE),
            ("\ufeff# A comment\r\n" + source.replace("\n", "\r\n"), TABLE),
            (source, edited("0.8", "0.7", TABLE)),
            (edited("in self.seen:", "in self.seen and cue.colour:", source), TABLE),
        ]
    ]
    (study.folder / "my_constants.py").write_text("SURE = 0.5")
    labels.append(yoke(study, load(study, source, "mine", TABLE)).label)
    assert labels == ["mine", "mine", "mine#2", "mine#3", "mine#4"]


def test_a_worker_prepares_its_own_copy_of_the_model(study):
    prepares = "    def prepare(self, progress):\n        self.known = {}\n\n    def start(self"
    source = edited(
        "self.seen = {}", "self.seen = dict(self.known)", edited("    def start(self", prepares)
    )
    fit(study, load(study, source), pool=Local(2))
    assert len(rows(study, tables.yokings)) == 2


@pytest.mark.parametrize("where", ["processes", "submitit"])
def test_jobs_load_the_file_and_give_the_same_answers(study, where, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    monkeypatch.chdir(study.folder)
    source = edited("    recall = ", "    batch_size = 1\n    recall = ")
    pool = Local(2) if where == "processes" else Slurm(tmp_path / "jobs", executor="local")
    yoke(study, load(study, source, "study.py:Lookup", file="study.py"), pool=pool)
    yoke(study, load(study, source))
    answers = rows(study, tables.model_answers)
    there, here = ([(a.response_x, a.probabilities) for a in answers if a.run == r] for r in (1, 2))
    assert len(here) == 100
    assert there == here


def test_a_model_can_live_in_a_package(study):
    (package := study.folder / "my_lab").mkdir()
    (package / "__init__.py").write_text("from .memory import Lookup")
    yoke(study, load(study, name="my_lab:Lookup", file="my_lab/memory.py"))
    assert set(model_files(study)) == {"my_lab/__init__.py", "my_lab/memory.py"}


HELPED = "import certainty\n" + edited("self.recall", "(self.recall * certainty.SURE)")


def chances(study, run=1):
    return [row.probabilities for row in rows(study, tables.model_answers) if row.run == run]


@pytest.fixture
def own_modules():
    yield
    for name in "certainty", "helped":
        sys.modules.pop(name, None)


@pytest.mark.parametrize("name", ["helped.py:Lookup", "helped:Lookup"])
def test_a_name_gives_the_code_that_its_studys_files_hold_now(study, tmp_path, name, own_modules):
    def run(where, sure):
        (where.folder / "certainty.py").write_text(f"SURE = {sure}")
        yoke(where, load(where, HELPED, name, file="helped.py"))
        return max(np.frombuffer(b"".join(chances(where, len(rows(where, tables.runs)))), "<f4"))

    add_participant(other := new_study(tmp_path / "other"))
    surest = [run(study, "1"), run(study, "0.5"), run(other, "0.25")]
    assert surest == pytest.approx([0.04 + 0.96 * 0.9 * sure for sure in (1, 0.5, 0.25)])


def test_workers_run_an_imported_class_as_it_is_in_memory(study, own_modules):
    (study.folder / "certainty.py").write_text("SURE = 1")
    (study.folder / "helped.py").write_text(HELPED)
    sys.path.append(str(study.folder))
    learner = load_learner(import_module("helped").Lookup, Options())
    (study.folder / "certainty.py").write_text("SURE = 0.5")
    learner.batch_size = 1
    yoke(study, learner, pool=Local(2))
    yoke(study, load(study))
    assert chances(study, 1) == chances(study, 2) != []


def test_backups_are_told_of_the_files_without_running_them(study):
    yoke(study, load(study, name="ran.py:Lookup", file="ran.py"))
    for name, text in {
        "named.py": "raise SystemExit\nimport numpy, helper",
        "helper.py": "def later():\n    from deeper import thing",
        "deeper.py": "not Python at all",
        "unrelated.py": "",
        "../shared.py": "",
    }.items():
        (study.folder / name).write_text(text)
    kinds = ["named.py:A", "../shared.py:B", "gone.py:C", "network", "hf:gpt2"]
    table = "".join(f'[learners.m{n}]\nkind = "{kind}"\n' for n, kind in enumerate(kinds))
    (study.folder / "study.toml").write_text(table)
    assert set(model_files(open_study(study.folder))) == {
        *("ran.py", "named.py", "helper.py", "deeper.py"),
        f"models-from-elsewhere/{study.folder.parent.name}/shared.py",
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "return chances",
            "return chances * 0 + 5",
            r"line 14: `predict` gave a probability of 5,",
        ),
        ("return chances", "return chances * np.nan", "a probability of nan"),
        ("return chances", "return chances[:24]", r"shape \(24,\), where \(25,\)"),
        ("return chances", "return chances / 2", "sum to 0.5"),
        ("return chances", "return", "None in place of 25 probabilities"),
        ("= location", "= 1 / 0", r"models.py, line 22, at `.*`: ZeroDivisionError"),
        ("= location", "= = location", "models.py, line 22: SyntaxError"),
        ("= location", "= exit(3)", "line 22.*SystemExit"),
        ("import numpy", "import nummpy", "line 1.*No module named 'nummpy'"),
        ("0.9, low", "9, low", "line 9.*between low and high"),
        ("def observe", "def learn", "class Lookup: it needs to define observe"),
        ("self, cue, location", "self, cue", "class Lookup: TypeError"),
        ("recall", "lapse", "lapse is reserved"),
        ("class Lookup", "class LookUp", "no class named Lookup. Did you mean LookUp"),
        ("Lookup(OnlineLearner)", "Lookup", "should be a subclass"),
        ("def start(self):\n        self.seen", "seen", "fails the leak check"),
        ("def start(", "def __init__(self, *_): pass\n    def start(", "must call super"),
        ("def start(", "label = 'human'\n    def start(", "how tables name participants"),
        ("def start(", "label = 'my-fitted'\n    def start(", "or a fitted model"),
    ],
)
def test_a_mistake_is_named_and_stores_nothing(study, old, new, message):
    with pytest.raises(UserError, match=message):
        yoke(study, load(study, edited(old, new)))
    assert rows(study, tables.runs) == []


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ("Answer((2, 2), [5.0] * 25)", "a probability of 5,"),
        ("Answer((2, 2), [0.5] * 25)", "sum to 12.5"),
        ("Answer((2, 2), [0.1] * 3)", r"shape \(3,\)"),
        ("Answer((2, float('nan')))", "in place of two numbers"),
        ("(2, 2)", "in place of an Answer"),
        ("from [Answer(None)] * 2", "100 answers to 50 asked steps"),
        ("Answer(step.feedback)", "fails the leak check, because its answer to trial 1"),
        ("Answer(step.feedback if step.cue in known else None)", "fails the leak check"),
        ("Answer(next((s.feedback for s in script.steps if s.cue == step.cue), None))", "leak"),
        ("Answer(step.feedback or random.choice(script.locations))", "fails the leak check"),
        ("Answer(step.feedback if random.random() < 0.9 else None)", "fails the leak check"),
        (
            "Answer((2, 2),"
            " [0.039 + 0.001 * (place == step.feedback) for place in script.locations])",
            "fails the leak check, because its answer to trial 1",
        ),
    ],
)
def test_a_learner_of_whole_scripts_is_checked_too(study, new, message):
    source = "import random\n" + edited("Answer(known.get(step.cue))", new, MEMORISER)
    with pytest.raises(UserError, match=message):
        yoke(study, load(study, source, "models.py:Memoriser"))
    assert rows(study, tables.runs) == []


@pytest.mark.parametrize(
    "new",
    [
        "Answer(known.get(step.cue))",
        "Answer(known.get(step.cue) or random.Random(script.key).choice(script.locations))",
        "Answer(np.array([2, 2]), np.full(25, 0.04, 'float32'))",
    ],
)
def test_an_honest_learner_passes(study, new):
    source = "import random, numpy as np\n" + edited("Answer(known.get(step.cue))", new, MEMORISER)
    assert yoke(study, load(study, source, "models.py:Memoriser")).added == 2


def test_a_faint_memory_of_earlier_participants_is_a_leak(study):
    source = edited("def start(self):\n        self.seen", "seen", edited("0.9, low", "0.1, low"))
    with pytest.raises(UserError, match="afresh for each participant"):
        yoke(study, load(study, source))


def test_an_error_at_a_later_participant_keeps_the_earlier_answers(study, people):
    source = edited("known = {}", f"known = {{}}; assert script.key != {people[1]!r}", MEMORISER)
    with pytest.raises(UserError, match=r"line 11.*AssertionError"):
        yoke(study, load(study, source, "models.py:Memoriser"))
    assert len(rows(study, tables.yokings)) == 1
    mended = yoke(study, load(study, MEMORISER, "models.py:Memoriser"))
    assert (mended.label, mended.added, mended.done_before) == ("models.py:Memoriser", 1, 1)


def test_an_error_at_a_later_participant_keeps_the_earlier_fits(study, people):
    fails = f"    def details(self, script):\n        assert script.key != {people[1]!r}\n"
    source = edited("    def start(", f"{fails}        return {{}}\n\n    def start(")
    with pytest.raises(UserError, match="AssertionError"):
        fit(study, load(study, edited("high=1", "high=1, grid=np.arange(2)", source)), pool=Local())
    mended = fit(study, load(study, edited("high=1", "high=1, grid=(0, 1)")), pool=Local())
    assert (mended.label, mended.added, mended.done_before) == ("models.py:Lookup-fitted", 1, 1)


def test_a_parameter_that_the_model_calls_idle_is_not_refused(study):
    idle = "    def idle_parameters(self, script):\n        return {'recall'}\n\n    def start("
    source = edited("    def start(", idle, edited("self.recall", "0.9"))
    assert fit(study, load(study, source), pool=Local()).added == 2


@pytest.mark.parametrize(
    ("member", "weight"),
    [
        ("def prepare(self, progress): self.weight = np.random.random()", "self.weight"),
        ("weight = np.random.random()", "self.weight"),
        ("met = []", "(self.met.append(1) or 1 / len(self.met) ** 0.5)"),
    ],
)
def test_a_model_that_another_run_would_not_repeat_is_refused(study, member, weight):
    source = edited("    recall = ", f"    {member}\n    recall = ")
    source = edited("return chances", f"return 0.04 + {weight} * (chances - 0.04)", source)
    with pytest.raises(UserError, match="needs the same answers"):
        yoke(study, load(study, source))


def test_only_what_changes_a_models_answers_starts_a_new_run(study):
    neutral = edited("    recall = ", "    doubt = Parameter(0, low=0, high=1)\n    recall = ")
    neutral = edited("self.recall", "(self.recall * (1 - self.doubt))", neutral)
    first = Run.of(load(study, LOOKUP + MEMORISER))
    assert Run.of(load(study, LOOKUP + edited("known", "met", MEMORISER))) == first
    for source, label, added in (
        (LOOKUP, "", 2),
        (neutral, "", 0),
        (edited("(0,", "(0.5,", neutral), "#2", 2),
    ):
        done = yoke(study, load(study, source))
        assert (done.label, done.added) == (f"models.py:Lookup{label}", added)


def test_an_edit_that_changes_only_a_later_participants_answers_starts_a_new_run(study, people):
    rare = edited(
        "if step.feedback", f"if script.key != {people[1]!r} and step.feedback", MEMORISER
    )
    labels = [yoke(study, load(study, s, "models.py:Memoriser")).label for s in (MEMORISER, rare)]
    assert labels[1] == f"{labels[0]}#2"


@pytest.mark.parametrize("file", ["network/model.py", "language/prompts.py", "fitting/search.py"])
def test_our_own_code_is_part_of_a_runs_identity(file, monkeypatch):
    def identities():
        identity.our_code.cache_clear()
        return [fitted_run(load_learner(name, Options())).identity for name in names]

    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9")
    names, real = ["network-frozen", "openai:any"], identity.code_hash
    before = identities()
    with monkeypatch.context() as patch:
        patch.setattr(
            identity, "code_hash", lambda f, *more: "" if f.match(file) else real(f, *more)
        )
        changed = [old != new for old, new in zip(before, identities(), strict=True)]
    identity.our_code.cache_clear()
    assert changed == [not file.startswith("language"), not file.startswith("network")]


def test_an_edit_to_our_code_makes_nobody_pay_a_hosted_model_twice(study, monkeypatch):
    def run():
        return yoke(study, load(study, name="terse", table=table))

    table = '[learners.terse]\nkind = "openai:stand-in"\nformat = "instructed"'
    with StandIn(lambda body: asked.append(body) or completion(body, "2 2")) as server:
        asked = []
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        assert run().added == 2
        paid = len(asked)
        monkeypatch.setattr(identity, "our_code", lambda *_: "edited")
        again = run()
        monkeypatch.setattr(identity, "our_code", lambda *_: "misreads")
        monkeypatch.setattr(HostedModel, "_read", lambda *_: Answer((0, 0)))
        assert run().label == "terse#2"
    assert (again.label, again.added, len(asked)) == ("terse", 0, paid)


@pytest.mark.parametrize("command", [yoke, fit])
def test_a_run_from_the_last_release_stands_and_is_added_to_only_if_it_repeats(study, command):
    def as_released():
        [run] = rows(study, tables.runs)
        old = Run(run.learner, run.identity).without("code")
        with transaction(study.engine) as db:
            db.execute(
                update(tables.runs).values(identity=old.identity, fingerprint=old.fingerprint)
            )

    def again():
        done = command(study, load(study), pool=Local(1))
        return done.label.partition("#")[2], done.added

    again()
    as_released()
    add_participant(study, seed=2)
    assert again() == ("", 1)
    as_released()
    with transaction(study.engine) as db:
        db.execute(update(tables.model_answers).values(response_x=9))
    assert again() == ("", 0)
    add_participant(study, seed=3)
    assert again() == ("2", 4)


SCRIPT = """
from model_runner.fitting import fit
from model_runner.jobs import Local
from model_runner.learner import Options
from model_runner.registry import load_learner
from study.folder import open_study

for cell, workers in {cells!r}:
    exec(cell)
    done = fit(open_study({folder!r}), load_learner(Lookup, Options()), pool=Local(workers))
    print(done.label, done.added)
"""


def test_a_class_from_a_notebook_works_in_workers_and_is_known_by_its_code(study, tmp_path):
    cell = "def sure(x): return x * SURE\n" + edited("self.recall", "sure(self.recall)")
    cells = [(f"SURE = 1\n{cell}", 2), (f"\n\nSURE = 1 # again\n{cell}", 1), ("SURE = 0.5", 1)]
    (script := tmp_path / "unguarded.py").write_text(
        SCRIPT.format(cells=cells, folder=str(study.folder))
    )
    here = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    said = subprocess.check_output([sys.executable, script], text=True, env=here)
    assert said.splitlines() == ["Lookup-fitted 2", "Lookup-fitted 0", "Lookup-fitted#2 2"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("if cue in self.seen", "if cue in self.seen and np.random.random() < 0.5", "self.rng"),
        ("    recall = ", "    broadcasts = True\n    recall = ", "line 18.*ValueError"),
        ("self.recall", "0.9", "parameter recall changes nothing"),
        ("def start(", "def idle_parameters(self, _): pass\n    def start(", "Lookup: TypeError"),
        (
            "    def start(self):",
            "    def prepare(self, progress):\n        self.keeps = self.recall\n\n"
            "    def start(self):\n        self.recall = self.recall * self.keeps",
            "Read no parameter in __init__ or prepare",
        ),
        (
            "return chances",
            "return chances * (np.nan if self.recall == 0.25 else 1)",
            "nan.*parameters were recall = 0.25",
        ),
    ],
)
def test_what_cannot_give_a_likelihood_is_not_fitted(study, old, new, message):
    with pytest.raises(UserError, match=message):
        fit(study, load(study, edited(old, new)), pool=Local(1))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (edited("recall", "recal", TABLE), "recal is not a parameter.*are: recall"),
        (edited("0.8", "8", TABLE), r"learners.mine.recall = 8 should be from 0 to 1"),
        (edited("0.8", "true", TABLE), "learners.mine.recall"),
        (edited("0.8", "nan", TABLE), "learners.mine.recall"),
        (TABLE + "draws = 100000000", "draws = 100000000 should be a whole number from 1"),
        (TABLE + "batch_size = 0", "batch_size = 0 should be a whole number from 1"),
        (TABLE + 'draws = "many"', "learners.mine.draws should be a value like 16"),
        ('[learners.mine]\nkind = "hf:x"\ncontext = 3', "learners.mine.context"),
        (TABLE + 'fixed = ["rate"]', "rate is not a parameter"),
        (edited("models.py", "model.py", TABLE), "There is no file at"),
        (edited("models.py:Lookup", "mine", TABLE), "'mine' is not a model"),
        (edited("models.py", "no_such_package.x", TABLE), "no package named no_such_package"),
        (edited(".mine", ".human", TABLE), "learners.human.*Choose another name"),
    ],
)
def test_a_bad_table_is_named_by_its_key(study, table, message):
    with pytest.raises(UserError, match=message):
        yoke(study, load(study, name="mine", table=table))


def test_a_table_can_build_on_another_or_on_the_model_of_its_own_name(study):
    table = (
        '[learners.rule]\nkind = "rule"\nrecall = 1\n[learners.slow]\nkind = "rule"\nevidence = 30'
    )
    learner = load(study, name="slow", table=table)
    assert (learner.label, learner.recall, learner.evidence) == ("slow", 1, 30)


def test_a_table_can_set_a_models_other_settings(study):
    source = edited("    recall = ", '    mood = "calm"\n    recall = ')
    learner = load(study, source, "mine", TABLE + 'mood = "rash"\ndraws = 4\nbatch_size = 2')
    assert Run.of(learner).identity["attributes"] == {"mood": "rash", "draws": 4}
    assert (learner.mood, learner.draws) == ("rash", 4)
    table = '[language]\nreply_tokens = 9\n[learners.a]\nkind = "openai:x"\n'
    table += 'format = "instructed"\ntemperature = 1'
    (study.folder / "study.toml").write_text(table)
    language = resolve("a", Options(open_study(study.folder).settings))[2].settings.language
    assert (language.format, language.hosted.temperature, language.reply_tokens) == (
        "instructed",
        1,
        9,
    )


def test_replicate_takes_a_users_model(study, tmp_path):
    (study.folder / "models.py").write_text(MEMORISER)
    replication = Replication("models.py:Memoriser", Options(folder=study.folder), [1], 1)
    assert len(replication.run(tmp_path / "out")["answers"]) == 8 * 16


def test_a_pause_is_heard_before_its_trial():
    class Waits(OnlineLearner):
        def start(self):
            self.waited = 0

        def wait(self, seconds):
            self.waited += seconds

        def predict(self, cue):
            return np.arange(25) == self.waited

        def observe(self, cue, location):
            pass

    stages = [{"name": "a"}, {"name": "b", "pause_s": 20}]
    script = next(draw_participants(Design(stages=stages))).script
    [answers] = Waits("waits", Options()).answer([script])
    assert [a.numbers != answers[0].numbers for a in answers] == [False] * 25 + [True] * 25


def test_the_order_of_locations_differs_between_participants(study):
    class First(OnlineLearner):
        def predict(self, cue):
            return np.arange(25) == 0

        def observe(self, cue, location):
            pass

    drawn = draw_participants(study.settings.design)
    answers = First("first", Options()).answer([next(drawn).script for _ in range(4)] * 2)
    firsts = [own[0].numbers for own in answers]
    assert firsts[:4] == firsts[4:]
    assert len(set(firsts)) > 2


def test_a_learner_that_uses_chance_gives_a_mean_over_the_same_draws_at_any_value(study):
    stores = "if self.rng.random() < self.recall:\n            self.seen[cue] = location"
    learner = load(study, edited("self.seen[cue] = location", stores))
    script = next(draw_participants(study.settings.design)).script
    swept = learner.sweep(script, [{"recall": value} for value in (0.5, 0.501, 0.6)])
    second_round = swept[:, 25:34].max(axis=-1)
    assert second_round[0].min() > 0.05 and second_round[0].max() < 0.5
    assert np.all(np.diff(second_round, axis=0) > 0)
