"""A compact form for large soft masks, and its bytes in a submission."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from editclevr_hf.tasks.objects.mask_kinds import THRESHOLD, are_independent
from editclevr_hf.tasks.objects.resizing import largest_masks, resize_bilinear

_BYTES_PER_PIXEL, _BYTES_PER_FRAME = 1.7, 130_000  # the budget for a frame is the larger of these
_STEPS = (255, 127, 63, 31, 15, 7)  # into how many the range 0..1 may be cut, finest first
_SAMPLED_ROWS = slice(None, None, 16)  # from which the compressed size is estimated
_ALL_ROWS = slice(None)
_WINNER_PLANES = 2  # the low and the high byte
_STORED_FLOAT = "<f8"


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
        """Resize masks to a frame of `shape`, and round them as finely as the budget allows."""
        soft = resize_bilinear(masks, shape)
        largest_index = largest_masks(masks, shape, above=-np.inf) - 1
        is_covered = soft.max(axis=0) > 0
        winners = np.ascontiguousarray(2 * largest_index + is_covered, np.uint16)
        independent = are_independent(masks)

        def rounded(steps: int, rows: slice) -> "CompactMasks":
            levels = _round_with_error_diffusion(soft[:, rows], steps)
            if independent:  # rounding must not carry a pixel across the threshold
                inside = soft[:, rows] > THRESHOLD
                half = steps // 2
                levels = np.where(inside, levels.clip(min=half + 1), levels.clip(max=half))
            return cls(winners[rows], levels, steps, independent)

        for steps in _STEPS:
            sample = rounded(steps, _SAMPLED_ROWS)
            sample_bytes = len(pa.compress(sample.to_bytes(), "zstd"))
            if sample_bytes * winners.size / sample.winners.size <= _byte_budget(shape):
                return rounded(steps, _ALL_ROWS)
        return rounded(min(_STEPS), _ALL_ROWS)

    @property
    def shape(self) -> tuple[int, ...]:
        """Return (masks, height, width)."""
        return self.levels.shape

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def values(self) -> NDArray[np.float32]:
        """Return the rounded masks, from 0 to 1."""
        return np.asarray(self.levels * np.float32(1 / self.steps))

    def largest(self, *, even_if_zero: bool) -> NDArray[np.uint16]:
        """Return each pixel's largest mask, counted from 1.

        A pixel where no mask is above 0 gets 0, unless `even_if_zero`.
        """
        numbers = (self.winners >> 1) + 1
        if even_if_zero:
            return np.asarray(numbers)
        is_covered = self.winners & 1
        return np.asarray(numbers * is_covered)

    def to_bytes(self) -> bytes:
        """Return a byte for `steps`, two planes for `winners`, the levels, and any soft IoUs."""
        low_bytes = self.winners.astype(np.uint8)
        high_bytes = (self.winners >> 8).astype(np.uint8)
        parts = [
            bytes([self.steps]),
            low_bytes.tobytes(),
            high_bytes.tobytes(),
            self.levels.tobytes(),
        ]
        if self.soft_iou is not None:
            parts.append(self.soft_iou.astype(_STORED_FLOAT).tobytes())
        return b"".join(parts)

    @classmethod
    def from_bytes(cls, data: bytes, shape: list[int], independent: bool) -> Self:
        """Read what `to_bytes` wrote for masks of this (masks, height, width)."""
        count = shape[0]
        plane_bytes = (_WINNER_PLANES + count) * shape[1] * shape[2]
        planes = np.frombuffer(data, np.uint8, plane_bytes, offset=1).reshape(-1, *shape[1:])
        soft_iou = np.frombuffer(data[1 + plane_bytes :], _STORED_FLOAT).reshape(-1, count)
        steps = data[0]
        winners = planes[0] | (planes[1].astype(np.uint16) << 8)
        if steps not in _STEPS or winners.max() >= 2 * count:
            raise ValueError("these are not compact masks")
        levels = planes[_WINNER_PLANES:]
        return cls(winners, levels, steps, independent, soft_iou if soft_iou.size else None)


def is_large_and_soft(masks: NDArray[Any] | CompactMasks | None) -> bool:
    """Tell whether masks could be worth compacting, before the frame's size is known."""
    return isinstance(masks, np.ndarray) and masks.dtype != bool and masks.nbytes > _BYTES_PER_FRAME


def is_worth_compacting(masks: NDArray[Any], shape: tuple[int, ...]) -> bool:
    """Tell whether masks are over the budget, and have at least half the pixels of the frame."""
    frame_pixels = shape[0] * shape[1]
    return bool(2 * masks[0].size >= frame_pixels and masks.nbytes > _byte_budget(shape))


def _byte_budget(shape: tuple[int, ...]) -> float:
    return max(_BYTES_PER_FRAME, _BYTES_PER_PIXEL * shape[0] * shape[1])


def _round_with_error_diffusion(soft: NDArray[Any], steps: int) -> NDArray[np.uint8]:
    """Round each mask's running total, and take differences, so that errors do not add up."""
    levels = np.empty(soft.shape, np.uint8)
    for index, mask in enumerate(soft):
        # Adding a half before the cast rounds to the nearest.
        totals = (mask.clip(0, 1).cumsum(dtype=np.float64) * steps + 0.5).astype(np.int64)
        levels[index] = np.minimum(np.diff(totals, prepend=0), steps).reshape(mask.shape)
    return levels
