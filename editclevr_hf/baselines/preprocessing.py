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
_MIXED = (40, 110, 200)


@dataclass(frozen=True)
class Preprocessing:
    """A resize of the whole image, since a crop would shift the patches against the masks."""

    size: tuple[int, int]
    mode: str
    # Processors rescale, shift, normalise and reorder channels: all of that is one affine map.
    matrix: Tensor
    offset: Tensor

    @classmethod
    def measure(cls, processor: Any, device: torch.device) -> "Preprocessing":
        """Show the processor plain colours, since each names its steps in a way of its own."""

        def process(color: tuple[int, int, int]) -> Tensor:
            image = Image.new("RGB", (_SIDE, _SIDE), color)
            pixels = processor(images=[image], return_tensors="pt").get("pixel_values")
            if pixels is None or pixels.ndim != 4 or pixels.shape[:2] != (1, 3):
                raise InputError("its processor does not give the image whole, in three channels")
            return torch.as_tensor(pixels[0]).float()

        black = process((0, 0, 0))
        _, height, width = black.shape
        offset, *primaries, mixed = (
            pixels[:, height // 2, width // 2]
            for pixels in (black, *map(process, (*_PRIMARIES, _MIXED)))
        )
        matrix = torch.stack(primaries, dim=1) - offset[:, None]
        expected = matrix @ (torch.tensor(_MIXED) / 255) + offset
        if not (expected - mixed).abs().max() < 0.01 * matrix.abs().max():
            raise InputError("its processor does more to colours than scale and shift them")
        named = getattr(processor, "data_config", {}).get("interpolation")  # as timm has it
        bilinear = named == "bilinear" or getattr(processor, "resample", None) == 2
        mode = "bilinear" if bilinear else "bicubic"
        return cls((height, width), mode, matrix.to(device), offset.to(device))

    def __call__(self, pixels: Tensor) -> Tensor:
        """From [B, 3, H, W] in 0..1 to the model's input."""
        resized = functional.interpolate(pixels, self.size, mode=self.mode, antialias=True)
        channels = resized.clamp(0, 1)[:, None] * self.matrix[:, :, None, None]
        return channels.sum(dim=2) + self.offset[:, None, None]
