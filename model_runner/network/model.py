"""The whole network: a causal Llama-style decoder that reads examples and answers queries.

An example is the six tokens `blue cat : 0 4 <sep>`. A query is `red fish : <mask> <mask>`, and its
answer is read at the two masks. Two things differ from a stock decoder, and neither changes a
result:

- Queries are packed. They share one copy of the context, cannot see each other, and each takes
  the positions that follow the last example that it sees.
- Weights are stacked. Each has a first dimension of copies, so that many networks can learn
  separately in the same matrix products.

Shapes: S copies, N episodes (N / S to each copy), E examples, Q queries, T tokens, D width.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from study.settings.network import Architecture
from study.task.grid import SIZE, Stimuli

NUMBERS = 2 * SIZE - 1
"""Rotated locations run from 0 to 8."""

# The vocabulary, by each kind's first token.
COLOUR, ANIMAL, NUMBER = 0, SIZE, 2 * SIZE
COLON, SEPARATOR, MASK, VOCABULARY = range(NUMBER + NUMBERS, NUMBER + NUMBERS + 4)

EXAMPLE = (COLOUR, ANIMAL, COLON, NUMBER, NUMBER, SEPARATOR)
QUERY = (COLOUR, ANIMAL, COLON, MASK, MASK)

MATRICES = ("query_key_value", "attention_out", "gate_up", "down")


class Inputs(NamedTuple):
    examples: Tensor
    """[N, E, 4]: colour, animal, and the location's two numbers."""
    queries: Tensor
    """[N, Q, 2]: colour and animal."""
    visible: Tensor
    """[N, Q]: how many of the examples each query sees."""

    def to(self, device: torch.device) -> "Inputs":
        return Inputs(*(part.to(device) for part in self))


class Packed(NamedTuple):
    """Inputs as the network reads them. Pack once to take many steps on the same ones."""

    tokens: Tensor
    """[N, T]: the context, the queries' words, and the queries' masks."""
    turns: Tensor
    """[N, T, 1, head width / 2]: each position's rotary angles, as unit complex numbers."""
    blocked: Tensor
    """[N, 1, T, T]: 0 where a token may attend to another, and otherwise minus infinity."""
    queries: int

    def select(self, episodes: Tensor) -> "Packed":
        tokens, turns, blocked = self.tokens, self.turns, self.blocked
        return Packed(tokens[episodes], turns[episodes], blocked[episodes], self.queries)


class Output(NamedTuple):
    logits: Tensor
    """[N, Q, 2, NUMBERS]: for each of the answer's two numbers."""
    states: list[Tensor]
    """[N, T, D] each: the embeddings, and then the state after each block."""


