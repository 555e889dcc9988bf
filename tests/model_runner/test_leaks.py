"""Nothing from a later trial, and no novel cue's location, reaches any learner.

A participant's twins are edited in the database, and the learner answers the scripts read from it.
"""

from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from random import Random
from zlib import crc32

import pytest
from sqlalchemy import update

from model_runner.engine import Runner
from model_runner.learner import Options
from model_runner.registry import LEARNERS, load_learner
from model_runner.runs import load_scripts
from model_runner.simulation import draw_participants
from study.settings.design import Design
from study.storage.database import transaction
from study.storage.tables import trials
from study.task.grid import Rotation
from tests.model_runner.tiny import tiny
from tests.studies import add_participant, new_study

CUT = 7
"""A study trial of the first round, whose cue is met for the first time."""


POOR_MEMORY = {"storing": 0.5, "lasting": 0.5}


def moved(where):
    """Move the trials' cells one step along both axes."""
    cells = {"cell_x": (trials.c.cell_x + 1) % 5, "cell_y": (trials.c.cell_y + 1) % 5}
    return update(trials).where(where).values(cells)


EDITS = {
    "nothing": update(trials).values(round=trials.c.round),
    "later trials": moved(trials.c.trial > CUT).values(colour="red", phase="study"),
    "feedback from the cut on": moved(trials.c.trial >= CUT),
    "novel locations": moved(trials.c.group == "novel"),
}


STAGED = {
    "stages": [
        {"name": "first", "test": []},
        {"name": "before", "teach": "none", "test": ["extra"]},
        {"name": "more", "teach": "extra", "test": []},
        {"name": "delayed", "teach": "none", "test": ["extra", "novel"], "pause_s": 30},
    ]
}
STAGED_CUT = 9 + 8 + 3
"""The third extra cue to get feedback. Every extra cue has been tested before it."""

LATER = trials.c.trial > STAGED_CUT
STAGED_EDITS = {
    "nothing": EDITS["nothing"],
    "tested locations": moved(trials.c.phase == "test"),
    "later trials": moved(LATER).values(colour="red", phase="study", pause_s=60),
    "feedback from the cut on": moved(trials.c.trial >= STAGED_CUT),
}


def twins_scripts(study, edits, rotation):
    """One key gives all the same network and draws."""
    twins = [add_participant(study, "interleaved", rotation, seed=3) for _ in edits]
    with transaction(study.engine) as db:
        for edit, twin in zip(edits.values(), twins, strict=True):
            db.execute(edit.where(trials.c.participant == twin))
    return [replace(load_scripts(study.engine, [twin])[0], key="twin") for twin in twins]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return new_study(tmp_path_factory.mktemp("leaks") / "study")


@pytest.fixture(scope="module", params=Rotation)
def scripts(request, study):
    """The twins' scripts, into the second round."""
    return [replace(s, steps=s.steps[:28]) for s in twins_scripts(study, EDITS, request.param)]


@pytest.fixture(scope="module", params=[Rotation.UNROTATED, Rotation.SCRAMBLED])
def staged_scripts(request, tmp_path_factory):
    study = new_study(tmp_path_factory.mktemp("staged") / "study", "forgetting", design=STAGED)
    return twins_scripts(study, STAGED_EDITS, request.param)


@contextmanager
def ready(kind, folder):
    """The name of a learner of this kind that works without the internet."""
    if not kind.endswith(":"):
        yield kind
        return
    from tests.model_runner.language.stand_ins import StandIn, completion, prompt_text, tiny_model

    def digest(body):
        """A reply that any change to the prompt would change."""
        return completion(body, f"{crc32(prompt_text(body).encode()) % 997} 0")

    with StandIn(digest) as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", server.url)
        patch.setenv("OPENAI_API_KEY", "none")
        yield f"hf:{tiny_model(folder / 'model')}" if kind == "hf:" else f"{kind}stand-in"


@pytest.fixture(scope="module")
def learners(study):
    with ExitStack() as stack:
        options = Options(tiny(yoked={"draws": 2}), seed=1, device="cpu", folder=study.folder)
        names = {kind: stack.enter_context(ready(kind, study.folder)) for kind in LEARNERS}
        made = {kind: load_learner(name, options) for kind, name in names.items()}
        made["forgetful"] = load_learner("network", replace(options, parameters=POOR_MEMORY))
        displacing = tiny(yoked={"draws": 2, "when_full": "displace", "capacity": 4})
        made["displacing"] = load_learner("network", replace(options, settings=displacing))
        yield made


def same(first, second):
    """Sums are regrouped when a batch's shape changes, so probabilities get a little room."""
    return all(
        (a.numbers, a.text) == (b.numbers, b.text)
        and (a.probabilities or ()) == pytest.approx(b.probabilities or (), rel=1e-3, abs=1e-9)
        for a, b in zip(first, second, strict=True)
    )


@pytest.mark.parametrize("kind", [*LEARNERS, "forgetful"])
def test_no_answer_rests_on_what_was_not_yet_shown(kind, learners, scripts):
    runner = Runner(learners[kind])
    answers = dict(zip(EDITS, runner.answers(runner.cases(scripts)), strict=True))
    usual = answers["nothing"]
    assert len(usual) == len(answers["novel locations"]) == 28
    assert same(usual, answers["novel locations"])
    for edit in "later trials", "feedback from the cut on":
        assert same(usual[:CUT], answers[edit][:CUT]), edit
        assert not same(usual[CUT:], answers[edit][CUT:]), edit


@pytest.mark.parametrize("kind", [*LEARNERS, "forgetful", "displacing"])
def test_nor_does_it_with_extra_cues_tests_alone_and_pauses(kind, learners, staged_scripts):
    runner = Runner(learners[kind])
    answers = dict(zip(STAGED_EDITS, runner.answers(runner.cases(staged_scripts)), strict=True))
    usual = answers["nothing"]
    assert [step.pause_s for step in staged_scripts[0].steps] == [0] * 25 + [30] + [0] * 15
    assert same(usual, answers["tested locations"])
    for edit in "later trials", "feedback from the cut on":
        assert same(usual[:STAGED_CUT], answers[edit][:STAGED_CUT]), edit
    # A frozen network's context is full by then, so the extra cues' feedback cannot reach it.
    unmoved = same(usual[STAGED_CUT:], answers["feedback from the cut on"][STAGED_CUT:])
    assert unmoved == (kind == "network-frozen")


def test_a_drawn_scripts_key_tells_neither_the_condition_nor_the_mapping():
    design = Design()
    for person in islice(draw_participants(design), len(design.conditions)):
        curriculum, rotation = person.condition
        key = person.script.key
        assert curriculum not in key and rotation not in key
        assert list(design.schedule(curriculum, Random(key), rotation)) != list(person.schedule)
