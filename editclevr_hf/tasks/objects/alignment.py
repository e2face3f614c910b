"""Refuse masks that belong to a cropped, padded, transposed or flipped copy of the frame.

Masks are stretched over the whole frame, so such masks would miss their objects, and the figures
would measure the preprocessing. The first rows tell: the masks are laid over the true objects in
each of the usual ways, and refused if another way fits far better than stretching does.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.masks import CompactMasks, Masks
from editclevr_hf.tasks.objects.predictions import Prediction
from editclevr_hf.tasks.pairs.selection import LabeledPair

_CHECKPOINTS = (8, 16, 32, 64)  # the numbers of frames after which the evidence is weighed
_SAMPLES_PER_SIDE = 96
_MAX_MASK_SIDE = 128
# The weight of the floor in an IoU. Without it, masks that swallow the floor can be told too.
_FLOOR_WEIGHTS = np.array([1.0, 0.0])
# What "far better" means, for the gain in the objects' mean IoU: its size, and its size in
# standard errors. The latter lets few rows decide only a plain case.
_MIN_GAIN, _MIN_STANDARD_ERRORS = 0.08, 5.0
_MIN_SPREAD = 0.12  # of the gain between objects, which a few of them may understate by chance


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

    def lay_over(self, segments: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
        """Return the segment at each sampled point of a frame, and 0 outside a crop."""
        segments = np.flip(segments.T if self.transposed else segments, self.flipped_axes)
        start, extent = self._window(np.array(shape), np.array(segments.shape))
        cells = []
        for axis in (0, 1):
            share = (_sampled(shape[axis]) + 0.5 - start[axis]) / extent[axis]
            inside = (share >= 0) & (share < 1)
            cells.append(np.where(inside, share * segments.shape[axis], -1).astype(int))
        return np.asarray(np.pad(segments, (0, 1))[cells[0]][:, cells[1]])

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
    for cause, fix, fit, zoom in fits:
        geometries += [
            _Geometry(cause, fix, fit, zoom),
            _Geometry(cause, fix, fit, zoom, square=False),
            _Geometry(f"{cause}, transposed", f"{fix}. {swap}", fit, zoom, transposed=True),
        ]
    return geometries


_GEOMETRIES = _geometries()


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
                check.add(masks, pair.labels("before"))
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
        truth = labels[_sampled(labels.shape[0])][:, _sampled(labels.shape[1])]
        segments = _segments(masks)
        laid = [geometry.lay_over(segments, labels.shape) for geometry in _GEOMETRIES]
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
        gains = ious - ious[0]
        # A geometry may suit any scene better, as when it moves a fixed grid to where objects
        # usually stand. Only what it gains beyond that is evidence.
        unearned = (chance - chance[0]).mean(axis=2).clip(min=0)
        gain = gains.mean(axis=2) - unearned
        error = gains.std(axis=2).clip(min=_MIN_SPREAD) / np.sqrt(gains.shape[2])
        far_better = (gain >= np.maximum(_MIN_GAIN, _MIN_STANDARD_ERRORS * error)).any(axis=1)
        if not far_better.any():
            return
        means = ious.mean(axis=2)
        best = means.sum(axis=1).argmax()
        if not far_better[best]:
            return
        geometry, measure = _GEOMETRIES[best], gain[best].argmax()
        raise MisalignedMasksError(
            f"the masks belong to {geometry.cause}. Read so, their IoU with the true objects"
            f"{'' if _FLOOR_WEIGHTS[measure] else ', floor aside,'} is {means[best, measure]:.2f} "
            f"in the first {len(self._ious)} pairs. Stretched over the whole frame, as they would "
            f"be scored, it is {means[0, measure]:.2f}. {geometry.fix}"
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


def _best_ious(laid: list[NDArray[Any]], truth: NDArray[Any]) -> NDArray[Any]:
    """Return each true object's IoU with its best segment, [geometries, floor weights, objects]."""
    rows, columns = int(truth.max()) + 1, max(int(segments.max()) for segments in laid) + 1
    offsets = truth.astype(np.int64) * columns
    counts = [np.bincount((offsets + cells).ravel(), minlength=rows * columns) for cells in laid]
    table = np.reshape(counts, (len(laid), 1, rows, columns))
    floor, overlaps = table[:, :, :1], table[:, :, 1:]
    object_areas = overlaps.sum(axis=3, keepdims=True)
    segment_areas = overlaps.sum(axis=2, keepdims=True) + _FLOOR_WEIGHTS[:, None, None] * floor
    ious = overlaps / (object_areas + segment_areas - overlaps).clip(min=1)
    return np.asarray(ious[..., 1:].max(axis=3, initial=0))
