"""Networks that follow scripts trial by trial, with frozen weights or learning in them.

Both ways give logits of shape [asked steps, 2, NUMBERS], for the answer's two numbers.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from model_runner.network.episodes import STUDY_CUES
from model_runner.network.memory import Context, Stretch
from model_runner.network.model import NUMBERS, Inputs, Transformer, losses
from model_runner.network.optimisers import adam
from study.errors import UserError
from study.settings.network import Yoked
from study.task.grid import Cue

CONTEXTS_AT_ONCE = 16


class Follower(NamedTuple):
    """One network on one script, with one draw of its memory."""

    network: Transformer
    stretches: Sequence[Stretch]
    contexts: Sequence[Context]
    """For each stretch."""

    def asked_in(self, turn: int) -> Context:
        return self.contexts[min(turn, len(self.contexts) - 1)]

    def taught_in(self, turn: int) -> Context:
        """The context of the gradient steps on a stretch's feedback.

        A cue that was there already moves to the end only afterwards. Otherwise every step would
        teach the network to copy the last example, and not correct the error that it made.
        """
        before, after = self.asked_in(turn), self.asked_in(turn + 1)
        return before if len(before) == len(after) else after


@torch.no_grad()
def follow_frozen(
    network: Transformer, stretches: Sequence[Stretch], memories: Sequence[Sequence[Context]]
) -> Tensor:
    """One script's logits under each memory, stacked. A context that recurs is read only once."""
    rows: dict[Context, dict[Cue, int]] = defaultdict(dict)
    wanted: list[list[int]] = [[] for _ in memories]
    count = 0
    for contexts, own in zip(memories, wanted, strict=True):
        for stretch, context in zip(stretches, contexts, strict=True):
            asked = rows[context]
            for cue in stretch.asked:
                if cue not in asked:
                    asked[cue], count = count, count + 1
                own.append(asked[cue])

    by_shape = defaultdict(list)
    for context, asked in rows.items():
        if asked:
            by_shape[len(context), len(asked)].append(context)
    logits = torch.empty(count, 2, NUMBERS)
    for alike in by_shape.values():
        for start in range(0, len(alike), CONTEXTS_AT_ONCE):
            some = alike[start : start + CONTEXTS_AT_ONCE]
            packed = network.pack(make_inputs(some, [list(rows[context]) for context in some]))
            places = [row for context in some for row in rows[context].values()]
            logits[places] = network(packed).logits.flatten(0, 1).cpu()
    return logits[torch.tensor(wanted, dtype=torch.long)]


def follow_learning(followers: Sequence[Follower], rule: Yoked) -> tuple[list[Tensor], Transformer]:
    """Each follower's logits, and the stack of their own copies of the networks at the end.

    They advance together, one piece of feedback at a time, and a copy is handed each piece only
    after it has answered everything before it.
    """
    stack = Transformer.stack([follower.network for follower in followers])
    optimiser = adam(stack.weights.values(), rule.rate, rule.epsilon)
    given: list[list[Tensor]] = [[torch.empty(0, 2, NUMBERS)] for _ in followers]

    # Contexts are padded to the most that so much feedback could show. Padding to the stack's
    # longest would make rounding, which learning amplifies, depend on who else is in it.
    for turn in range(max(len(follower.stretches) for follower in followers)):
        now = [f.stretches[turn] if turn < len(f.stretches) else Stretch() for f in followers]
        if any(stretch.asked for stretch in now):
            distinct = [sorted(set(stretch.asked)) for stretch in now]
            contexts = [follower.asked_in(turn) for follower in followers]
            inputs = make_inputs(contexts, distinct, min(turn, STUDY_CUES))
            with torch.no_grad():
                logits = stack(stack.pack(inputs)).logits.cpu()
            for stretch, cues, so_far, own in zip(now, distinct, given, logits, strict=True):
                so_far.append(own[[cues.index(cue) for cue in stretch.asked]])

        if any(stretch.feedback for stretch in now):
            # A copy whose script has ended learns from padding, and is never asked again.
            lessons = [stretch.feedback or (0, 0, 0, 0) for stretch in now]
            contexts = [follower.taught_in(turn) for follower in followers]
            queries = [[lesson[:2]] for lesson in lessons]
            packed = stack.pack(make_inputs(contexts, queries, min(turn + 1, STUDY_CUES)))
            targets = torch.tensor([[lesson[2:]] for lesson in lessons], device=stack.device)
            for _ in range(rule.steps):
                optimiser.zero_grad()
                losses(stack(packed).logits, targets).sum().backward()
                optimiser.step()

    joined = [torch.cat(own) for own in given]
    if not all(own.isfinite().all() for own in joined):
        raise UserError(f"The network diverged while learning at a rate of {rule.rate}. Lower it.")
    return joined, stack


def make_inputs(
    contexts: Sequence[Context], queries: Sequence[Sequence[tuple[int, ...]]], least: int = 0
) -> Inputs:
    """Each context with its own queries. Contexts are padded to at least `least` examples."""
    shown, asked = _padded(contexts, 4, least), _padded(queries, 2, 1)
    visible = torch.tensor([len(context) for context in contexts])
    return Inputs(shown, asked, visible[:, None].expand(asked.shape[:2]))


def _padded(lists: Sequence[Sequence[tuple[int, ...]]], width: int, least: int) -> Tensor:
    longest = max(least, *map(len, lists))
    rows = [[*own, *[(0,) * width] * (longest - len(own))] for own in lists]
    return torch.tensor(rows, dtype=torch.long).view(len(lists), longest, width)
