"""Answer many prompts while reading each token only once.

A script's prompts, and the 25 locations after each, form a tree of tokens with the history as its
trunk. The tree goes through the model in chunks. Each token attends to its ancestors alone, and
takes its depth as its position, so the model computes just what it would for one prompt at a time.
Between chunks, the key-value cache drops the branches that are finished.
"""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import DynamicCache, DynamicLayer, PreTrainedModel

from model_runner.language.architectures import attention_masks
from model_runner.language.scoring import NextToken, Reader, TokenQuery, location_tokens
from model_runner.language.tokens import Tokens
from model_runner.learner import Answer

CHUNK = 256
"""Tokens in one pass. Logits are held for no more than these."""

BRANCH_TOKENS = 5 * CHUNK
"""An allowance for the tokens that the cache holds beside one history."""


@dataclass(eq=False, slots=True)
class Node:
    token: int
    parent: "Node | None"
    depth: int
    slot: int
    """Its place in the cache."""
    wanted: bool = False
    """Whether to compute logits here."""
    prediction: NextToken | None = None

    def lineage(self) -> Iterator["Node"]:
        node: Node | None = self
        while node:
            yield node
            node = node.parent


class Tree:
    def __init__(self, model: PreTrainedModel) -> None:
        self.model = model
        self.cache = DynamicCache()
        self.nodes: list[Node] = []
        self.children: dict[tuple[Node | None, int], Node] = {}
        self.computed = 0
        """The first so many nodes are in the cache."""

    @property
    def pending(self) -> int:
        return len(self.nodes) - self.computed

    def grow(self, node: Node | None, tokens: Tokens) -> Node:
        """Add a branch after `node`, and ask for a prediction at its tip."""
        for left, token in zip(range(len(tokens), 0, -1), tokens, strict=True):
            child = self.children.get((node, token))
            # A token that went by without logits has to be read again to get them.
            if child is None or (left == 1 and child.slot < self.computed and not child.wanted):
                child = Node(token, node, node.depth + 1 if node else 0, len(self.nodes))
                self.children[node, token] = child
                self.nodes.append(child)
            node = child
        assert node, "a prompt is never empty"
        node.wanted = True
        return node

    def reach(self, tokens: Tokens) -> Node | None:
        """The last node of as much of a prompt as the tree already holds."""
        node = None
        for token in tokens:
            if (node, token) not in self.children:
                break
            node = self.children[node, token]
        return node

    def compute(self) -> Iterator[tuple[list[Node], Tensor]]:
        """Pass the new nodes through the model. Yields the wanted ones, with their logits."""
        while chunk := self.nodes[self.computed : self.computed + CHUNK]:
            wanted = [node for node in chunk if node.wanted]
            logits = self.model(**self.inputs(chunk), cache=self.cache, use_cache=True).logits[0]
            self.computed += len(chunk)
            if wanted:
                yield wanted, logits

    def inputs(self, chunk: Sequence[Node]) -> dict[str, Any]:
        """The model's arguments for the next nodes. Its logits are then the wanted nodes' alone."""
        rows = [row for row, node in enumerate(chunk) if node.wanted]
        depths = self._tensor([node.depth for node in self.nodes[: self.computed + len(chunk)]])
        return {
            "input_ids": self._tensor([node.token for node in chunk])[None],
            "position_ids": depths[None, self.computed :],
            "attention_mask": attention_masks(self.model, self._ancestors(chunk), depths),
            "logits_to_keep": self._tensor(rows or [0]),
        }

    def keep_only(self, tips: Iterable[Node | None]) -> None:
        kept = {node for tip in tips if tip for node in tip.lineage()}
        if len(kept) == len(self.nodes):
            return
        self.nodes = [node for node in self.nodes if node in kept]
        slots = self._tensor([node.slot for node in self.nodes])
        for layer in self.cache.layers:
            assert isinstance(layer, DynamicLayer)
            if layer.keys is not None and layer.values is not None:
                layer.keys = layer.keys.index_select(-2, slots)
                layer.values = layer.values.index_select(-2, slots)
        for slot, node in enumerate(self.nodes):
            node.slot = slot
        self.children = {(node.parent, node.token): node for node in self.nodes}
        self.computed = len(self.nodes)

    def _ancestors(self, chunk: Sequence[Node]) -> Tensor:
        """(chunk, cache + chunk): true where a token may attend."""
        sees = torch.zeros(len(chunk), self.computed + len(chunk), dtype=torch.bool).numpy()
        for row, node in enumerate(chunk):
            if node.parent and node.parent.slot >= self.computed:
                sees[row] = sees[node.parent.slot - self.computed]
                sees[row, node.slot] = True
            else:
                sees[row, [ancestor.slot for ancestor in node.lineage()]] = True
        return torch.from_numpy(sees).to(self.model.device)

    def _tensor(self, values: list[int]) -> Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.model.device)


