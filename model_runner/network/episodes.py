"""The paper's episodes as tensors: nine study examples once, and all 25 cues to ask about."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from model_runner.network.model import Inputs, Transformer
from study.task.grid import Cell, Numbers
from study.task.schedule import Trial

STUDY_CUES = 9


def episode_rows(
    trials: Sequence[Trial], numbers: Callable[[Cell], Numbers]
) -> list[tuple[int, ...]]:
    """Colour, animal and two numbers for each trial. Stacked, these are [episodes, 25, 4]."""
    return [(*trial.cue, *numbers(trial.cell)) for trial in trials]


def pick(episodes: Tensor, places: Tensor) -> Tensor:
    """[N, Q, 4]: each episode's rows at `places`, which is [N, Q]."""
    return episodes.gather(1, places[..., None].expand(-1, -1, 4))


def question(episodes: Tensor, asked: Tensor) -> tuple[Inputs, Tensor]:
    """Inputs that ask for the rows `asked` after all nine examples, and the right answers."""
    visible = torch.full_like(asked[..., 0], STUDY_CUES)
    return Inputs(episodes[:, :STUDY_CUES], asked[..., :2], visible), asked[..., 2:]


@torch.no_grad()
def answer(network: Transformer, episodes: Tensor, cues: slice = slice(None)) -> Tensor:
    """[N, cues, 2]: the network's two numbers for each of an episode's cues."""
    inputs, _ = question(episodes, episodes[:, cues])
    return network(network.pack(inputs)).logits.argmax(-1).cpu()
