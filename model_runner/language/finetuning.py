"""Learning in weights: gradient steps on LoRA adapters, with the nine examples as the context.

The context and all nine questions go through the model as one tree of tokens, which is the same
at every step. Steps differ only in whose answers count towards the loss. So every step also shows
which study cues the model has right, and any layers beneath the adapters are computed only once.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from zlib import crc32

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from model_runner.language.prefix_tree import Tree
from model_runner.language.scoring import TokenQuery
from study.errors import UserError
from study.settings.language import Adapters


@contextmanager
def fresh_adapters(model: PreTrainedModel, settings: Adapters, key: str) -> Iterator[None]:
    """Add adapters, seeded by `key`, and afterwards leave the model as it was."""
    adapted = {part for layer in _split_layers(model, settings)[1] for part in layer.modules()}
    targets = {
        name: part
        for name, part in model.named_modules()
        if part in adapted and isinstance(part, nn.Linear | Conv1D)
    }
    config = LoraConfig(
        r=settings.rank,
        lora_alpha=settings.rank,
        target_modules=list(targets),
        fan_in_fan_out=any(isinstance(part, Conv1D) for part in targets.values()),
    )
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(crc32(key.encode()))
        wrapped = get_peft_model(model, config)
    try:
        yield
    finally:
        wrapped.unload()


def train(
    model: PreTrainedModel,
    settings: Adapters,
    queries: Sequence[TokenQuery],
    plan: Sequence[Sequence[int]],
) -> list[list[bool]]:
    """Take a step on each batch of `plan`, which lists indices into `queries`.

    Each query's only location is its true one. The result says, before the first step and after
    each, for which queries the likeliest tokens spell that location.
    """
    tree = Tree(model)
    paths = [
        [tree.grow(None, query.prompt + before) for before in query.beginnings()[:-1]]
        for query in queries
    ]
    row_of = {node: row for row, node in enumerate(n for n in tree.nodes if n.wanted)}
    rows = [row_of[node] for path in paths for node in path]
    tokens = torch.tensor([t for query in queries for t in query.locations[0]], device=model.device)
    inputs, lengths = tree.inputs(tree.nodes), [len(path) for path in paths]
    optimiser = torch.optim.Adam([w for w in model.parameters() if w.requires_grad], settings.rate)

    right = []
    with _computed_once(_skippable_layers(model, settings)):
        for batch in [*plan, None]:
            logits = model(**inputs, use_cache=False).logits[0, rows].float()
            _check_finite(logits)
            right.append([bool(own.all()) for own in (logits.argmax(1) == tokens).split(lengths)])
            if batch is not None:
                losses = nn.functional.cross_entropy(logits, tokens, reduction="none").split(
                    lengths
                )
                optimiser.zero_grad()
                torch.stack([losses[index].sum() for index in batch]).mean().backward()
                optimiser.step()
    return right


def _split_layers(
    model: PreTrainedModel, settings: Adapters
) -> tuple[list[nn.Module], list[nn.Module]]:
    """The transformer's layers: the lower ones, which stay frozen, and those that get adapters."""
    depth = model.config.get_text_config().num_hidden_layers
    lists = (part for part in model.get_decoder().modules() if isinstance(part, nn.ModuleList))
    layers = list(next(found for found in lists if len(found) == depth))
    frozen = max(0, depth - (settings.layers or depth))
    return layers[:frozen], layers[frozen:]


def _skippable_layers(model: PreTrainedModel, settings: Adapters) -> list[nn.Module]:
    """The frozen layers, except any that hands its keys and values to later ones, as in Gemma 4."""
    frozen = _split_layers(model, settings)[0]
    modes = getattr(model.config.get_text_config(), "kv_sharing_modes", None)
    return [layer for n, layer in enumerate(frozen) if not modes or modes[n] != "store"]


@contextmanager
def _computed_once(layers: Sequence[nn.Module]) -> Iterator[None]:
    """Make frozen layers, whose input will not change, repeat their first output."""

    def remembering(forward: Callable[..., Any]) -> Callable[..., Any]:
        outputs: list[Any] = []

        def first_output(*args: Any, **options: Any) -> Any:
            if not outputs:
                outputs.append(forward(*args, **options))
            return outputs[0]

        return first_output

    for layer in layers:
        vars(layer)["forward"] = remembering(layer.forward)
    try:
        yield
    finally:
        for layer in layers:
            del vars(layer)["forward"]


def _check_finite(logits: Tensor) -> None:
    if not logits.sum().isfinite():
        raise UserError(
            "The model's outputs stopped being numbers during fine-tuning. In study.toml, lower"
            ' rate under [language.finetuning], or set dtype = "float32" under [language].'
        )
