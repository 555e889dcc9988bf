"""Looking inside a yoked network: its attention and hidden states on one participant's trial."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch

from model_runner.devices import one_thread
from model_runner.learner import Array, Options
from model_runner.network.learners import NetworkLearner
from model_runner.network.model import vocabulary
from model_runner.network.online import make_inputs
from model_runner.registry import load_learner
from model_runner.runs import load_scripts
from study.errors import UserError
from study.folder import open_study
from study.task.grid import Numbers

NETWORKS = ("network", "network-frozen", "network-scratch")


@dataclass(frozen=True)
class Inside:
    """What a network computed on one trial. Its answer is read at the last two tokens."""

    tokens: list[str]
    """The context's examples and then the query, such as `red fish : <mask> <mask>`."""
    attention: Array
    """[layer, head, token, token attended to]. Each row sums to 1."""
    hidden: Array
    """[layers + 1, token, unit]: the embeddings, and then the state after each layer."""
    answer: Numbers
    network_seed: int


def look_inside(
    study: Path | str,
    participant: str,
    trial: int,
    learner: str = "network-frozen",
    seed: int | None = None,
) -> Inside:
    """Follow a finished participant's trials up to `trial`, which counts from 1, and look there.

    `learner` and `seed` are as for `run`. The network, the draw of its memory and anything that it
    has learned in its weights are those behind the answer that `run` gives.
    """
    opened = open_study(study)
    _, kind = opened.settings.lineage(learner)
    if kind not in NETWORKS:
        raise UserError(
            f"{learner} is not one of the networks. Choose from: {', '.join(NETWORKS)}."
        )
    model = load_learner(learner, Options(opened.settings, seed, "cpu", folder=opened.folder))
    assert isinstance(model, NetworkLearner)
    scripts = load_scripts(opened.engine, [participant])
    if not scripts:
        raise UserError(f"No finished participant has the id {participant!r}.")
    [script] = scripts
    if not 1 <= trial <= len(script.steps):
        raise UserError(f"There is no trial {trial}. Choose from 1 to {len(script.steps)}.")

    asked = replace(script.steps[trial - 1], feedback=None)
    so_far = replace(script, steps=(*script.steps[: trial - 1], asked))
    context = model.own_history(so_far).questions[-1].context
    with one_thread():
        network = model.network_after(so_far)
    with torch.no_grad():
        packed = network.pack(make_inputs([context], [[asked.cue]]))
        logits, states = network(packed, every_token=True)
        attention = [network.attention_weights(n, x, packed) for n, x in enumerate(states[:-1])]
    first, second = logits[0, 0].argmax(-1).tolist()
    words = vocabulary(script.stimuli)
    return Inside(
        tokens=[words[token] for token in packed.tokens[0].tolist()],
        attention=torch.cat(attention).numpy(),
        hidden=torch.cat(states).numpy(),
        answer=(first, second),
        network_seed=model.population.seed_for(participant),
    )
