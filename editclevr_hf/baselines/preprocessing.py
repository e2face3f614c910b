"""What a checkpoint's image processor does to pixels, without its crop and on any device."""

from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from editclevr_hf.errors import InputError

_PRIMARIES = (255, 0, 0), (0, 255, 0), (0, 0, 255)
_SIDE = 224  # for a processor that keeps whatever size it is given
_MIXED = (40, 110, 200)  # tests the map that the primaries give


@dataclass(frozen=True)
class Preprocessing:
    """Resizes images and scales their colours for a model.

    The image is resized whole, since a crop would shift the patches against the masks.
    """

    size: tuple[int, int]
    mode: str
    # Processors rescale, shift, normalise and reorder channels: all of that is one affine map.
    matrix: Tensor
    offset: Tensor

    @classmethod
    def measure(cls, processor: Any, device: torch.device) -> "Preprocessing":
        """Find out what a processor does, by showing it plain colours.

        Its settings cannot be read, since each processor names its steps in a way of its own.
        """

        def process(color: tuple[int, int, int]) -> Tensor:
            image = Image.new("RGB", (_SIDE, _SIDE), color)
            pixels = processor(images=[image], return_tensors="pt").get("pixel_values")
            if pixels is None or pixels.ndim != 4 or pixels.shape[:2] != (1, 3):
                raise InputError("its processor does not give the image whole, in three channels")
            return torch.as_tensor(pixels[0]).float()

        _, height, width = process((0, 0, 0)).shape

        def output_for(color: tuple[int, int, int]) -> Tensor:
            return process(color)[:, height // 2, width // 2]  # the border may be padding

        offset = output_for((0, 0, 0))
        matrix = torch.stack([output_for(color) - offset for color in _PRIMARIES], dim=1)
        expected = matrix @ (torch.tensor(_MIXED) / 255) + offset
        error = (expected - output_for(_MIXED)).abs().max()
        if not error < 0.01 * matrix.abs().max():  # also where it is NaN
            raise InputError("its processor does more to colours than scale and shift them")
        return cls((height, width), _interpolation(processor), matrix.to(device), offset.to(device))

    def __call__(self, pixels: Tensor) -> Tensor:
        """Turn images [B, 3, H, W] in 0..1 into the model's input."""
        resized = functional.interpolate(pixels, self.size, mode=self.mode, antialias=True)
        channels = resized.clamp(0, 1)[:, None] * self.matrix[:, :, None, None]
        return channels.sum(dim=2) + self.offset[:, None, None]


def _interpolation(processor: Any) -> str:
    in_timm = getattr(processor, "data_config", {}).get("interpolation")
    in_transformers = getattr(processor, "resample", None)
    if in_timm == "bilinear" or in_transformers == Image.Resampling.BILINEAR:
        return "bilinear"
    return "bicubic"
