"""The quick path, the plain path, and a reference that shares no code with either."""

import math
from dataclasses import replace
from functools import cache

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from model_runner.language import prefix_tree
from model_runner.language.scoring import answer_separately
from tests.model_runner.language.stand_ins import SMOL, learner, script, tiny_model

real = cache(learner)


def only(whole, *asked):
    """The same script with answers wanted at these steps alone."""
    steps = (replace(step, asked=index in asked) for index, step in enumerate(whole.steps))
    return replace(whole, steps=tuple(steps))


def plain_answers(model, given):
    queries = [model.query(prompt, given.locations) for prompt in model.prompting.prompts(given)]
    return [answer_separately(model.loader.model, model.reader, query) for query in queries]


def assert_same(first, second):
    """Log-probabilities are compared, so that tiny probabilities cannot pass by being tiny."""
    assert [(a.numbers, a.text) for a in first] == [(a.numbers, a.text) for a in second]
    logs = [[math.log(p) for a in side for p in a.probabilities] for side in (first, second)]
    assert logs[0] == pytest.approx(logs[1], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "rotation"), [(SMOL, "rotated"), ("hf:distilbert/distilgpt2", "unrotated")]
)
def test_sharing_the_context_equals_one_pass_for_each_answer(name, rotation):
    model, whole = real(name), script(rotation=rotation)
    [shared] = model.answer([only(whole, *range(1, 10))])
    assert model.shares_context(200)
    assert_same([shared[0], shared[-1]], plain_answers(model, only(whole, 1, 9)))


@pytest.mark.parametrize("name", [SMOL, "hf:distilbert/distilgpt2"])
def test_answers_match_transformers_own_loss_and_generation(name):
    """The reference is in float64. transformers' `loss` is always float32, and up to 6e-5 off."""
    given = only(script(), 3)
    model = real(name)
    [[answer]] = model.answer([given])
    text = model.prompting.text(model.prompting.prompts(given)[0])

    reference = AutoModelForCausalLM.from_pretrained(name[3:], dtype=torch.float64)
    tokeniser = AutoTokenizer.from_pretrained(name[3:])
    prompt = tokeniser(text, return_tensors="pt").input_ids
    reply = reference.generate(prompt, do_sample=False, max_new_tokens=5)[0, prompt.shape[1] :]
    assert tokeniser.decode(reply, clean_up_tokenization_spaces=False).startswith(answer.text)
    assert answer.text == " {} {} ;".format(*answer.numbers)

    whole = tokeniser(f"{text} 3 1", return_tensors="pt").input_ids
    with torch.no_grad():
        logits = reference(whole).logits[0, prompt.shape[1] - 1 :]
    loss = torch.nn.functional.cross_entropy(
        logits[:-1], whole[0, prompt.shape[1] :], reduction="sum"
    )
    spelled = math.exp(-loss)
    pieces = tokeniser.batch_decode([[token] for token in range(len(tokeniser))])
    run_on = [piece[0].isalnum() or piece[0] == "_" for piece in pieces]
    ends = 1 - logits[-1].softmax(-1)[run_on].sum().item()
    assert ends < 0.9999
    assert answer.probabilities[given.locations.index((3, 1))] == pytest.approx(
        spelled * ends, rel=1e-4
    )


def test_many_unlikely_tokens_are_not_rounded_away(tmp_path):
    reader = learner(f"hf:{tiny_model(tmp_path)}").reader
    logits = torch.full((3, 200_000), -18.0).index_fill(1, torch.tensor([2]), 0)
    expected = 1 - logits[0].double().softmax(0)[reader.run_on].sum().item()
    assert reader.predictions(logits, [])[0].ends == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("chunk", [7, 256])
@pytest.mark.parametrize("format_", ["paper", "instructed", "chat"])
def test_the_size_of_a_chunk_changes_nothing(tmp_path, monkeypatch, chunk, format_):
    monkeypatch.setattr(prefix_tree, "CHUNK", chunk)
    model = learner(f"hf:{tiny_model(tmp_path)}", format=format_)
    scripts = [only(script(rotation="rotated", rounds=2), 0, 1, 8, 9, 26), only(script(seed=1), 9)]
    for given, answers in zip(scripts, model.answer(scripts), strict=True):
        assert_same(answers, plain_answers(model, given))


def test_a_pass_holds_one_history_and_a_few_chunks_at_most(tmp_path):
    model = learner(f"hf:{tiny_model(tmp_path)}")
    given = script(rounds=4)
    assert model.shares_context(1000)
    masks = []
    model.loader.model.register_forward_pre_hook(
        lambda _, __, inputs: masks.append(inputs["attention_mask"].shape), with_kwargs=True
    )
    model.answer([given])
    history = len(model.spelling.prompt(model.prompting.prompts(given)[-1]))
    assert max(mask[2] for mask in masks) <= prefix_tree.CHUNK
    assert max(mask[3] for mask in masks) <= history + prefix_tree.BRANCH_TOKENS
    assert sum(mask[2] for mask in masks) < 60 * len(given.steps)


def test_the_locations_play_no_part_in_the_answer():
    model, given = real(SMOL), only(script(rotation="rotated"), 0, 1, 9, 10)
    [scored], [greedy] = model.answer([given]), model.answer([replace(given, locations=())])
    assert greedy == [replace(answer, probabilities=None) for answer in scored]
    assert scored[0].numbers is None and scored[0].text, "with no example, it just writes on"
    assert 0.2 < sum(scored[-1].probabilities) < 1


LONG_ROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "short_factor": [1.0] * 8,
    "long_factor": [4.0] * 8,
    "original_max_position_embeddings": 32,
}


@pytest.mark.parametrize(
    ("kind", "changes", "shared"),
    [
        ("gpt2", {}, True),
        ("gpt_neox", {}, True),
        ("opt", {"ffn_dim": 64, "word_embed_proj_dim": 32, "init_std": 0.2}, True),
        ("qwen3", {"head_dim": 16}, True),
        ("mixtral", {}, True),
        ("gemma2", {"sliding_window": 8, "head_dim": 16}, True),
        ("mistral", {"sliding_window": 8}, False),
        ("phi3", {"rope_parameters": LONG_ROPE, "original_max_position_embeddings": 32}, False),
        ("bloom", {}, False),
        ("dory", {"head_dim": 16, "n_input_layers": 1, "n_output_layers": 0}, False),
        ("lfm2", {"layer_types": ["conv", "full_attention"]}, False),
        ("mamba", {}, False),
    ],
)
def test_every_architecture_gets_the_plain_results(tmp_path, caplog, kind, changes, shared):
    model = learner(f"hf:{tiny_model(tmp_path, kind, **changes)}", reply_tokens=4)
    given = only(script(), 1, 9)
    model.check([given])
    assert_same(model.answer([given])[0], plain_answers(model, given))
    assert ("cannot share a context" not in caplog.text) == shared


def test_a_model_that_ignores_positions_is_found_out(tmp_path):
    model = learner(f"hf:{tiny_model(tmp_path)}").loader.model
    assert prefix_tree.tree_matches_plain_pass(model)
    model.register_forward_pre_hook(
        lambda _, args, inputs: (args, inputs | {"position_ids": None}), with_kwargs=True
    )
    assert not prefix_tree.tree_matches_plain_pass(model)


def test_a_fault_in_the_tree_is_not_mistaken_for_a_slow_architecture(tmp_path, monkeypatch):
    monkeypatch.setattr(prefix_tree.Tree, "reach", None)
    with pytest.raises(TypeError):
        learner(f"hf:{tiny_model(tmp_path)}").answer([script()])
