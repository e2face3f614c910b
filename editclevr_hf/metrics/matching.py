"""Match a model's masks to the true objects of one frame."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from editclevr_hf.metrics.masks import CompactMasks, Masks, pixel_masks

MIN_OVERLAP = 0.5
UNASSIGNED = -1
# Small enough never to outweigh one pixel of overlap, and large enough to survive float64 sums.
_TIE_BREAK = 1e-10


@dataclass(frozen=True)
class Match:
    """Per true object: its raw vector (zero if unassigned), its mask, and that mask's overlaps.

    `overlap` is the paper's BO: the intersection over the true object's area.
    """

    vectors: NDArray[np.float32]
    mask: NDArray[np.int64]
    overlap: NDArray[np.float64]
    iou: NDArray[np.float64]
    fg_ari: float | None = None  # None where the model was given the true masks
    mbo: float = 0.0  # the mean of each true object's best IoU with any mask
    miou: float = 0.0  # the mean IoU under the one-to-one matching that makes it largest

    @property
    def assigned(self) -> NDArray[np.bool_]:
        return np.asarray(self.mask != UNASSIGNED)

    @property
    def confident(self) -> NDArray[np.bool_]:
        return self.overlap >= MIN_OVERLAP

    def with_width(self, width: int) -> "Match":
        """For a frame without proposals, whose zero vectors have no width of their own."""
        return replace(self, vectors=np.zeros((len(self.mask), width), np.float32))


class _TrueObjects:
    def __init__(self, labels: NDArray[np.uint8], count: int) -> None:
        self.pixels = np.flatnonzero(labels > 0)  # several times faster on booleans
        self.owners = labels.ravel()[self.pixels] - 1
        self._membership = np.eye(256, count, dtype=np.float32).take(self.owners, axis=0)
        self._areas = np.bincount(self.owners, minlength=count)[:count, None].astype(np.float64)

    def overlaps(self, values: NDArray[Any], areas: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """BO and IoU, [objects, K], from masks' `values` at our `pixels` and their whole areas."""
        shared = (values @ self._membership).T.astype(np.float64)
        union = self._areas + areas - shared
        return shared / np.maximum(self._areas, 1), shared / np.maximum(union, 1)

    def soft_iou(self, stretched: NDArray[Any]) -> NDArray[np.float64]:
        return self.overlaps(stretched.take(self.pixels, axis=1), stretched.sum(axis=1))[1]


def compact_for(masks: NDArray[Any], labels: NDArray[np.uint8], count: int) -> CompactMasks:
    """Compact masks that match these true objects exactly as the whole ones do."""
    stretched = pixel_masks(masks, labels.shape)[0]
    compact = CompactMasks.of(stretched.reshape(-1, *labels.shape), labels.shape)
    return replace(compact, soft_iou=_TrueObjects(labels, count).soft_iou(stretched))


def match_true_masks(vectors: NDArray[np.float32]) -> Match:
    whole = np.ones(len(vectors))
    return Match(vectors, np.arange(len(vectors)), whole, whole)


def match_frame(
    vectors: NDArray[np.float32],
    masks: Masks,
    labels: NDArray[np.uint8],
    count: int,
    *,
    soft: bool = False,
    authors: bool = False,
) -> Match:
    """Match `masks` [K, h, w] to the `count` objects of the label map `labels`."""
    matched = np.zeros((count, vectors.shape[1]), np.float32)
    if not len(masks):
        return Match(matched, np.full(count, UNASSIGNED), np.zeros(count), np.zeros(count), 0.0)
    true = _TrueObjects(labels, count)
    stretched, regions = pixel_masks(masks, labels.shape, authors=authors)
    areas = np.array([np.count_nonzero(region) for region in regions])
    on_objects = regions.take(true.pixels, axis=1)
    overlap, iou = true.overlaps(on_objects, areas)

    objects = np.arange(count)
    chosen = np.full(count, UNASSIGNED)
    if authors:
        chosen[:] = overlap.argmax(axis=1)
    elif soft:
        chosen[:] = (overlap + _TIE_BREAK * iou).argmax(axis=1)
    else:
        rows, columns = linear_sum_assignment(overlap + _TIE_BREAK * iou, maximize=True)
        chosen[rows] = columns
    found = (chosen != UNASSIGNED) & (overlap[objects, chosen] > 0)
    if soft:
        stored = masks.soft_iou if isinstance(masks, CompactMasks) else None
        weights = (true.soft_iou(stretched) if stored is None else stored)[found]
        matched[found] = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30) @ vectors
    else:
        matched[found] = vectors[chosen[found]]
    return Match(
        matched,
        np.where(found, chosen, UNASSIGNED),
        overlap[objects, chosen] * found,
        iou[objects, chosen] * found,
        adjusted_rand_index(true.owners, _clusters(on_objects, areas)),
        float(iou.max(axis=1).mean()),
        float(iou[linear_sum_assignment(iou, maximize=True)].sum() / count),
    )


def _clusters(regions: NDArray[np.bool_], areas: NDArray[Any]) -> NDArray[np.int64]:
    """A partition for the ARI: a shared pixel goes to the smallest proposal, a bare one to 0."""
    clusters = np.zeros(regions.shape[1], np.int64)
    for index in np.argsort(-areas, kind="stable"):
        clusters[regions[index]] = index + 1
    return clusters


def adjusted_rand_index(first: NDArray[Any], second: NDArray[Any]) -> float:
    """As scikit-learn's, whose input checks cost more than matching a whole frame."""
    if len(first) < 2:
        return 1.0
    width = int(second.max()) + 1
    joint, left, right = (
        float((counts * (counts - 1)).sum())
        for counts in map(np.bincount, (first.astype(np.int64) * width + second, first, second))
    )
    chance = left * right / (len(first) * (len(first) - 1))
    best = (left + right) / 2
    return (joint - chance) / (best - chance) if best != chance else 1.0
