"""Refuse masks that belong to a cropped, padded, transposed or flipped copy of the frame.

Masks are stretched over the whole frame, so such masks would miss their objects, and the figures
would measure the preprocessing. The first rows tell: the masks are laid over the true objects in
each of the common ways, and refused if another way fits far better than stretching does.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.compact_masks import CompactMasks
from editclevr_hf.tasks.objects.masks import Masks
from editclevr_hf.tasks.objects.predictions import Prediction
from editclevr_hf.tasks.pairs.selection import LabeledPair

_CHECKPOINTS = (8, 16, 32, 64)  # the numbers of frames after which the evidence is weighed
_SAMPLES_PER_SIDE = 64
_MAX_MASK_SIDE = 128
# A fit is the mean of two IoUs, with and without the floor's pixels. The first tells tight masks
# apart, and the second masks that swallow the floor.
_FLOOR_WEIGHTS = np.array([1.0, 0.0])
# What "far better" means for the gain in the objects' mean fit. By chance, a bad model's gain
# reaches about 5 standard errors.
_MIN_GAIN = 0.05
_MIN_STANDARD_ERRORS = 6.5
_MIN_SPREAD = 0.12  # of the gain between objects, which a few of them may understate by chance
# A near-perfect fit is no accident, even on a handful of objects.
_PLAIN_FIT, _PLAIN_GAIN, _PLAIN_OBJECTS = 0.75, 0.2, 6


class MisalignedMasksError(InputError):
    """The masks are not of the whole, upright frame."""


@dataclass(frozen=True)
class _Geometry:
    """A way in which a model's input may have been made from the frame."""

    cause: str
    fix: str
    fit: str = "stretch"  # or "crop", "pad around", "pad after"
    zoom: float = 1.0  # the share of the short side that a crop keeps
    square: bool = True  # otherwise, the input has the shape of the masks
    transposed: bool = False
    flipped_axes: tuple[int, ...] = ()
    refolded: bool = False  # flat masks, folded into a square though their grid was not one

    def cells(self, grid: tuple[int, ...], frame: tuple[int, ...]) -> NDArray[Any]:
        """Return the flat index of the masks' cell at each sampled pixel, and -1 outside a crop."""
        indices = np.arange(grid[0] * grid[1]).reshape(grid)
        rows = max(1, round((indices.size * frame[0] / frame[1]) ** 0.5))
        if self.refolded and grid[0] == grid[1] and indices.size % rows == 0:
            indices = indices.reshape(rows, -1)
        indices = np.flip(indices.T if self.transposed else indices, self.flipped_axes)
        start, extent = self._window(np.array(frame), np.array(indices.shape))
        lines = []
        for axis in (0, 1):
            share = (_sampled(frame[axis]) + 0.5 - start[axis]) / extent[axis]
            inside = (share >= 0) & (share < 1)
            lines.append(np.where(inside, share * indices.shape[axis], -1).astype(int))
        return np.asarray(np.pad(indices, (0, 1), constant_values=-1)[lines[0]][:, lines[1]])

    def _window(self, frame: NDArray[Any], grid: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return the corner and the size, in the frame's pixels, of what the masks cover."""
        if self.fit == "stretch":
            return np.zeros(2), frame
        aspect = np.ones(2) if self.square else grid
        scales = frame / aspect
        extent = aspect * (self.zoom * scales.min() if self.fit == "crop" else scales.max())
        return np.zeros(2) if self.fit == "pad after" else (frame - extent) / 2, extent


def _geometries() -> list[_Geometry]:
    """List the geometries, with stretching first."""
    no_crop = "Resize the whole image to the model's input, as with Resize((224, 224)), uncropped"
    no_padding = "Resize the image without padding it, or cut the padding off the masks"
    swap = "Swap the masks' last two axes, to [K, rows, columns]"
    fits = [
        ("a centre crop of the frame", no_crop, "crop", 1.0),
        ("a centre crop of the frame with a margin, such as 224 of 256", no_crop, "crop", 0.875),
        ("a letterboxed frame, padded on both sides", no_padding, "pad around", 1.0),
        ("a letterboxed frame, padded at the bottom or right", no_padding, "pad after", 1.0),
    ]
    geometries = [
        _Geometry("the frame", ""),
        _Geometry("a transposed frame", swap, transposed=True),
    ]
    for axes, how in (((0,), "upside down"), ((1,), "left to right"), ((0, 1), "both ways")):
        geometries.append(_Geometry(f"a frame flipped {how}", "Flip them back", flipped_axes=axes))
    fold = "Fold the list of patches into its own rows and columns, [K, h, w]"
    geometries.append(_Geometry("a grid of patches that is not square", fold, refolded=True))
    for cause, fix, fit, zoom in fits:
        geometries += [
            _Geometry(cause, fix, fit, zoom),
            _Geometry(cause, fix, fit, zoom, square=False),
            _Geometry(f"{cause}, transposed", f"{fix}. {swap}", fit, zoom, transposed=True),
        ]
    return geometries


_GEOMETRIES = _geometries()


@lru_cache(maxsize=8)
def _cells(grid: tuple[int, ...], frame: tuple[int, ...]) -> NDArray[Any]:
    return np.stack([geometry.cells(grid, frame).ravel() for geometry in _GEOMETRIES])


def aligned(
    predictions: Iterable[Prediction], pair_of: Callable[[str], LabeledPair | None]
) -> Iterator[Prediction]:
    """Pass predictions on, and raise if the first ones have masks of another geometry.

    Args:
        predictions: They are read one at a time, and none is kept.
        pair_of: Returns the pair with an id, or None for one that is not to be looked at.
    """
    check = AlignmentCheck()
    for prediction in predictions:
        # The after frame is nearly the same picture, and so no new evidence.
        masks = prediction.frames["before"].masks
        if not check.is_done and masks is not None and len(masks):
            pair = pair_of(prediction.pair_id)
            if pair is not None and not pair.masks_suspect:
                check.add(masks, pair.label_map("before"))
        yield prediction
    check.require_aligned()


class AlignmentCheck:
    """Gathers how well each geometry lays a model's masks over the true objects."""

    def __init__(self) -> None:
        # For each frame, IoUs [geometries, floor weights, objects].
        self._ious: list[NDArray[Any]] = []
        self._chance_ious: list[NDArray[Any]] = []  # with the objects of the frame before it
        self._last_truth: NDArray[Any] | None = None

    @property
    def is_done(self) -> bool:
        return len(self._ious) >= _CHECKPOINTS[-1]

    def add(self, masks: Masks, labels: NDArray[Any]) -> None:
        """Take one frame's masks and its true label map, and raise once the evidence suffices."""
        truth = labels[_sampled(labels.shape[0])][:, _sampled(labels.shape[1])].ravel()
        segments = _segments(masks)
        laid = np.append(segments, 0)[_cells(segments.shape, labels.shape)]
        self._ious.append(_best_ious(laid, truth))
        if self._last_truth is not None:
            self._chance_ious.append(_best_ious(laid, self._last_truth))
        self._last_truth = truth
        if len(self._ious) in _CHECKPOINTS:
            self.require_aligned()

    def require_aligned(self) -> None:
        """Raise if some geometry fits the frames so far much better than stretching does."""
        if not self._chance_ious:
            return
        ious = np.concatenate(self._ious, axis=2)
        chance = np.concatenate(self._chance_ious, axis=2)
        if not ious.size or not chance.size:
            return
        fits = ious.mean(axis=(1, 2))
        best = fits.argmax()
        gains = ious[best] - ious[0]
        # A geometry may suit any scene better, as when it moves a fixed grid to where objects
        # usually stand. Only what it gains beyond that is evidence.
        unearned = (chance[best] - chance[0]).mean(axis=1).clip(min=0)
        with_floor, without_floor = gains.mean(axis=1) - unearned
        gain, objects = (with_floor + without_floor) / 2, gains.shape[1]
        error = max(gains.mean(axis=0).std(), _MIN_SPREAD) / np.sqrt(objects)
        is_significant = gain >= max(_MIN_GAIN, _MIN_STANDARD_ERRORS * error)
        is_plain = fits[best] >= _PLAIN_FIT and gain >= _PLAIN_GAIN and objects >= _PLAIN_OBJECTS
        # Masks that are too large gain from any crop, which shrinks them, but only on the floor.
        if not (is_significant or is_plain) or without_floor < _MIN_GAIN:
            return
        raise MisalignedMasksError(
            f"the masks belong to {_GEOMETRIES[best].cause}. Read so, they fit the true objects of "
            f"the first {len(self._ious)} pairs by {fits[best]:.2f} out of 1. Stretched over the "
            f"whole frame, as they would be scored, they fit by {fits[0]:.2f}. "
            f"{_GEOMETRIES[best].fix}"
        )


def _sampled(side: int, count: int = _SAMPLES_PER_SIDE) -> NDArray[np.int64]:
    """Return evenly spread pixels along a side."""
    return ((np.arange(count) + 0.5) * side / count).astype(np.int64)


def _segments(masks: Masks) -> NDArray[Any]:
    """Return a small label map of the masks' shape: 0 for none, and i + 1 for mask i."""
    values = masks.levels if isinstance(masks, CompactMasks) else masks
    scale = min(1, _MAX_MASK_SIDE / max(values.shape[1:]))
    rows, columns = (_sampled(side, max(1, round(side * scale))) for side in values.shape[1:])
    values = values[:, rows[:, None], columns]
    if values.dtype == bool:  # where proposals overlap, the smallest says most about the place
        values = values[np.argsort(values.sum(axis=(1, 2)), kind="stable")]
    largest = values.max(axis=0)
    return np.where(largest > largest.max() / 2, values.argmax(axis=0) + 1, 0)


def _best_ious(laid: NDArray[Any], truth: NDArray[Any]) -> NDArray[Any]:
    """Return each true object's IoU with its best segment, [geometries, floor weights, objects]."""
    rows, columns = int(truth.max()) + 1, int(laid.max()) + 1
    offsets = truth.astype(np.int64) * columns
    counts = [np.bincount(offsets + points, minlength=rows * columns) for points in laid]
    table = np.reshape(counts, (len(laid), 1, rows, columns))
    floor, overlaps = table[:, :, :1], table[:, :, 1:]
    object_areas = overlaps.sum(axis=3, keepdims=True)
    segment_areas = overlaps.sum(axis=2, keepdims=True) + _FLOOR_WEIGHTS[:, None, None] * floor
    ious = overlaps / (object_areas + segment_areas - overlaps).clip(min=1)
    return np.asarray(ious[..., 1:].max(axis=3, initial=0))