@dataclass(frozen=True)
class Transformer:
    architecture: Architecture
    weights: dict[str, Tensor]

    @classmethod
    def random(cls, architecture: Architecture, generator: torch.Generator) -> Self:
        width, hidden = architecture.width, architecture.feed_forward

        def normal(*shape: int, sd: float = architecture.matrix_sd) -> Tensor:
            return sd * torch.randn(1, *shape, generator=generator)

        weights = {"embedding": normal(VOCABULARY, width, sd=architecture.embedding_sd)}
        for layer in range(architecture.layers):
            block = {
                "attention_norm": torch.ones(1, 1, width),
                "query_key_value": normal(width, 3 * width),
                "attention_out": normal(width, width),
                "feed_forward_norm": torch.ones(1, 1, width),
                "gate_up": normal(width, 2 * hidden),
                "down": normal(hidden, width),
            }
            if architecture.query_key_bias:
                # Equal biases make every head start out attending to nearby positions.
                block["query_key_bias"] = normal(1, width, sd=1).repeat(1, 1, 2)
            weights |= {f"{layer}.{name}": weight for name, weight in block.items()}
        weights |= {"readout_norm": torch.ones(1, 1, width), "readout": normal(width, NUMBERS)}
        return cls(architecture, weights)

    @property
    def device(self) -> torch.device:
        return self.weights["embedding"].device

    def to(self, device: torch.device) -> "Transformer":
        return Transformer(self.architecture, {n: w.to(device) for n, w in self.weights.items()})

    @classmethod
    def stack(cls, networks: Sequence["Transformer"]) -> Self:
        """A stack of fresh copies of these single networks, ready for gradients."""
        weights = {
            name: torch.cat([one.weights[name].detach() for one in networks]).requires_grad_()
            for name in networks[0].weights
        }
        return cls(networks[0].architecture, weights)

    def trainable(self, copies: int = 1) -> "Transformer":
        return self.stack([self] * copies)

    def pack(self, inputs: Inputs) -> Packed:
        examples, queries, visible = inputs.to(self.device)
        colour, animal, first, second = examples.unbind(-1)
        shown = _spell(EXAMPLE, colour, animal, 0 * colour, first, second, 0 * colour)
        colour, animal = queries.unbind(-1)
        asked = _spell(QUERY, colour, animal, *[0 * colour] * 3)

        def lay_out(context: Tensor, query: Tensor) -> Tensor:
            """The masks go last, so that the final block can work on a slice."""
            words, masks = query[..., :-2].flatten(-2), query[..., -2:].flatten(-2)
            return torch.cat([context, words, masks], -1)

        # The context is one stretch of tokens, and each query is another. A token sees its own
        # stretch up to itself, and the first `before` tokens of the context.
        tokens = lay_out(shown.flatten(1), asked)
        index = torch.arange(tokens.shape[1], device=self.device)
        context = index[: shown.shape[1] * len(EXAMPLE)]
        query, word = torch.meshgrid(index[: asked.shape[1]], index[: len(QUERY)], indexing="ij")
        stretch, offset = lay_out(torch.full_like(context, -1), query), lay_out(context, word)
        before = lay_out(0 * shown.flatten(1), len(EXAMPLE) * visible[..., None].expand_as(asked))
        own = (stretch[:, None] == stretch) & (offset <= offset[:, None])
        seen = own | (index < before[..., None])

        size = self.architecture.width // self.architecture.heads
        pairs = torch.arange(0, size, 2, device=self.device)
        speeds = torch.exp(-math.log(self.architecture.rotary_base) * pairs / size)
        angles = (before + offset)[..., None, None] * speeds
        return Packed(
            tokens,
            turns=torch.complex(angles.cos(), angles.sin()),
            blocked=torch.where(seen, 0.0, -torch.inf)[:, None],
            queries=asked.shape[1],
        )

    def __call__(self, packed: Packed, *, every_token: bool = False) -> Output:
        """The last block works on the masks alone, unless `every_token` is wanted."""
        masks = slice(-2 * packed.queries, None)
        one_hot = packed.tokens[..., None] == torch.arange(VOCABULARY, device=self.device)
        states = [_linear(one_hot.float(), self.weights["embedding"])]
        for layer in range(self.architecture.layers):
            last = layer == self.architecture.layers - 1
            wanted = masks if last and not every_token else slice(None)
            x = states[-1][:, wanted] + self._attention(layer, states[-1], packed, wanted)
            states.append(x + self._feed_forward(layer, x))
        # Rows of 16 stay aligned in memory, so rounding is the same wherever a copy is stacked.
        readout = F.pad(self.weights["readout"], (0, 16 - NUMBERS))
        logits = _linear(_norm(states[-1][:, masks], self.weights["readout_norm"]), readout)
        return Output(logits[..., :NUMBERS].unflatten(1, (-1, 2)), states)

    def attention_weights(self, layer: int, x: Tensor, packed: Packed) -> Tensor:
        """[N, heads, T, T]: how much each token attends to each other, given the block's input."""
        query, key, _ = self._heads(layer, x, packed)
        return (query @ key.mT / math.sqrt(key.shape[-1]) + packed.blocked).softmax(-1)

    def _attention(self, layer: int, x: Tensor, packed: Packed, wanted: slice) -> Tensor:
        query, key, value = self._heads(layer, x, packed)
        mixed = F.scaled_dot_product_attention(
            query[:, :, wanted], key, value, packed.blocked[:, :, wanted]
        )
        return _linear(mixed.transpose(1, 2).flatten(2), self.weights[f"{layer}.attention_out"])

    def _heads(self, layer: int, x: Tensor, packed: Packed) -> list[Tensor]:
        """Queries, keys and values, each [N, heads, T, head width]."""
        heads, width = self.architecture.heads, self.architecture.width
        x = _norm(x, self.weights[f"{layer}.attention_norm"])
        x = _linear(x, self.weights[f"{layer}.query_key_value"])
        query_key, value = x.split([2 * width, width], -1)
        if self.architecture.query_key_bias:
            bias = self.weights[f"{layer}.query_key_bias"]
            query_key = (_by_copy(query_key, bias) + bias).view_as(query_key)
        pairs = torch.view_as_complex(query_key.unflatten(-1, (2 * heads, -1, 2)))
        query, key = torch.view_as_real(pairs * packed.turns).flatten(-2).chunk(2, 2)
        return [part.transpose(1, 2) for part in (query, key, value.unflatten(-1, (heads, -1)))]

    def _feed_forward(self, layer: int, x: Tensor) -> Tensor:
        x = _norm(x, self.weights[f"{layer}.feed_forward_norm"])
        gate, up = _linear(x, self.weights[f"{layer}.gate_up"]).chunk(2, -1)
        return _linear(F.silu(gate) * up, self.weights[f"{layer}.down"])


def losses(logits: Tensor, targets: Tensor) -> Tensor:
    """[N, Q]: each query's cross-entropy, averaged over its two numbers."""
    return -logits.log_softmax(-1).gather(-1, targets[..., None]).mean((-2, -1))


def vocabulary(stimuli: Stimuli) -> list[str]:
    """Each token as a word."""
    return [*stimuli.colours, *stimuli.animals, *map(str, range(NUMBERS)), ":", "<sep>", "<mask>"]


def _spell(kinds: tuple[int, ...], *values: Tensor) -> Tensor:
    return torch.stack([kind + value for kind, value in zip(kinds, values, strict=True)], -1)


def _by_copy(x: Tensor, weight: Tensor) -> Tensor:
    """[N, T, D] as [S, tokens of that copy's episodes, D]."""
    return x.reshape(len(weight), -1, x.shape[-1])


def _linear(x: Tensor, weight: Tensor) -> Tensor:
    return torch.bmm(_by_copy(x, weight), weight).view(*x.shape[:-1], -1)


def _norm(x: Tensor, gain: Tensor) -> Tensor:
    return (_by_copy(F.rms_norm(x, x.shape[-1:], eps=1e-6), gain) * gain).view_as(x)
