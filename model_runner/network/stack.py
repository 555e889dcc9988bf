"""Copies of networks that learn side by side, each at its own rate and only from its own errors."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from model_runner.network.model import Packed, Transformer, losses
from study.settings.network import Yoked

BETAS = 0.9, 0.999


class LearningStack:
    """Each copy's weights are one row of a matrix, and so are Adam's moments.

    torch's own Adam has one rate and one count of steps for a whole tensor, where each row here
    needs its own.
    """

    def __init__(
        self, networks: Sequence[Transformer], rates: Sequence[float], rule: Yoked
    ) -> None:
        self.like, self.rule = networks[0], rule
        stacked = Transformer.stack(networks).weights
        self.weights = torch.cat([weight.detach().flatten(1) for weight in stacked.values()], 1)
        self.means, self.squares = torch.zeros_like(self.weights), torch.zeros_like(self.weights)
        self.rates = torch.tensor(rates, device=self.weights.device)[:, None]
        self.steps = torch.zeros_like(self.rates)
        self.network = self._as_network(self.weights)

    def select(self, copies: Tensor) -> Transformer:
        """These copies as they are now."""
        return self._as_network(self.weights.index_select(0, copies))

    def teach(self, packed: Packed, targets: Tensor, gather: bool) -> Tensor:
        """Give each copy one lesson, and return its logits from before that.

        A copy takes steps only while it is wrong. With `gather`, those that are wrong are picked
        out and the rest cost nothing, which suits a CPU. Otherwise all are computed and the rest's
        steps have a size of zero, so that Python need not wait to learn which they are.
        """
        with torch.no_grad():
            before = self.network(packed).logits
        wrong = self._is_wrong(losses(before, targets))
        copies = torch.arange(len(self.weights), device=self.weights.device)
        for _ in range(self.rule.steps):
            if gather:
                kept = wrong[:, 0].nonzero()[:, 0]
                if not len(kept):
                    break
                copies, packed, targets = copies[kept], packed.select(kept), targets[kept]
            network = self.select(copies)
            weights = [weight.requires_grad_() for weight in network.weights.values()]
            loss = losses(network(packed).logits, targets)
            # Summing over copies gives each the gradient that it would have had alone.
            parts = torch.autograd.grad(loss.sum(), weights)
            gradient = torch.cat([part.flatten(1) for part in parts], 1)
            wrong = self._is_wrong(loss.detach())
            if gather:
                for at, copy in enumerate(copies.tolist()):
                    self._adam(slice(copy, copy + 1), gradient[at], wrong[at])
            else:
                self._adam(slice(None), gradient, wrong)
        return before

    def _is_wrong(self, loss: Tensor) -> Tensor:
        """1 or 0. The loss is a mean over the two numbers, and the tolerance is for the pair."""
        return (2 * loss >= -math.log1p(-self.rule.tolerance)).float()

    def _adam(self, rows: slice, gradient: Tensor, stepping: Tensor) -> None:
        """One step for the rows where `stepping` is 1. Where it is 0, nothing changes."""
        steps = self.steps[rows].add_(stepping).clamp(min=1)
        mean = self.means[rows].lerp_(gradient, (1 - BETAS[0]) * stepping)
        square = self.squares[rows].lerp_(gradient.square_(), (1 - BETAS[1]) * stepping)
        correction = (1 - BETAS[1] ** steps).sqrt()
        size = stepping * self.rates[rows] * correction / (1 - BETAS[0] ** steps)
        scale = square.sqrt().add_(self.rule.epsilon * correction)
        self.weights[rows].addcmul_(torch.div(mean, scale, out=scale), size, value=-1)

    def _as_network(self, rows: Tensor) -> Transformer:
        like = self.like.weights
        parts = rows.split([weight.numel() for weight in like.values()], 1)
        weights = {
            name: part.unflatten(1, like[name].shape[1:]).detach()
            for name, part in zip(like, parts, strict=True)
        }
        return Transformer(self.like.architecture, weights)
