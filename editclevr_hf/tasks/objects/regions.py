"""Turn a segmenter's label map, or a detector's boxes, into masks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.inputs import as_numbers, require_finite
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.tasks.objects.predictions import Objects, require_limits

_FRAMES_TO_TELL = 64
_PATCHES_PER_MASK = 16  # no label map is this many times as wide as it is high


class LabelMaps:
    """Tells whether an encoder's label maps count its vectors from 1.

    Labels from 0 to K - 1 would fit too, with every vector given its neighbour's mask. They look
    like a last vector without pixels, so some early frame must show that the encoder uses K.
    """

    def __init__(self, frames: float) -> None:
        self._frames_left = min(frames, _FRAMES_TO_TELL)
        self._used_last_label = False
        self._may_count_from_zero = False

    def masks_of(self, labels: NDArray[Any], count: int) -> NDArray[np.bool_]:
        """Return a mask for each of `count` vectors."""
        if labels.ndim != 2 or not labels.size or labels.dtype.kind not in "iu":
            raise InputError(
                f"expected integers [h, w], not {labels.dtype} of shape {labels.shape}"
            )
        require_limits(count, *labels.shape)
        low, high = labels.min(), labels.max()
        self._frames_left -= 1
        self._used_last_label |= bool(0 < high == count)
        self._may_count_from_zero |= bool(low == 0 and high < count)
        counts_from_zero = (
            self._frames_left <= 0 and self._may_count_from_zero and not self._used_last_label
        )
        if low < 0 or high > count or counts_from_zero:
            raise InputError(
                f"it runs from {low} to {high}, for {count} vectors. 0 is for no object, and i + 1 "
                "for vector i: add 1 to an argmax, and drop a last vector that never has a pixel"
            )
        return np.asarray(labels == np.arange(1, count + 1)[:, None, None])


def masks_of(objects: Objects, size: tuple[int, int], label_maps: LabelMaps) -> Any:
    """Return a frame's masks, or None for an oracle's frame.

    A label map or boxes may also stand in the masks' place, where the shape tells which it is.
    """
    masks, label_map, boxes = objects.masks, objects.label_map, objects.boxes
    if masks is None and label_map is None and boxes is None:
        return None
    count = len(objects.vectors)
    if masks is not None:
        masks = as_numbers(masks)
        if masks.ndim != 2 or masks.dtype == bool:
            return masks
        if masks.shape == (count, 4):
            label_map, boxes = None, masks
        elif masks.dtype.kind in "iu" and not _are_flat_masks(masks, count):
            label_map = masks
        else:
            return masks
    if label_map is not None:
        with error_context("label map"):
            return label_maps.masks_of(as_numbers(label_map), count)
    with error_context("boxes"):
        return _from_boxes(as_numbers(boxes).astype(float), count, size)


def _are_flat_masks(values: NDArray[Any], count: int) -> bool:
    return len(values) == count and values.shape[1] > _PATCHES_PER_MASK * count


def _from_boxes(boxes: NDArray[Any], count: int, size: tuple[int, int]) -> NDArray[np.bool_]:
    if not (count or boxes.size):
        return np.zeros((0, 1, 1), bool)
    if boxes.shape != (count, 4):
        raise InputError(f"expected [{count}, 4] for {count} vectors, not shape {boxes.shape}")
    require_finite(boxes)
    require_limits(count, *size)
    backwards = (boxes[:, 2:] < boxes[:, :2]).any(axis=1)
    if backwards.any():
        raise InputError(
            f"{boxes[backwards.argmax()].tolist()} is not left, top, right and bottom; "
            "convert widths and centres to corners"
        )
    width, height = size
    if boxes.max() < 2:  # fractions of the frame, which may reach a little beyond it
        boxes = boxes * (width, height, width, height)
    if ((boxes[:, :2] + boxes[:, 2:]) / 2 > size).any():
        raise InputError(f"one lies outside the frame; scale them to {width} x {height} pixels")
    left, top, right, bottom = boxes.T[:, :, None]
    columns, rows = np.arange(width) + 0.5, np.arange(height) + 0.5
    across, down = (left <= columns) & (columns < right), (top <= rows) & (rows < bottom)
    return np.asarray(down[:, :, None] & across[:, None])
