"""SAM 2's automatic masks, cached on disk, with a frozen backbone pooled under them."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
import xxhash
from huggingface_hub import cached_assets_path
from numpy.typing import NDArray
from PIL.Image import Image
from torch import Tensor
from torch.nn import functional
from torchvision.ops import nms

from editclevr_hf.arguments import whole_number
from editclevr_hf.baselines.backbones import Backbone, as_pixels
from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.baselines.loading import loading
from editclevr_hf.baselines.pooling import pool
from editclevr_hf.baselines.preprocessing import Preprocessing
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, read_arrays, replacing
from editclevr_hf.tasks.objects.predictions import Objects
from editclevr_hf.tasks.objects.weights import hash_weights

SAM2_TINY = "facebook/sam2.1-hiera-tiny"
_MIN_QUALITY, _MIN_STABILITY, _MAX_BOX_OVERLAP = 0.8, 0.95, 0.7
_MAX_POINTS_PER_SIDE = 128
_SMALL_BATCHES = 1, 8  # of images, and of points
_BATCHES = {"cuda": (4, 128), "mps": (1, 64)}

Proposer = Callable[[Image], NDArray[Any]]  # boolean masks [K, H, W]; `details` names its settings


class Sam2Masks:
    """Meta's weights, prompted with a grid of points, at the thresholds of Meta's generator.

    transformers' own pipeline is not used. It scales the grid as if frames were padded, and so
    never prompts the bottom quarter of ours, and its NMS refuses scores in half precision.

    With `skip_floor`, it departs from Meta's: once a good mask covers most of a frame, the other
    points on that mask are not prompted.
    """

    def __init__(
        self,
        checkpoint: str = SAM2_TINY,
        points_per_side: int = 32,
        precision: str | None = None,
        *,
        device: str | None = None,
        compile: bool = False,
        skip_floor: bool = False,
    ) -> None:
        side = whole_number("points_per_side", points_per_side, 1)
        if side > _MAX_POINTS_PER_SIDE:
            raise InputError(f"points_per_side is at most {_MAX_POINTS_PER_SIDE}, not {side}")
        self.hardware = Hardware.best(precision, device)
        with loading(checkpoint):
            self.model = transformers.AutoModelForMaskGeneration.from_pretrained(
                checkpoint, dtype=torch.float32
            )
            if not self.model.config.model_type.startswith("sam2"):
                raise InputError(f"it is a {self.model.config.model_type} model, not SAM 2")
            processor = transformers.AutoImageProcessor.from_pretrained(checkpoint)
            self._preprocessing = Preprocessing.measure(processor, self.hardware.device)
        self.details = {
            "masks": checkpoint,
            "mask_weights": hash_weights(self.model.state_dict().values()),
            "mask_precision": self.hardware.precision,
            "grid": "whole frame",
            "points_per_crop": side,
            "pred_iou_thresh": _MIN_QUALITY,
            "stability_score_thresh": _MIN_STABILITY,
            "crops_nms_thresh": _MAX_BOX_OVERLAP,
            **({"skip_floor": True} if skip_floor else {}),
        }
        self._skip_floor = skip_floor
        self.model.to(self.hardware.device).eval()
        decoder = self.model.mask_decoder.transformer
        decoder.register_forward_pre_hook(_channels_last, with_kwargs=True)
        if compile:
            self.model.vision_encoder.compile()
        centres = (torch.arange(side) + 0.5) / side
        rows_and_columns = torch.cartesian_prod(centres, centres)
        self.points = rows_and_columns.flip(1) * torch.tensor(self._preprocessing.size).flip(0)
        self.points = self.points.to(self.hardware.device)

    def __call__(self, image: Image) -> NDArray[Any]:
        return self.batch([image])[0]

    def batch(self, images: Sequence[Image]) -> list[NDArray[Any]]:
        """Each image's boolean masks [K, H, W], best first."""
        return [select_masks(*found) for found in self.candidates(images)]

    @torch.no_grad()
    def candidates(self, images: Sequence[Image]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """For each image, three masks a point, with their predicted quality and their stability."""
        image_step, point_step = _BATCHES.get(self.hardware.device.type, _SMALL_BATCHES)
        for start in range(0, len(images), image_step):
            pixels = as_pixels(images[start : start + image_step], self.hardware)
            inputs = self._preprocessing(pixels)
            with self.hardware.autocast():
                levels = self.model.get_image_embeddings(inputs)
            for index in range(len(pixels)):
                embeddings = [level[index : index + 1] for level in levels]
                parts, points = [], self.points
                while len(points):
                    parts.append(self._prompt(embeddings, points[:point_step], pixels.shape[2:]))
                    points = points[point_step:]
                    if self._skip_floor:
                        points = self._off_the_floor(points, *parts[-1])
                masks, quality, stability = map(torch.cat, zip(*parts, strict=True))
                yield masks, quality, stability

    def _prompt(
        self, embeddings: list[Tensor], points: Tensor, size: Sequence[int]
    ) -> tuple[Tensor, Tensor, Tensor]:
        with self.hardware.autocast():
            output = self.model(image_embeddings=embeddings, input_points=points[None, :, None])
        logits = functional.interpolate(output.pred_masks[0].float(), size, mode="bilinear")
        logits = logits.flatten(0, 1)
        inner, outer = ((logits > level).sum(dim=(1, 2)) for level in (1, -1))
        return logits > 0, output.iou_scores.flatten().float(), inner / outer.clamp(min=1)

    def _off_the_floor(
        self, points: Tensor, masks: Tensor, quality: Tensor, stability: Tensor
    ) -> Tensor:
        floors = masks[_is_good(quality, stability) & (masks.float().mean(dim=(1, 2)) > 0.5)]
        if not len(floors):
            return points
        scale = points.new_tensor(masks.shape[1:]) / points.new_tensor(self._preprocessing.size)
        rows, columns = (points.flip(1) * scale).long().T
        return points[~floors[:, rows, columns].all(dim=0)]


def _channels_last(_: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The decoder reads its maps place by place, which is slow in the layout that it is given."""
    maps = {name: value for name, value in kwargs.items() if name.startswith("image_")}
    laid = {name: one.contiguous(memory_format=torch.channels_last) for name, one in maps.items()}
    return args, kwargs | laid


def _is_good(quality: Tensor, stability: Tensor) -> Tensor:
    return (quality > _MIN_QUALITY) & (stability > _MIN_STABILITY)


def select_masks(masks: Tensor, quality: Tensor, stability: Tensor) -> NDArray[Any]:
    """The good and stable candidates, less those whose box repeats that of a better one."""
    good = _is_good(quality, stability)
    masks, quality = masks[good], quality[good]
    columns, rows = (masks.any(dim=axis).cpu().int() for axis in (1, 2))
    starts = [side.argmax(dim=1) for side in (columns, rows)]
    ends = [side.shape[1] - 1 - side.flip(1).argmax(dim=1) for side in (columns, rows)]
    kept = nms(torch.stack([*starts, *ends], dim=1).float(), quality.cpu(), _MAX_BOX_OVERLAP)
    return masks[kept.to(masks.device)].cpu().numpy()


class MetaMasks:
    """Adapts `SAM2AutomaticMaskGenerator` from Meta's own `sam2` package.

    `name` must tell its weights and settings apart from others', since it keys the cache.
    """

    def __init__(self, generator: Any, name: str) -> None:
        self._generator, self.details = generator, {"masks": name}

    def __call__(self, image: Image) -> NDArray[Any]:
        records: Sequence[Mapping[str, Any]] = self._generator.generate(np.array(image))
        masks = np.array([record["segmentation"] for record in records], bool)
        return masks.reshape(-1, image.height, image.width)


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
        keys = [xxhash.xxh3_128_hexdigest(image.tobytes()) for image in images]
        paths = [self._cache / key[:2] / f"{key}.npz" for key in keys]
        masks = {path: read_arrays(path, "masks") for path in paths}
        missing = {
            path: image for path, image in zip(paths, images, strict=True) if not masks[path]
        }
        propose = getattr(self._propose, "batch", partial(map, self._propose))
        for path, proposed in zip(missing, propose([*missing.values()]), strict=True):
            masks[path] = [proposed]
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez_compressed(file, masks=proposed)
        pairs = zip(self._backbone(images), (masks[path][0] for path in paths), strict=True)
        return [Objects(pool(tokens, planes), planes) for tokens, planes in pairs]
