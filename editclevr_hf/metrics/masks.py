"""A model's masks at the size of the frame, and a compact form for large soft ones."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

MASKS_AT_ONCE = 32  # at the limits, each copy of them all takes gigabytes
_BYTES_PER_PIXEL, _BYTES_PER_FRAME = 1.7, 130_000  # the room for a frame is the larger of these
_STEPS = (255, 127, 63, 31, 15, 7)
_ROWS_PER_SAMPLE = 16


@dataclass(frozen=True, eq=False)
class CompactMasks:
    """Soft masks at the frame's size, with all that scoring needs of them.

    Strict matching needs each pixel's largest mask, and soft matching each mask's IoU with the true
    objects. Both are kept exactly, the second if the objects were at hand. In the values, each
    pixel hands its rounding error to the next, so that sums over a region hardly change.
    """

    winners: NDArray[np.uint16]  # [H, W]: twice the largest mask's index, plus 1 if it is above 0
    levels: NDArray[np.uint8]  # [K, H, W], from 0 to `steps`
    steps: int
    soft_iou: NDArray[np.float64] | None = None  # [objects, K]

    @classmethod
    def of(cls, masks: NDArray[Any], shape: tuple[int, ...]) -> "CompactMasks":
        soft, regions = pixel_masks(masks, shape, authors=True)
        winners = (soft.max(axis=0) > 0).astype(np.uint16)
        for index, region in enumerate(regions):
            winners += region * np.uint16(2 * index)
        soft, winners = soft.reshape(-1, *shape), winners.reshape(shape)

        def with_steps(steps: int, rows: slice) -> "CompactMasks":
            return cls(winners[rows], _diffused(soft[:, rows], steps), steps)

        def fits(steps: int) -> bool:
            sample = with_steps(steps, slice(None, None, _ROWS_PER_SAMPLE))
            size = len(pa.compress(sample.to_bytes(), "zstd"))
            return bool(size * winners.size / sample.winners.size <= _room(shape))

        return with_steps(next(filter(fits, _STEPS), _STEPS[-1]), slice(None))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.levels.shape

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def values(self) -> NDArray[np.float32]:
        return np.asarray(self.levels * np.float32(1 / self.steps))

    def to_bytes(self) -> bytes:
        low, high = (part.astype(np.uint8) for part in (self.winners, self.winners >> 8))
        ious = [] if self.soft_iou is None else [self.soft_iou.astype("<f8")]
        arrays = low, high, self.levels, *ious
        return b"".join([bytes([self.steps]), *(array.tobytes() for array in arrays)])

    @classmethod
    def from_bytes(cls, data: bytes, shape: list[int]) -> Self:
        size = (shape[0] + 2) * shape[1] * shape[2]
        planes = np.frombuffer(data, np.uint8, size, offset=1).reshape(-1, *shape[1:])
        ious = np.frombuffer(data[1 + size :], "<f8").reshape(-1, shape[0])
        winners = planes[0] | planes[1].astype(np.uint16) << 8
        if data[0] not in _STEPS or winners.max() >= 2 * shape[0]:
            raise ValueError("these are not compact masks")
        return cls(winners, planes[2:], data[0], ious if ious.size else None)


Masks = NDArray[Any] | CompactMasks


def _room(shape: tuple[int, ...]) -> float:
    return max(_BYTES_PER_FRAME, _BYTES_PER_PIXEL * shape[0] * shape[1])


def _diffused(soft: NDArray[Any], steps: int) -> NDArray[np.uint8]:
    levels = np.empty(soft.shape, np.uint8)
    for mask, rounded in zip(soft, levels, strict=True):
        totals = (mask.clip(0, 1).cumsum(dtype=np.float64) * steps + 0.5).astype(np.int64)
        rounded[:] = np.minimum(np.diff(totals, prepend=0), steps).reshape(mask.shape)
    return levels


def is_large_and_soft(masks: Masks | None) -> bool:
    return isinstance(masks, np.ndarray) and masks.dtype != bool and masks.nbytes > _BYTES_PER_FRAME


def is_worth_compacting(masks: NDArray[Any], shape: tuple[int, ...]) -> bool:
    """Those with under half the pixels of a frame of `shape` stay as they are."""
    return bool(2 * masks[0].size >= shape[0] * shape[1] and masks.nbytes > _room(shape))


def pixel_masks(
    masks: Masks, shape: tuple[int, ...], *, authors: bool = False
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Masks as [K, pixels] at the image's size: stretched as they are, and as hard regions."""
    height, width = shape
    if isinstance(masks, CompactMasks):
        if masks.shape[1:] == shape:
            codes = 2 * np.arange(len(masks), dtype=np.uint16)[:, None] + np.uint16(1)
            winners = masks.winners.ravel() | np.uint16(authors)
            return masks.values.reshape(len(masks), -1), winners == codes
        masks = masks.values
    if masks.dtype == bool and not authors:
        if masks.shape[1:] != shape:
            rows, columns = _nearest(masks.shape[1], height), _nearest(masks.shape[2], width)
            masks = masks[:, rows][:, :, columns]
        regions: NDArray[Any] = masks.reshape(len(masks), -1)
        return regions, regions
    if masks.shape[1:] == shape:
        soft = masks.astype(np.float32, copy=False)
    else:
        down, across = _bilinear(masks.shape[1], height), _bilinear(masks.shape[2], width).T
        soft = np.empty((len(masks), *shape), np.float32)
        for some in (slice(i, i + MASKS_AT_ONCE) for i in range(0, len(masks), MASKS_AT_ONCE)):
            np.matmul(down @ masks[some].astype(np.float32), across, out=soft[some])
    soft = soft.reshape(len(masks), -1)
    largest = soft.max(axis=0)
    # This is several times faster than argmax along the first axis.
    regions, free = soft == largest, np.ones_like(largest, bool) if authors else largest > 0
    if np.count_nonzero(regions) > len(free) or not free.all():  # ties, or bare pixels
        for region in regions:
            region &= free
            free ^= region
    return soft, regions


@cache
def _nearest(source: int, target: int) -> NDArray[np.int64]:
    return ((np.arange(target) + 0.5) * source / target).astype(np.int64)


@cache
def _bilinear(source: int, target: int) -> NDArray[np.float32]:
    """The [target, source] matrix of bilinear resizing, with pixel centres at half-integers."""
    position = ((np.arange(target) + 0.5) * source / target - 0.5).clip(0, source - 1)
    return np.asarray((1 - np.abs(position[:, None] - np.arange(source))).clip(0), np.float32)
