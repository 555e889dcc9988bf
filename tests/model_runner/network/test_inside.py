import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from model_runner.learner import Options
from model_runner.network.inside import look_inside
from model_runner.network.metalearning import untrained
from model_runner.network.online import make_inputs
from model_runner.registry import load_learner
from model_runner.runs import load_scripts
from study.errors import UserError
from study.settings.network import Architecture
from tests.studies import add_participant, new_study


@pytest.fixture(scope="module")
def study_and_person(tmp_path_factory):
    learners = {"slow": {"kind": "network", "storing": 0.5, "rate": 0.003}}
    study = new_study(tmp_path_factory.mktemp("inside") / "study", learners=learners)
    return study, add_participant(study, "interleaved", "rotated")


@pytest.mark.parametrize("name", ["network-frozen", "slow"])
def test_it_shows_the_network_behind_the_answer_that_run_gives(name, study_and_person):
    study, person = study_and_person
    learner = load_learner(name, Options(study.settings, None, "cpu")).with_values(draws=1)
    [script] = load_scripts(study.engine, [person])
    [answers] = learner.answer([script])
    for trial in 1, 6, 12:
        inside = look_inside(study.folder, person, trial, name)
        tokens, words = len(inside.tokens), script.stimuli.words(script.steps[trial - 1].cue)
        assert inside.answer == answers[trial - 1].numbers
        assert inside.network_seed == learner.details(script)["network_seed"]
        assert inside.tokens[-5:] == [*words, ":", "<mask>", "<mask>"]
        assert inside.tokens.count("<sep>") <= trial - 1
        assert inside.hidden.shape == (5, tokens, 64)
        assert inside.attention.shape == (4, 4, tokens, tokens)
        assert np.allclose(np.tril(inside.attention).sum(-1), 1, atol=1e-5)


def test_the_attention_shown_is_the_attention_used(monkeypatch):
    used, attend = [], torch.nn.functional.scaled_dot_product_attention

    def spy(query, key, value, mask):
        each_token = torch.eye(key.shape[2]).expand(*key.shape[:2], -1, -1)
        used.append(attend(query, key, each_token, mask))
        return attend(query, key, value, mask)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", spy)
    network = untrained(Architecture(), 1)
    packed = network.pack(make_inputs([((0, 1, 2, 3), (4, 3, 2, 1))], [[(0, 3)]]))
    states = network(packed, every_token=True).states
    assert len(used) == 4
    for layer, weights in enumerate(used):
        assert torch.allclose(
            network.attention_weights(layer, states[layer], packed), weights, atol=1e-5
        )


def test_mistakes_are_named(study_and_person):
    study, person = study_and_person
    for arguments, message in [
        (("nobody", 1), "No finished participant"),
        ((person, 0), "1 to 50"),
        ((person, 51), "1 to 50"),
        ((person, 1, "exemplar"), "not one of the networks"),
        ((person, 1, "models.py:Mine"), "not one of the networks"),
    ]:
        with pytest.raises(UserError, match=message):
            look_inside(study.folder, *arguments)


def test_the_example_draws_it(study_and_person, tmp_path, monkeypatch):
    study, person = study_and_person
    monkeypatch.setattr(sys, "argv", ["", str(study.folder), person, "12", str(tmp_path / "a.png")])
    runpy.run_path(str(Path(__file__).parents[3] / "examples" / "look_inside.py"))
    assert (tmp_path / "a.png").stat().st_size > 20_000
