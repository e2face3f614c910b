"""Let the language model read the images, and the words that all prompts begin with, only once.

The prompts then continue from one cache, with their padding in the middle. That is exact only where
positions count the unpadded tokens, and every layer attends to all earlier ones. So it is done only
for architectures that are known to work that way.
"""

import inspect
from typing import Any

import torch
import transformers
from torch import Tensor

_MODEL_TYPES = ("idefics3", "internvl", "smolvlm")


def can_share_a_prefix(model: Any) -> bool:
    """Tell whether a model gives the same replies from a shared prefix."""
    if model.config.model_type not in _MODEL_TYPES:
        return False
    if model.generation_config.cache_implementation or model.generation_config.use_cache is False:
        return False
    layers = transformers.DynamicCache(config=model.config).layers
    return all(type(layer) is transformers.DynamicLayer for layer in layers)


def cache_argument(model: Any) -> str:
    """Return the name under which a model takes its cache, which transformers 5 changes."""
    return "cache" if "cache" in inspect.signature(model.forward).parameters else "past_key_values"


def after_shared_prefix(model: Any, inputs: Any, first_alone: Any) -> dict[str, Any] | None:
    """Read a batch's common prefix, and return the arguments with which `generate` continues.

    Args:
        model: One that `can_share_a_prefix`.
        inputs: Prompts about the same images, padded on the left.
        first_alone: The first of them, without padding.

    Returns:
        The arguments, or None if an image comes after the prompts begin to differ.
    """
    tokens, mask = inputs["input_ids"], inputs["attention_mask"]
    prompts = [row[is_real.bool()] for row, is_real in zip(tokens, mask, strict=True)]
    length = _common_length(prompts)
    if any((prompt[length:] == model.config.image_token_id).any() for prompt in prompts):
        return None

    cache = transformers.DynamicCache(config=model.config)
    with_cache = {cache_argument(model): cache}
    model.generate(**first_alone, **with_cache, max_new_tokens=1, do_sample=False)
    cache.crop(length - cache.get_seq_length())  # a negative number drops so many
    cache.batch_repeat_interleave(len(prompts))

    order = torch.stack([_padding_after(length, is_real) for is_real in mask])
    return with_cache | {
        "input_ids": tokens.gather(1, order),
        "attention_mask": mask.gather(1, order),
    }


def _common_length(prompts: list[Tensor]) -> int:
    """Count the tokens with which all prompts begin. Each keeps one, to reply from."""
    most = min(len(prompt) for prompt in prompts) - 1
    beginnings = torch.stack([prompt[:most] for prompt in prompts])
    is_common = (beginnings == beginnings[0]).all(dim=0)
    return int(is_common.cumprod(dim=0).sum())


def _padding_after(length: int, is_real: Tensor) -> Tensor:
    """Return the order of a row's places that moves its padding behind its first tokens."""
    padding, real = (is_real == 0).nonzero()[:, 0], is_real.nonzero()[:, 0]
    return torch.cat([real[:length], padding, real[length:]])
