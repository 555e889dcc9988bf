"""What `init` writes for each preset: its design, its hypotheses and its sample size."""

from typing import Any

from study.settings import Settings
from study.settings.design import PRESETS


def _hypothesis(rotation: str, cues: str, expect: str, **others: str) -> dict[str, str]:
    usual = {"contrast": "blocked-interleaved"}
    return usual | {"rotation": rotation, "cues": cues, "expect": expect} | others


# With unrotated cues, the theory expects a gain from alignment and from blocks. With rotated cues
# it expects no generalisation at all, so there these are the hypotheses of a rival account: that
# people find a rule for each feature, whichever way its axis points.
_GENERALISATION = [
    _hypothesis(rotation, "novel", "positive", contrast=contrast)
    for rotation in ("unrotated", "rotated")
    for contrast in ("aligned-misaligned", "blocked-interleaved")
]
# Blocks should help where there is a rule. Where there is none, they should cause forgetting.
# Both groups of extra cues count, so that the more recent one makes up for mere decay in the other.
_CROSSOVER = [
    _hypothesis("unrotated", "novel", "positive", stage="rule"),
    _hypothesis("scrambled", "extra", "negative", stage="delayed"),
    _hypothesis("unrotated-scrambled", "extra", "positive", stage="delayed"),
]
# What is learned in context should be gone after a night, and what is learned in weights remain.
# The test on the same day follows no pause, so recency would pass for forgetting there.
_OVERNIGHT = [
    _hypothesis("unrotated", "novel", "positive", stage="rule"),
    _hypothesis("unrotated", "novel", "none", stage="next-day"),
    _hypothesis("scrambled", "extra", "negative", stage="next-day"),
]
# This gives `forgetting`'s interaction, the hardest of its three to find, over 80% power for half
# the network's effect, if people's accuracies have a standard deviation of 0.3.
_STAGED_SAMPLE = {"recruitment": {"per_condition": 130}}
_PLANS: dict[str, dict[str, Any]] = {
    "standard": {"analysis": {"hypotheses": _GENERALISATION}},
    "short": {"analysis": {"hypotheses": _GENERALISATION}},
    "forgetting": {"analysis": {"hypotheses": _CROSSOVER}} | _STAGED_SAMPLE,
    "retention": {"analysis": {"hypotheses": _OVERNIGHT}} | _STAGED_SAMPLE,
}


def preset_settings(name: str) -> Settings:
    exclusions = {"max_first_sight": 0.9}  # off unless a file sets it, as older studies lack it
    return Settings.model_validate(
        {"design": PRESETS[name], "exclusions": exclusions, **_PLANS[name]}
    )
