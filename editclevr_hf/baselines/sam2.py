"""SAM 2's automatic masks, cached on disk, with a frozen backbone pooled under them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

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
from editclevr_hf.baselines.preprocessing import Preprocessing
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath, read_arrays, replacing
from editclevr_hf.tasks.objects.predictions import Objects
from editclevr_hf.tasks.objects.weights import hash_weights

SAM2_TINY = "facebook/sam2.1-hiera-tiny"
_MIN_QUALITY = 0.8
_MIN_STABILITY = 0.95
_MAX_BOX_OVERLAP = 0.7
_MAX_POINTS_PER_SIDE = 128
# The images that are encoded at once, and the points that are prompted at once.
_GPU_BATCHES = {"cuda": (4, 128), "mps": (1, 64)}
_CPU_BATCHES = 1, 2  # with more points, a CPU spends a third of its time on allocating memory

Proposer = Callable[[Image], NDArray[Any]]  # boolean masks [K, H, W]; `details` names its settings


class Candidates(NamedTuple):
    """The masks that SAM 2 proposes for one image, before any are selected."""

    masks: Tensor  # boolean, [K, H, W]
    quality: Tensor  # the IoU that the model predicts for each
    stability: Tensor  # the share of a mask's area that stays as its threshold rises


class Sam2Masks:
    """Finds an image's masks by prompting SAM 2 with a grid of points, at Meta's thresholds.

    transformers' own pipeline is not used. It scales the grid as if frames were padded, and so
    never prompts the bottom quarter of ours, and its NMS refuses scores in half precision.

    With `skip_floor`, it departs from Meta's: once a mask of good quality covers most of a frame,
    the other points on that mask are not prompted.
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
        self.details: dict[str, Any] = {
            "masks": checkpoint,
            "mask_weights": hash_weights(self.model.state_dict().values()),
            "mask_precision": self.hardware.precision,
            "grid": "whole frame",
            "points_per_crop": side,
            "pred_iou_thresh": _MIN_QUALITY,
            "stability_score_thresh": _MIN_STABILITY,
            "crops_nms_thresh": _MAX_BOX_OVERLAP,
        }
        if skip_floor:
            self.details["skip_floor"] = True
        self._skip_floor = skip_floor
        self.model.to(self.hardware.device).eval()
        decoder = self.model.mask_decoder.transformer
        decoder.register_forward_pre_hook(_channels_last, with_kwargs=True)
        if compile:
            self.model.vision_encoder.compile()
        centres = (torch.arange(side) + 0.5) / side
        rows_and_columns = torch.cartesian_prod(centres, centres)
        in_pixels = rows_and_columns * torch.tensor(self._preprocessing.size)
        self.points = in_pixels.flip(1).to(self.hardware.device)  # SAM 2 takes (x, y)

    def __call__(self, image: Image) -> NDArray[Any]:
        """Return the image's boolean masks [K, H, W], best first."""
        return self.batch([image])[0]

    def batch(self, images: Sequence[Image]) -> list[NDArray[Any]]:
        """Return each image's boolean masks [K, H, W], best first."""
        return [select_masks(*found) for found in self.candidates(images)]

    @torch.no_grad()
    def candidates(self, images: Sequence[Image]) -> Iterator[Candidates]:
        """Yield each image's candidates: three masks for each point that is prompted."""
        image_step, point_step = _GPU_BATCHES.get(self.hardware.device.type, _CPU_BATCHES)
        for start in range(0, len(images), image_step):
            pixels = as_pixels(images[start : start + image_step], self.hardware)
            inputs = self._preprocessing(pixels)
            with self.hardware.autocast():
                levels = self.model.get_image_embeddings(inputs)
            for index in range(len(pixels)):
                embeddings = [level[index : index + 1] for level in levels]
                yield self._prompt_grid(embeddings, point_step, pixels.shape[2:])

    def _prompt_grid(self, embeddings: list[Tensor], step: int, size: Sequence[int]) -> Candidates:
        """Prompt one image with the grid's points, `step` of them at a time."""
        parts, points_left = [], self.points
        while len(points_left):
            found = self._prompt(embeddings, points_left[:step], size)
            parts.append(found)
            points_left = points_left[step:]
            if self._skip_floor:
                points_left = self._off_the_floor(points_left, found)
        return Candidates(
            masks=torch.cat([part.masks for part in parts]),
            quality=torch.cat([part.quality for part in parts]),
            stability=torch.cat([part.stability for part in parts]),
        )

    def _prompt(self, embeddings: list[Tensor], points: Tensor, size: Sequence[int]) -> Candidates:
        with self.hardware.autocast():
            output = self.model(image_embeddings=embeddings, input_points=points[None, :, None])
        logits = functional.interpolate(output.pred_masks[0].float(), size, mode="bilinear")
        logits = logits.flatten(0, 1)
        strict_area = (logits > 1).sum(dim=(1, 2))
        lenient_area = (logits > -1).sum(dim=(1, 2))
        return Candidates(
            masks=logits > 0,
            quality=output.iou_scores.flatten().float(),
            stability=strict_area / lenient_area.clamp(min=1),
        )

    def _off_the_floor(self, points: Tensor, found: Candidates) -> Tensor:
        """Drop the points on the floor, which is a mask of good quality over most of the frame."""
        covers_most = found.masks.float().mean(dim=(1, 2)) > 0.5
        # Stability is not asked for: in some frames, no point gives a stable mask of the floor.
        floors = found.masks[(found.quality > _MIN_QUALITY) & covers_most]
        if not len(floors):
            return points
        scale = points.new_tensor(floors.shape[1:]) / points.new_tensor(self._preprocessing.size)
        rows, columns = (points.flip(1) * scale).long().T
        return points[~floors[:, rows, columns].all(dim=0)]


