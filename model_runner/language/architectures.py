"""What a model's architecture allows: how long a prompt, and whether prompts can share tokens."""

from inspect import signature

import torch
from torch import Tensor
from transformers import PreTrainedConfig, PreTrainedModel

FULL, SLIDING = "full_attention", "sliding_attention"


def context_window(config: PreTrainedConfig) -> int | None:
    """The most tokens that the model was made for. Recurrent models state no limit."""
    text = config.get_text_config()
    stated = (getattr(text, key, None) for key in ("max_position_embeddings", "max_seq_len"))
    return next((length for length in stated if length and length > 0), None)


def supports_tree(model: PreTrainedModel, length: int) -> bool:
    """Whether, up to `length` tokens, the mask and positions alone decide what a token sees."""
    config = model.config.get_text_config()
    kinds = set(getattr(config, "layer_types", None) or [])
    if not model.is_backend_compatible() or kinds - {FULL, SLIDING}:
        return False
    if "cache" not in signature(model.forward).parameters:
        return False  # a model's own code may predate that argument
    if getattr(config, "n_recurrent_loops", 1) > 1:
        return False  # a layer that is run several times keeps its cache in its own way
    if not kinds and length > (getattr(config, "sliding_window", None) or length):
        return False  # with no list of layers, there is no telling which of them slide
    rope = getattr(config, "rope_parameters", None) or {}
    # LongRoPE changes every token's encoding once any token in the pass is past this length.
    switch = rope.get("original_max_position_embeddings", 0)
    return not (rope.get("rope_type") == "longrope" and length > switch)


def attention_masks(
    model: PreTrainedModel, sees: Tensor, positions: Tensor
) -> Tensor | dict[str, Tensor]:
    """`sees`, (new tokens, all tokens), as the model takes it: one mask for each kind of layer."""

    def additive(allowed: Tensor) -> Tensor:
        hidden = torch.full_like(allowed, torch.finfo(model.dtype).min, dtype=model.dtype)
        return hidden.masked_fill_(allowed, 0)[None, None]

    config = model.config.get_text_config()
    if SLIDING not in (getattr(config, "layer_types", None) or []):
        return additive(sees)
    near = positions[-len(sees) :, None] - positions < config.sliding_window
    return {FULL: additive(sees), SLIDING: additive(sees & near)}


def cache_bytes(config: PreTrainedConfig, tokens: int, dtype: torch.dtype) -> int:
    """Roughly what keys and values take for so many tokens."""
    text = config.get_text_config()
    heads = getattr(text, "num_attention_heads", None)
    if not heads:
        return 0
    head_size = getattr(text, "head_dim", None) or text.hidden_size // heads
    width = (getattr(text, "num_key_value_heads", None) or heads) * head_size
    return int(2 * text.num_hidden_layers * width * tokens * dtype.itemsize)


@torch.inference_mode()
def is_causal(model: PreTrainedModel) -> bool:
    """transformers will load BERT as a causal model, but it would read the answer being scored."""
    given = torch.tensor([[11, 12, 13, 14], [11, 12, 15, 16]], device=model.device)
    first, second = model(input_ids=given, use_cache=False).logits.float()
    before, after = (first - second).abs().amax(-1).view(2, 2).amax(-1).tolist()
    return not before > after * max(1e-4, 4 * torch.finfo(model.dtype).eps)
