"""LoRA fine-tuning, on tiny random models."""

from dataclasses import replace

import pytest
import torch

from model_runner.language import finetuning
from model_runner.learner import Step
from study.errors import UserError
from tests.model_runner.language.stand_ins import learner, script, tiny_model

EPISODE = script(ask_study_trials=False)
A, B = [0, 1, 2, 3, 4], [5, 6, 7, 8]


SHARED_KEYS = {
    "num_hidden_layers": 4,
    "num_kv_shared_layers": 2,
    "layer_types": ["sliding_attention", "full_attention"] * 2,
    "head_dim": 16,
    "hidden_size_per_layer_input": 8,
    "vocab_size_per_layer_input": 256,
}
SIZES = {"gemma3n_text": SHARED_KEYS | {"laurel_rank": 4}, "gemma4_text": SHARED_KEYS}


def tunable(folder, kind="llama", format="paper", **rule):
    path = tiny_model(folder, kind, **SIZES.get(kind, {}))
    return learner(f"hf:{path}", format=format, finetuning={"rate": 0.01} | rule)


@pytest.mark.parametrize(("kind", "format_"), [("llama", "paper"), ("gpt2", "chat")])
def test_steps_teach_their_own_cues_and_the_curve_ends_at_the_greedy_answers(
    tmp_path, kind, format_
):
    final, (before, after) = tunable(tmp_path, kind, format_).finetune(EPISODE, [[6]] * 25, [0, 25])
    assert not before[6] and after[6] and sum(after) < 3
    assert len(final) == 25
    assert all(a == s.feedback for a, s, ok in zip(final, EPISODE.steps, after, strict=False) if ok)


def test_every_episode_starts_from_the_untouched_model(tmp_path):
    model = tunable(tmp_path)
    answers = model.answer([EPISODE])
    weights = {name: w.clone() for name, w in model.loader.model.state_dict().items()}
    first = model.finetune(EPISODE, [A, B] * 5, range(11))
    model.finetune(script(seed=1, ask_study_trials=False), [B] * 5, [])
    with pytest.raises(IndexError):
        model.finetune(EPISODE, [A, [9]], [])

    assert model.finetune(EPISODE, [A, B] * 5, range(11)) == first
    assert first[0][9:] != [answer.numbers for answer in answers[0]]
    torch.testing.assert_close(model.loader.model.state_dict(), weights, rtol=0, atol=0)
    assert model.answer([EPISODE]) == answers


@pytest.mark.parametrize(
    ("kind", "adapted"), [("llama", 7), ("gemma3n_text", 12), ("gemma4_text", 7)]
)
def test_a_step_has_the_gradients_of_one_plain_pass_for_each_cue(tmp_path, kind, adapted):
    """The second step is compared, since it reuses the lower layer's output from the first."""
    tuned = tunable(tmp_path, kind, layers=1)
    model, rule, study = tuned.loader.model, tuned.settings.finetuning, EPISODE.steps[:9]
    asked = replace(EPISODE, steps=(*study, *(Step(step.cue, None) for step in study)))
    pairs = zip(tuned.prompting.prompts(asked), study, strict=True)
    queries = [tuned.query(prompt, (step.feedback,)) for prompt, step in pairs]

    with finetuning.fresh_adapters(model, rule, "key"):
        finetuning.train(model, rule, queries, [A, B])
        packed = {name: w.grad for name, w in model.named_parameters() if w.requires_grad}
    with finetuning.fresh_adapters(model, rule, "key"):
        finetuning.train(model, rule, queries, [A])
        model.zero_grad()
        for query in queries[5:]:
            [answer] = query.locations
            given = torch.tensor([query.prompt + answer])
            labels = torch.tensor([(-100,) * len(query.prompt) + answer])
            (model(input_ids=given, labels=labels).loss * len(answer) / len(B)).backward()
        plain = {name: w.grad for name, w in model.named_parameters() if w.requires_grad}
    last = f"layers.{model.config.num_hidden_layers - 1}."
    assert len(plain) == 2 * adapted and all(last in name for name in plain)
    torch.testing.assert_close(packed, plain, rtol=1e-3, atol=1e-4)
    assert len(tuned.finetune(EPISODE, [A, B], [2])[0]) == 25


def test_an_architecture_that_cannot_be_packed_is_refused(tmp_path):
    with pytest.raises(UserError, match="which fine-tuning needs"):
        tunable(tmp_path, "bloom").finetune(EPISODE, [A], [0])
