"""What `init` writes for each preset: its design, and the theory's hypotheses about it."""

from study.settings import Settings
from study.settings.design import PRESETS

# A person who finds the rule should gain from alignment and from blocks, in either rotation.
_GENERALISATION = [
    (contrast, rotation, "novel", "positive")
    for rotation in ("unrotated", "rotated")
    for contrast in ("aligned-misaligned", "blocked-interleaved")
]
# Blocks should help where there is a rule. Where there is none, they should cost the first group.
_CROSSOVER = [
    ("blocked-interleaved", "unrotated", "novel", "positive"),
    ("blocked-interleaved", "scrambled", "A", "negative"),
    ("blocked-interleaved", "unrotated-scrambled", "A", "positive"),
]
_HYPOTHESES = {"standard": _GENERALISATION, "short": _GENERALISATION, "forgetting": _CROSSOVER}


def preset_settings(name: str) -> Settings:
    keys = "contrast", "rotation", "cues", "expect"
    hypotheses = [dict(zip(keys, values, strict=True)) for values in _HYPOTHESES[name]]
    return Settings.model_validate(
        {"design": PRESETS[name], "analysis": {"hypotheses": hypotheses}}
    )
