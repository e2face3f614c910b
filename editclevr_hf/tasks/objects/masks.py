"""A model's masks at the size of the frame, and a compact form for large soft ones."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self, TypeGuard

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

_MASKS_AT_ONCE = 32
_BYTES_PER_PIXEL, _BYTES_PER_FRAME = 1.7, 130_000  # the room for a frame is the larger of these
_STEPS = (255, 127, 63, 31, 15, 7)
_ROWS_PER_SAMPLE = 16
_THRESHOLD = 0.5  # above which an independent mask has a pixel
# How far rounding or resizing takes a softmax's sum from 1: on average, and at one pixel.
_MEAN_EXCESS, _LARGEST_EXCESS = 0.05, 0.5


@dataclass(frozen=True, eq=False)
class CompactMasks:
    """Soft masks at the frame's size, with all that scoring needs of them.

    Scoring needs each mask's pixels, and its soft IoU with the true objects. Both are kept exactly.
    In the values, each pixel hands its rounding error to the next, so that sums over a region
    hardly change.
    """

    winners: NDArray[np.uint16]  # [H, W]: twice the largest mask's index, plus 1 if it is above 0
    levels: NDArray[np.uint8]  # [K, H, W], from 0 to `steps`
    steps: int
    independent: bool  # see `are_independent`
    soft_iou: NDArray[np.float64] | None = None  # [objects, K]

    @classmethod
    def of(cls, masks: NDArray[Any], shape: tuple[int, ...]) -> "CompactMasks":
        soft = stretch(masks, shape, authors=True).reshape(-1, *shape)
        winners = 2 * (winners_of(masks, shape, authors=True) - 1) + (soft.max(axis=0) > 0)
        winners = np.ascontiguousarray(winners, np.uint16)
        independent = are_independent(masks)

        def with_steps(steps: int, rows: slice) -> "CompactMasks":
            levels = _diffused(soft[:, rows], steps)
            if independent:  # rounding must not carry a pixel across the threshold
                inside, half = soft[:, rows] > _THRESHOLD, steps // 2
                levels = np.where(inside, levels.clip(min=half + 1), levels.clip(max=half))
            return cls(winners[rows], levels, steps, independent)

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
    def from_bytes(cls, data: bytes, shape: list[int], independent: bool) -> Self:
        size = (shape[0] + 2) * shape[1] * shape[2]
        planes = np.frombuffer(data, np.uint8, size, offset=1).reshape(-1, *shape[1:])
        ious = np.frombuffer(data[1 + size :], "<f8").reshape(-1, shape[0])
        winners = planes[0] | planes[1].astype(np.uint16) << 8
        if data[0] not in _STEPS or winners.max() >= 2 * shape[0]:
            raise ValueError("these are not compact masks")
        return cls(winners, planes[2:], data[0], independent, ious if ious.size else None)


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


def are_independent(masks: Masks) -> bool:
    """Tell soft masks that each stand alone, as sigmoids do, from those that share each pixel.

    A softmax over slots sums to 1 at every pixel. Masks that never pass the threshold, such as
    attention that sums to 1 over the image, can only be meant to be held against each other.
    """
    if isinstance(masks, CompactMasks):
        return masks.independent
    if masks.dtype == bool:
        return False
    excess = np.abs(masks.sum(axis=0, dtype=np.float32) - 1)
    if excess.mean() <= _MEAN_EXCESS and excess.max() < _LARGEST_EXCESS:
        return False
    return bool(masks.max() > _THRESHOLD)


def were_independent(rounded: CompactMasks) -> bool:
    """Tell independent masks by their rounded values, whose errors cancel only over a frame."""
    values = rounded.values
    return bool(abs(values.sum(axis=0).mean() - 1) > _MEAN_EXCESS and values.max() > _THRESHOLD)


def thresholded(masks: Masks, shape: tuple[int, ...], *, authors: bool = False) -> Masks:
    """Turn independent masks into proposals at the frame's size. Others stay as they are.

    The authors' scorer gives each pixel to the largest mask, whatever kind they are.
    """
    if authors or not are_independent(masks):
        return masks
    values = masks.values if isinstance(masks, CompactMasks) else masks
    parts = [stretch(part, shape) > _THRESHOLD for part in in_parts(values)]
    return np.concatenate(parts).reshape(-1, *shape)


def are_proposals(masks: Masks, authors: bool) -> TypeGuard[NDArray[np.bool_]]:
    """Whether they may overlap. Of any other masks, each pixel goes to the largest."""
    return isinstance(masks, np.ndarray) and masks.dtype == bool and not authors


def stretch(masks: Masks, shape: tuple[int, ...], *, authors: bool = False) -> NDArray[Any]:
    """The masks' values at the frame's size, as [K, pixels]."""
    values = masks.values if isinstance(masks, CompactMasks) else masks
    if are_proposals(masks, authors):
        if values.shape[1:] != shape:
            rows, columns = map(_nearest, values.shape[1:], shape)
            values = values[:, rows][:, :, columns]
        return values.reshape(len(values), -1)
    if values.shape[1:] == shape:
        return values.astype(np.float32, copy=False).reshape(len(values), -1)
    down, across = map(_bilinear, values.shape[1:], shape)
    soft = np.empty((len(values), *shape), np.float32)
    for part, into in zip(in_parts(values), in_parts(soft), strict=True):
        np.matmul(down @ part.astype(np.float32), across.T, out=into)
    return soft.reshape(len(values), -1)


def winners_of(
    masks: Masks, shape: tuple[int, ...], *, authors: bool = False
) -> NDArray[np.uint16]:
    """Each pixel's first largest mask, counted from 1, at the frame's size.

    A pixel where no mask is above 0 gets 0, except by the `authors`' rule.
    """
    from editclevr_hf.tasks.objects.pixel_loops import find_largest

    if isinstance(masks, CompactMasks):
        if masks.shape[1:] == shape:
            return np.asarray(((masks.winners >> 1) + 1) * (masks.winners & 1 | np.uint16(authors)))
        masks = masks.values
    turned = masks.shape[2] < shape[1]  # so that the loop runs along lines of equal weights
    if turned:
        down = _bilinear(masks.shape[1], shape[0]).T
        lines = np.empty((len(masks), masks.shape[2], shape[0]), np.float32)
        for part, into in zip(in_parts(masks), in_parts(lines), strict=True):
            np.matmul(part.astype(np.float32).transpose(0, 2, 1), down, out=into)
    else:
        lines = np.ascontiguousarray(stretch(masks, shape, authors=True)).reshape(-1, *shape)
    winners = np.empty(shape[::-1] if turned else shape, np.uint16)
    find_largest(lines, *blends(lines.shape[1], len(winners)), -np.inf if authors else 0.0, winners)
    return winners.T if turned else winners


def regions_of(masks: Masks, shape: tuple[int, ...], *, authors: bool = False) -> NDArray[np.bool_]:
    """Each mask's pixels at the frame's size, as [K, pixels]."""
    masks = thresholded(masks, shape, authors=authors)
    if are_proposals(masks, authors):
        return stretch(masks, shape)
    numbers = np.arange(1, len(masks) + 1, dtype=np.uint16)[:, None]
    return np.asarray(winners_of(masks, shape, authors=authors).ravel() == numbers)


def in_parts(masks: NDArray[Any]) -> list[NDArray[Any]]:
    """At the limits, each copy of them all takes gigabytes."""
    return [masks[start : start + _MASKS_AT_ONCE] for start in range(0, len(masks), _MASKS_AT_ONCE)]


@cache
def blends(source: int, target: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The two columns of each row of `_bilinear` that can have weight, and those weights."""
    matrix = np.pad(_bilinear(source, target), ((0, 0), (0, 1)))
    sources = (matrix > 0).argmax(axis=1)[:, None] + np.arange(2)
    return sources.clip(max=source - 1), np.take_along_axis(matrix, sources, axis=1)


@cache
def stretched_weights(source: int, target: int) -> NDArray[np.float32]:
    """Return how many of `target` pixels each of `source` pixels fills, once stretched."""
    return np.asarray(_bilinear(source, target).sum(axis=0))


@cache
def _nearest(source: int, target: int) -> NDArray[np.int64]:
    return ((np.arange(target) + 0.5) * source / target).astype(np.int64)


@cache
def _bilinear(source: int, target: int) -> NDArray[np.float32]:
    """The [target, source] matrix of bilinear resizing, with pixel centres at half-integers."""
    position = ((np.arange(target) + 0.5) * source / target - 0.5).clip(0, source - 1)
    return np.asarray((1 - np.abs(position[:, None] - np.arange(source))).clip(0), np.float32)
