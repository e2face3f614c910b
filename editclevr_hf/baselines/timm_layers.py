"""Read a timm model's layers under the numbers that transformers gives the same architecture.

timm lists the outputs of the blocks or stages from index 0, and puts a stem first in some models.
Here layer N is always block or stage N, and layer 0 is what enters the first one.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from editclevr_hf.baselines.token_grids import TIMM_VITS
from editclevr_hf.errors import InputError

_WITH_COARSE_STEM = {"CSATv2", "TResNet"}  # timm's classes whose stem cannot be told by its size


class TimmLayers:
    """Gives the feature maps of a timm model, which is run once on `pixels` to count them.

    Attributes:
        first_listed: The number of the first layer in timm's own list: 0 for a stem, or else 1.
        numbers: The layers that can be read.
    """

    def __init__(self, model: Any, pixels: Tensor) -> None:
        kind = type(model).__name__
        if not hasattr(model, "forward_intermediates"):
            raise InputError(f"this version of timm gives no grid of patches by layer for {kind}")
        self._model = model
        maps = model.forward_intermediates(pixels, intermediates_only=True)
        lists_stem = kind in _WITH_COARSE_STEM or _begin_with_stem(maps, pixels)
        self.first_listed = 0 if lists_stem else 1
        lowest = 0 if kind in TIMM_VITS else self.first_listed
        self.numbers = range(lowest, self.first_listed + len(maps))

    def __call__(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
        """Return the maps [B, D, rows, columns] of ascending `layers`, and run no later block."""
        if layers[0] >= self.first_listed:
            return self._listed(pixels, layers)
        block_inputs: list[Tensor] = []
        first_block = self._model.blocks[0]
        with first_block.register_forward_pre_hook(
            lambda _, inputs: block_inputs.append(inputs[0])
        ):
            maps = self._listed(pixels, layers[1:] if len(layers) > 1 else [1])
        patches = block_inputs[0][:, self._model.num_prefix_tokens :]
        embeddings = torch.unflatten(patches.transpose(1, 2), 2, maps[0].shape[2:])
        return [embeddings, *maps] if len(layers) > 1 else [embeddings]

    def _listed(self, pixels: Tensor, layers: Sequence[int]) -> list[Tensor]:
        indices = [layer - self.first_listed for layer in layers]
        maps = self._model.forward_intermediates(
            pixels, indices=indices, stop_early=True, intermediates_only=True
        )
        return list(maps)


def input_size(model: Any, stated: tuple[int, int]) -> tuple[int, int]:
    """Return the only size that a timm model takes or, if it takes any, the `stated` one.

    Older versions of timm state the architecture's default for a model of another `img_size`.
    """
    patch_embed: Any = getattr(model, "patch_embed", None)
    if getattr(patch_embed, "strict_img_size", False) and patch_embed.img_size:
        height, width = patch_embed.img_size
        return height, width
    return stated


def _begin_with_stem(maps: Sequence[Tensor], pixels: Tensor) -> bool:
    """Tell whether the first map is a stem's, as in a ResNet.

    A stem leaves half of the image's height or more, and a first stage a quarter or less.
    """
    first_height, last_height = maps[0].shape[2], maps[-1].shape[2]
    has_stages = first_height > last_height
    return has_stages and 3 * first_height > pixels.shape[2]
