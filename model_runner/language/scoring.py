"""From a model's predictions to an answer, and the plain way to get them: one pass for each."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from transformers import PreTrainedModel

from model_runner.language.tokens import Spelling, Tokens
from model_runner.learner import Answer
from study.errors import UserError


@dataclass(frozen=True)
class NextToken:
    """The little that is kept of a model's distribution over the next token."""

    best: int
    chances: dict[int, float]
    """The probability of each token that some location is spelled with."""
    ends: float
    """The probability that a number stops here, so that `1` gets no credit for `10`."""


@dataclass(eq=False)
class TokenQuery:
    """A prompt, and what is known so far of the model's reply to it."""

    prompt: Tokens
    locations: tuple[Tokens, ...]
    predictions: dict[Tokens, NextToken] = field(default_factory=dict)
    """What the model expects after the prompt and each of these beginnings of a reply."""
    reply: Tokens = ()
    """The likeliest tokens, as far as they have been followed."""

    def beginnings(self) -> list[Tokens]:
        """Every beginning of a location, from the empty one, each once and after its own."""
        found = (tokens[:n] for tokens in self.locations for n in range(1, len(tokens) + 1))
        return [(), *dict.fromkeys(found)]

    def probability(self, location: Tokens) -> float:
        steps = (self.predictions[location[:n]].chances[token] for n, token in enumerate(location))
        return math.prod(steps) * self.predictions[location].ends


@dataclass(frozen=True)
class Reader:
    """Reads predictions from logits, and answers from predictions."""

    spelling: Spelling
    stop_tokens: frozenset[int]
    reply_tokens: int
    run_on: Tensor
    """`Spelling.run_on`, on the model's device."""

    def predictions(self, logits: Tensor, tokens: Sequence[int]) -> list[NextToken]:
        """A prediction for each row of `logits`, with the chances of `tokens`.

        The softmax overwrites `logits`, which are the largest thing that a pass makes.
        """
        highest, best = logits.max(-1, keepdim=True)
        weights = logits.float().sub_(highest).exp_()
        totals = weights.sum(-1)
        chances = weights[:, list(tokens)] / totals[:, None]
        # `sum` adds in pairs. A matrix product keeps one running total, which drops small terms.
        ends = weights.index_fill_(1, self.run_on[self.run_on < logits.shape[1]], 0).sum(1) / totals
        if ends.isnan().any():
            raise UserError(
                "The model's outputs are not numbers, as happens when float16 overflows. Set"
                ' dtype = "bfloat16" or "float32" under [language] in study.toml.'
            )
        rows = zip(best[:, 0].tolist(), chances.tolist(), ends.tolist(), strict=True)
        return [NextToken(top, dict(zip(tokens, row, strict=True)), end) for top, row, end in rows]

    def follow(self, query: TokenQuery) -> Answer | Tokens:
        """Follow the likeliest tokens to an answer, or to a beginning that lacks its prediction."""
        prompting = self.spelling.prompting
        while True:
            text = self.spelling.reply_opening + self.spelling.decode(query.reply)
            if cut_off := len(query.reply) == self.reply_tokens or prompting.is_settled(text):
                break
            if query.reply not in query.predictions:
                return query.reply
            if (best := query.predictions[query.reply].best) in self.stop_tokens:
                break
            query.reply += (best,)
        chances = tuple(query.probability(location) for location in query.locations)
        return replace(prompting.read(text, cut_off=cut_off), probabilities=chances or None)


def location_tokens(queries: Iterable[TokenQuery]) -> list[int]:
    return sorted({token for query in queries for tokens in query.locations for token in tokens})


@torch.inference_mode()
def answer_separately(model: PreTrainedModel, reader: Reader, query: TokenQuery) -> Answer:
    """Read the whole prompt again for each location. Every causal model can do this."""
    tokens = location_tokens([query])

    def predict(reply: Tokens) -> None:
        given = torch.tensor([query.prompt + reply], device=model.device)
        count = len(reply) + 1
        logits = model(input_ids=given, use_cache=False, logits_to_keep=count).logits[0, -count:]
        for length, prediction in enumerate(reader.predictions(logits, tokens)):
            query.predictions.setdefault(reply[:length], prediction)

    for location in query.locations:
        predict(location)
    while not isinstance(found := reader.follow(query), Answer):
        predict(found)
    return found