@torch.inference_mode()
def answer_together(
    model: PreTrainedModel, reader: Reader, queries: Sequence[TokenQuery]
) -> list[Answer]:
    """The same answers as `answer_separately`. Neighbouring queries should share their beginnings.

    A reply that strays from the 25 locations goes on one token a pass, beside the next queries.
    """
    tree, tokens = Tree(model), location_tokens(queries)
    waiting, most = deque(queries), max(1, 2 * CHUNK // max(1, reader.reply_tokens))
    under_way: dict[TokenQuery, dict[Tokens, Node]] = {}
    answers: dict[TokenQuery, Answer] = {}
    while waiting or under_way:
        added = 0  # by the last query, as a guess at what the next will add
        while waiting and len(under_way) < most and tree.pending + added <= CHUNK:
            query, before = waiting.popleft(), tree.pending
            nodes = under_way[query] = {(): tree.grow(None, query.prompt)}
            for reply in query.beginnings()[1:]:
                nodes[reply] = tree.grow(nodes[reply[:-1]], reply[-1:])
            added = min(tree.pending - before, len(nodes) + 8)

        for wanted, logits in tree.compute():
            for node, prediction in zip(wanted, reader.predictions(logits, tokens), strict=True):
                node.prediction = prediction

        unfinished = {}
        for query, nodes in under_way.items():
            query.predictions |= {reply: n.prediction for reply, n in nodes.items() if n.prediction}
            found = reader.follow(query)
            if isinstance(found, Answer):
                answers[query] = found
                query.predictions.clear()
            else:
                unfinished[query] = found, nodes[found[:-1]]
        next_prompt = tree.reach(waiting[0].prompt) if waiting else None
        tree.keep_only([next_prompt, *(tip for _, tip in unfinished.values())])
        under_way = {
            query: {reply: tree.grow(tip, reply[-1:])} for query, (reply, tip) in unfinished.items()
        }
    return [answers[query] for query in queries]


@torch.inference_mode()
def tree_matches_plain_pass(model: PreTrainedModel) -> bool:
    """Try a small tree against a plain pass, in case a model ignores its mask or its positions."""
    trunk, finished, sibling, branch = (11, 12, 13), (14, 15, 16, 17), (18, 19, 20), (21, 22)
    given = torch.tensor([trunk + branch], device=model.device)
    expected = model(input_ids=given, use_cache=False).logits[0, -1].float()
    tree = Tree(model)
    tree.grow(None, trunk + finished)
    list(tree.compute())
    tree.keep_only([tree.reach(trunk)])
    tree.grow(None, trunk + sibling)
    tree.grow(None, trunk + branch)
    [(_, logits)] = tree.compute()
    tolerance = max(1e-4, 16 * torch.finfo(model.dtype).eps) * expected.abs().max()
    return len(logits) == 2 and bool((logits[1] - expected).abs().max() <= tolerance)