def _channels_last(_: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Lay the decoder's maps out place by place, as it reads them, which is faster."""
    maps = {
        name: value.contiguous(memory_format=torch.channels_last)
        for name, value in kwargs.items()
        if name.startswith("image_")
    }
    return args, kwargs | maps


def select_masks(masks: Tensor, quality: Tensor, stability: Tensor) -> NDArray[Any]:
    """Keep the good and stable candidates, but none whose box repeats that of a better one."""
    good = (quality > _MIN_QUALITY) & (stability > _MIN_STABILITY)
    masks, quality = masks[good], quality[good]
    left, right = _first_and_last(masks.any(dim=1))
    top, bottom = _first_and_last(masks.any(dim=2))
    boxes = torch.stack([left, top, right, bottom], dim=1).float()
    kept = nms(boxes, quality.cpu(), _MAX_BOX_OVERLAP)
    return masks[kept.to(masks.device)].cpu().numpy()


def _first_and_last(covered: Tensor) -> tuple[Tensor, Tensor]:
    """Return the first and the last true index in each row of `covered`, on the CPU."""
    ones = covered.cpu().int()
    return ones.argmax(dim=1), ones.shape[1] - 1 - ones.flip(1).argmax(dim=1)


class MetaMasks:
    """Adapts `SAM2AutomaticMaskGenerator` from Meta's own `sam2` package.

    `name` must tell its weights and settings apart from others', since it keys the cache.
    """

    def __init__(self, generator: Any, name: str) -> None:
        self._generator = generator
        self.details = {"masks": name}

    def __call__(self, image: Image) -> NDArray[Any]:
        """Return the image's boolean masks [K, H, W]."""
        records: Sequence[Mapping[str, Any]] = self._generator.generate(np.array(image))
        masks = np.array([record["segmentation"] for record in records], bool)
        return masks.reshape(-1, image.height, image.width)


class PooledUnderProposals:
    """Gives each mask that `propose` finds the mean of a backbone's tokens under it.

    Masks are cached by the frame's pixels, so backbones, and datasets, share one pass.
    """

    def __init__(
        self, name: str, backbone: Backbone, propose: Proposer, cache: StrPath | None = None
    ) -> None:
        settings = getattr(propose, "details")  # noqa: B009
        self.name, self.details = name, backbone.details | settings
        self._backbone, self._propose = backbone, propose
        key = xxhash.xxh3_64_hexdigest(json.dumps(settings, sort_keys=True).encode())
        self._cache = Path(cache or cached_assets_path("editclevr-hf", "masks")) / key

    def __call__(self, images: Sequence[Image]) -> list[Objects]:
        """Return each image's proposed masks, with a vector for each."""
        masks = self._masks_of(images)
        return list(map(Objects, self._backbone.pooled(images, masks), masks))

    def _masks_of(self, images: Sequence[Image]) -> list[NDArray[Any]]:
        """Read each image's masks from the cache, and propose and store those that it lacks."""
        paths = [self._path_of(image) for image in images]
        masks, missing = {}, {}
        for path, image in zip(paths, images, strict=True):
            stored = read_arrays(path, "masks")
            if stored:
                masks[path] = stored[0]
            else:
                missing[path] = image
        for path, proposed in zip(missing, self._propose_all([*missing.values()]), strict=True):
            masks[path] = proposed
            with replacing(path) as draft, draft.open("wb") as file:
                np.savez_compressed(file, masks=proposed)
        return [masks[path] for path in paths]

    def _propose_all(self, images: Sequence[Image]) -> Iterable[NDArray[Any]]:
        if isinstance(self._propose, Sam2Masks):
            return self._propose.batch(images)
        return map(self._propose, images)

    def _path_of(self, image: Image) -> Path:
        key = xxhash.xxh3_128_hexdigest(image.tobytes())
        return self._cache / key[:2] / f"{key}.npz"
