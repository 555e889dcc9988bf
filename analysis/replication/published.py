"""The figures of Russin, Pavlick and Frank (arXiv 2402.08674), to set beside ours.

They are counted from the authors' result tables at github.com/jlrussin/icl-iwl-interplay, commit
a9e3ee3. The network's cover the 5 seeds of 10 that learned the task.
"""

from typing import NamedTuple


class ResultKey(NamedTuple):
    """The labels of one accuracy in `results.csv`, which is one bar of a figure."""

    learner: str
    stage: str
    cues: str
    rotation: str
    curriculum: str


LANGUAGE_MODELS = ("GPT-3.5", "Llama 2 70B")

# Correct answers and all answers, for aligned, misaligned, blocked and interleaved.
_FEW_SHOT = {
    ("GPT-3.5", "unrotated"): ((75, 80), (41, 80), (77, 80), (63, 80)),
    ("GPT-3.5", "rotated"): ((0, 80), (0, 80), (0, 80), (1, 80)),
    ("Llama 2 70B", "unrotated"): ((388, 400), (274, 400), (601, 640), (478, 576)),
    ("Llama 2 70B", "rotated"): ((19, 400), (7, 400), (151, 640), (141, 576)),
    ("network", "unrotated"): (None, None, (799, 800), (318, 800)),
    ("network", "rotated"): (None, None, (3, 800), (2, 800)),
}
_FINETUNED = {
    ("network", "rotated"): (None, None, (289, 450), (450, 450)),
    ("scratch", "unrotated"): (None, None, (407, 900), (900, 900)),
    ("scratch", "rotated"): (None, None, (452, 900), (900, 900)),
}
_CURRICULA = ("aligned", "misaligned", "blocked", "interleaved")

COUNTS = {
    ResultKey(learner, stage, cues, rotation, curriculum): counts
    for stage, cues, table in (("few-shot", "novel", _FEW_SHOT), ("finetuned", "study", _FINETUNED))
    for (learner, rotation), row in table.items()
    for curriculum, counts in zip(_CURRICULA, row, strict=True)
    if counts
}


def counterparts(learner: str) -> tuple[str, ...]:
    """The paper's models that `learner` is set beside."""
    networks = {"network": "network", "network-frozen": "network", "network-scratch": "scratch"}
    return (networks[learner],) if learner in networks else LANGUAGE_MODELS


def accuracy(cell: ResultKey) -> float:
    """NaN where their tables have no such cell."""
    correct, total = COUNTS.get(cell, (float("nan"), 1))
    return correct / total
