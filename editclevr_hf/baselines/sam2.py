"""SAM 2's automatic masks, cached on disk, with a frozen backbone pooled under them."""

import json
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import transformers
import xxhash
from huggingface_hub import cached_assets_path
from numpy.typing import NDArray
from PIL.Image import Image

from editclevr_hf.baselines.backbones import Backbone, pool
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.loading import loading
from editclevr_hf.files import StrPath, replacing
from editclevr_hf.scoring.objects import Objects

SAM2_TINY = "facebook/sam2.1-hiera-tiny"

Proposer = Callable[[Image], NDArray[Any]]  # boolean masks [K, H, W]; `details` names its settings


class Sam2Masks:
    """Meta's weights, prompted with a grid of points, at the thresholds of Meta's generator."""

    def __init__(
        self, checkpoint: str = SAM2_TINY, points_per_side: int = 32, precision: str | None = None
    ) -> None:
        self._checkpoint, self._hardware = checkpoint, Hardware.best(precision)
        self._device = self._hardware.device
        self._options = {
            "points_per_crop": points_per_side,
            "pred_iou_thresh": 0.8,
            "stability_score_thresh": 0.95,
            "crops_nms_thresh": 0.7,
        }
        self.details = {
            "masks": checkpoint,
            "mask_precision": self._hardware.precision,
            **self._options,
        }

    @cached_property
    def _pipeline(self) -> Any:  # not loaded at all when every frame is in the cache
        with loading(self._checkpoint):
            return transformers.pipeline("mask-generation", self._checkpoint, device=self._device)

    def __call__(self, image: Image) -> NDArray[Any]:
        batch = 8 if self._device.type == "cpu" else 128
        with self._hardware.autocast():
            masks = self._pipeline(image, points_per_batch=batch, **self._options)["masks"]
        return _stacked([mask.cpu() for mask in masks], image)


class MetaMasks:
    """Adapts `SAM2AutomaticMaskGenerator` from Meta's own `sam2` package.

    `name` must tell its weights and settings apart from others', since it keys the cache.
    """

    def __init__(self, generator: Any, name: str) -> None:
        self._generator, self.details = generator, {"masks": name}

    def __call__(self, image: Image) -> NDArray[Any]:
        records: Sequence[Mapping[str, Any]] = self._generator.generate(np.array(image))
        return _stacked([record["segmentation"] for record in records], image)


def _stacked(masks: Sequence[Any], image: Image) -> NDArray[Any]:
    return np.array([np.asarray(mask) for mask in masks], bool).reshape(
        -1, image.height, image.width
    )


class PooledUnderProposals:
    """Masks are cached by the frame's pixels, so backbones, and datasets, share one pass."""

    def __init__(
        self, name: str, backbone: Backbone, propose: Proposer, cache: StrPath | None = None
    ) -> None:
        settings = getattr(propose, "details")  # noqa: B009
        self.name, self.details = name, backbone.details | settings
        self._backbone, self._propose = backbone, propose
        key = xxhash.xxh3_64_hexdigest(json.dumps(settings, sort_keys=True).encode())
        self._cache = Path(cache or cached_assets_path("editclevr-hf", "masks")) / key

    def __call__(self, images: Sequence[Image]) -> list[Objects]:
        proposals = map(self._masks, images)
        pairs = zip(self._backbone(images), proposals, strict=True)
        return [Objects(pool(tokens, masks), masks) for tokens, masks in pairs]

    def _masks(self, image: Image) -> NDArray[Any]:
        key = xxhash.xxh3_128_hexdigest(image.tobytes())
        path = self._cache / key[:2] / f"{key}.npz"
        if not path.exists():
            masks = self._propose(image)
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez_compressed(file, masks=masks)
        with np.load(path) as stored:
            return np.asarray(stored["masks"])
