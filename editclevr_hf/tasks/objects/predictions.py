"""What a model says about one frame, and the checks on it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.inputs import as_numbers, as_vectors, require_finite
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.tasks.objects.compact_masks import CompactMasks
from editclevr_hf.tasks.objects.masks import Masks
from editclevr_hf.tasks.objects.resizing import in_parts

MAX_MASKS = 1024  # SAM 2 proposes a few dozen on these scenes
MAX_MASK_SIDE = 1024
MAX_WIDTH = 65_536
_MAX_ASPECT = 16  # that of the widest frame
_MIN_GRID_SIDE = 3  # of flat masks: [K, 4] are boxes
_ROUNDING = 1e-3  # softmax in half precision overshoots 1 by about this much


@dataclass(frozen=True)
class Objects:
    """What an encoder finds in one image; or, with one more axis in front, in a batch.

    Only an oracle gives vectors alone, one for each true object, in order.

    Args:
        vectors: [K, D].
        masks: [K, h, w] over the whole frame, boolean or in 0..1. Also [K, 1, h, w], [K, h, w, 1],
            or [K, h * w] for a square grid of patches.
        label_map: In place of masks: integers [h, w], with 0 for none and i + 1 for vector i.
        boxes: In place of masks: [K, 4] as left, top, right and bottom, in the frame's pixels or
            as fractions of its size.
    """

    vectors: Any
    masks: Any = None
    label_map: Any = None
    boxes: Any = None


@dataclass(frozen=True, eq=False)
class Prediction:
    pair_id: str
    frames: Mapping[str, Objects]  # "before", and "after" except on training rows


def require_limits(count: int, height: int, width: int) -> None:
    if count > MAX_MASKS:
        raise InputError(f"{count} masks in one frame; the limit is {MAX_MASKS}")
    if max(height, width) > MAX_MASK_SIDE:
        raise InputError(f"masks of {height} x {width}; the limit is {MAX_MASK_SIDE} a side")


def read_prediction(row: Mapping[str, Any]) -> Prediction:
    """Check a row as `write_submission` takes it, and put its arrays into their standard form."""
    if not isinstance(row, Mapping) or not isinstance(row.get("pair_id"), str):
        raise InputError(f"each row must be a dict with a string pair_id, not {row!r:.80}")
    frames = {}
    with error_context(f"pair {row['pair_id']}"):
        for frame in FRAMES:
            vectors, masks = row.get(f"vectors_{frame}"), row.get(f"masks_{frame}")
            if vectors is not None:
                frames[frame] = _read_objects(vectors, masks, frame)
            elif frame == "before" or masks is not None:
                raise InputError(f"vectors_{frame} is missing")
    return Prediction(row["pair_id"], frames)


def _read_objects(vectors: Any, masks: Any, frame: str) -> Objects:
    with error_context(f"vectors_{frame}"):
        vectors = as_numbers(vectors)
        if vectors.ndim and not len(vectors):  # no proposals: a valid prediction, and a miss
            vectors = np.zeros((0, 0), np.float32)
        else:
            with np.errstate(over="ignore"):
                vectors = as_vectors(vectors).astype(np.float32)
            require_finite(vectors)
            if vectors.shape[1] > MAX_WIDTH:
                raise InputError(f"they are {vectors.shape[1]} wide; the limit is {MAX_WIDTH}")
    with error_context(f"masks_{frame}"):
        return Objects(vectors, None if masks is None else _read_masks(masks, len(vectors)))


def _read_masks(value: Any, count: int) -> Masks:
    if isinstance(value, CompactMasks) and len(value) == count:
        return value
    masks = as_numbers(value)
    if masks.ndim and not len(masks) and not count:
        return np.zeros((0, 1, 1), bool)
    masks = _as_planes(masks, count)
    if masks.ndim != 3 or 0 in masks.shape[1:]:
        raise InputError(f"expected [K, h, w], not shape {masks.shape}")
    if len(masks) != count:
        if masks.shape[-1] == count:
            raise InputError(f"shape {masks.shape} looks channel-last; expected [K, h, w]")
        raise InputError(f"there are {len(masks)} masks for {count} vectors")
    _require_image_layout(masks)
    require_limits(*masks.shape)
    if masks.dtype == bool:
        return masks
    low, high, total = np.inf, -np.inf, np.zeros(masks.shape[1:], np.float32)
    for part in in_parts(masks):
        wide = part.astype(np.float32, copy=False)
        require_finite(wide)
        low, high = min(low, wide.min()), max(high, wide.max())
        total += wide.sum(axis=0)
    if low < -_ROUNDING or high > 1 + _ROUNDING:
        raise InputError(
            f"values run from {low:.3g} to {high:.3g}, not within 0..1. Are they logits?"
        )
    # Overlapping zeros and ones can only be proposals; as soft masks, the first would take all.
    binary = (((part == 0) | (part == 1)).all() for part in in_parts(masks))
    if masks.dtype.kind != "f" or (total.max() >= 2 and all(binary)):
        return masks.astype(bool)
    return masks if masks.dtype == np.float16 else masks.astype(np.float32, copy=False)


def _as_planes(masks: NDArray[Any], count: int) -> NDArray[Any]:
    """Drop a channel axis of length 1, or fold a flat list of patches into its square grid."""
    if masks.ndim == 4 and masks.shape[1] == 1:
        return masks[:, 0]
    if masks.ndim == 4 and masks.shape[3] == 1:
        return masks[..., 0]
    if masks.ndim == 2 and len(masks) == count:
        side = math.isqrt(masks.shape[1])
        if side < _MIN_GRID_SIDE or side**2 != masks.shape[1]:
            raise InputError(
                f"shape {masks.shape} looks like a list of patches, but of no square grid; drop "
                "any class token, and fold it into the rows and columns of the image, [K, h, w]"
            )
        return masks.reshape(count, side, side)
    return masks


def _require_image_layout(masks: NDArray[Any]) -> None:
    """Refuse axes that are not rows and columns: stretched, they would still give some score."""
    count, height, width = masks.shape
    short, long = sorted((height, width))
    if long > _MAX_ASPECT * short or (short == 1 and long >= _MAX_ASPECT):
        raise InputError(
            f"shape {masks.shape} looks like a list of patches or pixels; "
            "fold it into the rows and columns of the image, [K, h, w]"
        )
    if width == count > 3:  # then only the axis along which the masks share each pixel tells
        first, last = (np.allclose(masks.sum(axis, np.float32), 1, atol=0.02) for axis in (0, 2))
        if last and not first:
            raise InputError(
                f"shape {masks.shape} sums to 1 over its last axis: it looks channel-last"
            )


def require_upright(masks: tuple[int, ...], image: tuple[int, ...], frame: str) -> None:
    """Refuse masks [K, h, w] that have the proportions of the image [H, W] on its side."""
    if len(masks) != 3:
        return
    _, height, width = masks
    if height != width and width > 3 and height * image[0] == width * image[1]:
        raise InputError(f"masks_{frame}: shape {masks} looks transposed; expected [K, h, w]")
