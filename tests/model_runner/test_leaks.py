"""Nothing from a later trial, and no novel cue's location, reaches any learner.

Each test edits a stored participant's twin in the database, and yokes the learner to both.
"""

import struct
from contextlib import contextmanager

import pytest
from sqlalchemy import select, update

from model_runner.learner import Options
from model_runner.registry import LEARNERS, make_learner
from model_runner.yoking import yoke
from study.storage.database import snapshot, transaction
from study.storage.tables import model_answers, trials
from tests.studies import add_participant, new_study

CUT = 7
"""A study trial of the first round, whose cue is met for the first time."""


@contextmanager
def ready(kind, folder):
    """The name of a learner of this kind that works without the internet."""
    if not kind.endswith(":"):
        yield kind
        return
    from tests.model_runner.language.stand_ins import StandIn, tiny_model

    with StandIn() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENAI_BASE_URL", server.url)
        patch.setenv("OPENAI_API_KEY", "none")
        yield f"hf:{tiny_model(folder / 'model')}" if kind == "hf:" else f"{kind}stand-in"


@pytest.fixture(scope="module", params=LEARNERS)
def answers(request, tmp_path_factory):
    """One learner's answers for the original participant and for each edited twin."""
    folder = tmp_path_factory.mktemp("leaks")
    study = new_study(folder / "study")
    twins = {edit: add_participant(study, "interleaved", seed=3) for edit in EDITS}
    with transaction(study.engine) as db:
        for edit, participant in twins.items():
            db.execute(EDITS[edit].where(trials.c.participant == participant))

    with ready(request.param, folder) as name:
        yoke(study, make_learner(name, Options(study.settings, device="cpu", folder=study.folder)))
    return {edit: stored(study, participant) for edit, participant in twins.items()}


def moved(where):
    """Turn the trials' locations by a quarter, and mirror them."""
    turned = {"target_x": -trials.c.target_y, "target_y": -trials.c.target_x}
    return update(trials).where(where).values(turned)


EDITS = {
    "nothing": update(trials).values(round=trials.c.round),
    "later trials": moved(trials.c.trial > CUT).values(colour="red", phase="study"),
    "feedback from the cut on": moved(trials.c.trial >= CUT),
    "novel locations": moved(trials.c.group == "novel"),
}


def stored(study, participant):
    mine = select(model_answers).where(model_answers.c.participant == participant)
    with snapshot(study.engine) as db:
        rows = db.execute(mine.order_by(model_answers.c.trial)).all()
    assert len(rows) == 50
    return rows


def same(first, second):
    """Sums are regrouped when a batch's shape changes, so probabilities get a little room."""
    return all(
        (a.response_x, a.response_y, a.text) == (b.response_x, b.response_y, b.text)
        and chances(a) == pytest.approx(chances(b), rel=1e-3, abs=1e-12)
        for a, b in zip(first, second, strict=True)
    )


def chances(row):
    return struct.unpack("<25f", row.probabilities) if row.probabilities else ()


def test_changing_later_trials_changes_no_earlier_answer(answers):
    assert same(answers["nothing"][:CUT], answers["later trials"][:CUT])
    assert not same(answers["nothing"][CUT:], answers["later trials"][CUT:])


def test_a_trial_is_answered_before_its_feedback_is_seen(answers):
    assert same(answers["nothing"][:CUT], answers["feedback from the cut on"][:CUT])
    assert not same(answers["nothing"][CUT:], answers["feedback from the cut on"][CUT:])


def test_changing_novel_locations_changes_no_answer(answers):
    assert same(answers["nothing"], answers["novel locations"])
