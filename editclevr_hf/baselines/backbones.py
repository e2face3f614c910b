"""Frozen transformers vision backbones, and pooling of their patch tokens under masks."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor
from torch.nn import functional

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.loading import loading
from editclevr_hf.errors import InputError

_MAX_CLASS_TOKENS = 2  # CLS, and DeiT's distillation token


def as_pixels(images: Sequence[Image | NDArray[Any]], device: torch.device) -> Tensor:
    """[B, 3, H, W] in 0..1."""
    stacked = torch.from_numpy(np.stack([np.asarray(image) for image in images]))
    return stacked.to(device).permute(0, 3, 1, 2) / 255


class Backbone:
    """Maps images to a grid of patch tokens [B, rows, columns, D].

    The whole image is resized. The checkpoint's own processor often crops, which would shift the
    patches against the masks.
    """

    def __init__(self, checkpoint: str, precision: str | None = None) -> None:
        self.checkpoint, self.hardware = checkpoint, Hardware.best(precision)
        self.device = self.hardware.device
        with loading(checkpoint):
            config = transformers.AutoConfig.from_pretrained(checkpoint)
            config = getattr(config, "vision_config", config)
            processor = transformers.AutoImageProcessor.from_pretrained(checkpoint)
            model, report = transformers.AutoModel.from_pretrained(
                checkpoint, config=config, dtype=torch.float32, output_loading_info=True
            )
        if missing := [key for key in report["missing_keys"] if "pooler" not in key]:
            raise InputError(
                f"{checkpoint} lacks weights that its model needs, such as {missing[0]}"
            )
        if config.model_type in ("vit_mae", "siglip2_vision_model"):
            raise InputError(f"{checkpoint} does not give its patches in a fixed grid")
        self.model = model.to(self.device).eval().requires_grad_(False)
        for layer in self.model.modules():
            if isinstance(layer, torch.nn.Linear):  # or autocast converts it on every call
                layer.to(getattr(torch, self.hardware.precision))
        cropped = getattr(processor, "do_center_crop", False)
        size = dict(processor.crop_size if cropped else processor.size)
        self.side = int(size.get("height") or size["shortest_edge"])
        self._mode = "bilinear" if int(processor.resample) == 2 else "bicubic"
        self._mean, self._std = (
            torch.tensor(values, device=self.device).view(-1, 1, 1)
            for values in (processor.image_mean, processor.image_std)
        )

    @property
    def details(self) -> dict[str, Any]:
        return {"backbone": self.checkpoint, "side": self.side, **self.hardware.details}

    def prepare(self, images: Sequence[Image | NDArray[Any]]) -> Tensor:
        pixels = as_pixels(images, self.device)
        resized = functional.interpolate(pixels, self.side, mode=self._mode, antialias=True)
        return (resized.clamp(0, 1) - self._mean) / self._std

    @torch.no_grad()
    def __call__(self, images: Sequence[Image | NDArray[Any]]) -> Tensor:
        pixels = self.prepare(images)
        # On a CPU, large batches only overflow the cache.
        step = len(pixels) if self.device.type != "cpu" else max(1, 2 * 224**2 // self.side**2)
        with self.hardware.autocast():
            hidden = [
                self.model(pixel_values=part).last_hidden_state
                for part in torch.split(pixels, step)
            ]
        return self._grid(torch.cat(hidden).float())

    def _grid(self, hidden: Tensor) -> Tensor:
        if hidden.ndim == 4:
            return hidden.permute(0, 2, 3, 1)
        config, count = self.model.config, hidden.shape[1]
        patch = getattr(config, "patch_size", None)
        # Hierarchical models merge patches, and end with fewer tokens than they began with.
        side = min(math.isqrt(count), self.side // patch if isinstance(patch, int) else count)
        if count - side**2 > _MAX_CLASS_TOKENS + getattr(config, "num_register_tokens", 0):
            raise InputError(f"cannot tell which of {self.checkpoint}'s {count} tokens are patches")
        return torch.unflatten(hidden[:, count - side**2 :], 1, (side, side))


@cache
def _cell_overlap(cells: int, pixels: int) -> Tensor:
    """[cells, pixels]: how much of each pixel lies in each cell, along one axis."""
    edges, starts = torch.linspace(0, pixels, cells + 1)[:, None], torch.arange(pixels)
    return (torch.minimum(edges[1:], starts + 1) - torch.maximum(edges[:-1], starts)).clamp(min=0)


def pool(tokens: Tensor, masks: Tensor | NDArray[Any]) -> Tensor:
    """Average tokens [rows, columns, D] under masks [K, h, w], by each patch's covered area.

    Sampling the masks at the patches' centres instead would lose small objects altogether.
    """
    planes = torch.as_tensor(masks).to(tokens.device).float()
    down, across = (_cell_overlap(tokens.shape[i], planes.shape[i + 1]).to(tokens) for i in (0, 1))
    weights = (down @ planes @ across.T).flatten(1) + 1e-12  # an empty mask gets the mean token
    return (weights / weights.sum(dim=1, keepdim=True)) @ tokens.flatten(0, 1)


class PooledUnderTrueMasks:
    def __init__(self, name: str, backbone: Backbone) -> None:
        self.name, self.backbone, self.details = name, backbone, backbone.details

    def __call__(self, images: Sequence[Image], masks: Sequence[NDArray[Any]]) -> list[Tensor]:
        return [pool(*parts) for parts in zip(self.backbone(images), masks, strict=True)]
