"""Match a model's masks to the true objects of one frame."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from editclevr_hf.tasks.objects.masks import CompactMasks, Masks, are_proposals, stretch, winners_of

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


def _on_objects(labels: NDArray[np.uint8]) -> tuple[NDArray[np.intp], NDArray[np.uint8]]:
    """The true objects' pixels, and the index of each one's object."""
    pixels = np.flatnonzero(labels > 0)  # several times faster on booleans
    return pixels, labels.ravel()[pixels] - 1


def _shared(values: NDArray[Any], owners: NDArray[np.uint8], count: int) -> NDArray[np.float64]:
    """[objects, K]: masks' `values` on the objects' pixels, summed by object."""
    membership = np.eye(256, count, dtype=np.float32).take(owners, axis=0)
    return np.asarray((values @ membership).T, np.float64)


def _iou(shared: NDArray[Any], true_areas: NDArray[Any], areas: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(shared / np.maximum(true_areas[: len(shared), None] + areas - shared, 1))


def _soft_iou(stretched: NDArray[Any], labels: NDArray[np.uint8], count: int) -> NDArray[Any]:
    pixels, owners = _on_objects(labels)
    shared = _shared(stretched.take(pixels, axis=1), owners, count)
    return _iou(shared, np.bincount(owners, minlength=count) * 1.0, stretched.sum(axis=1))


def _count_pixels(
    masks: Masks, labels: NDArray[np.uint8], count: int, authors: bool
) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Those that each object shares with each mask, each mask's, and a table for the ARI.

    There, a pixel of several proposals goes to the smallest, and a bare one to column 0.
    """
    from editclevr_hf.tasks.objects.pixel_loops import count_on_objects, count_winners

    table = np.zeros((max(count, int(labels.max())), len(masks) + 1), np.int64)
    if not are_proposals(masks, authors):
        winners, areas = winners_of(masks, labels.shape, authors=authors), np.empty(len(masks))
        count_on_objects(labels, winners, table)
        count_winners(winners.ravel("K"), areas)
        return table[:count, 1:], areas, table
    regions, (pixels, owners) = stretch(masks, labels.shape), _on_objects(labels)
    areas = np.array([np.count_nonzero(region) for region in regions])
    values = regions.take(pixels, axis=1)
    ranks = (-areas).argsort(kind="stable").argsort().astype(np.uint16) + np.uint16(1)
    count_on_objects(owners[None] + 1, (values * ranks[:, None]).max(axis=0)[None], table)
    return _shared(values, owners, count), areas, table


def compact_for(masks: NDArray[Any], labels: NDArray[np.uint8], count: int) -> CompactMasks:
    """Compact masks that match these true objects exactly as the whole ones do."""
    soft_iou = _soft_iou(stretch(masks, labels.shape), labels, count)
    return replace(CompactMasks.of(masks, labels.shape), soft_iou=soft_iou)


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
    shared, areas, table = _count_pixels(masks, labels, count, authors)
    true_areas = table.sum(axis=1)
    overlap, iou = shared / np.maximum(true_areas[:count, None], 1), _iou(shared, true_areas, areas)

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
        if stored is None:
            stored = _soft_iou(stretch(masks, labels.shape, authors=authors), labels, count)
        weights = stored[found]
        matched[found] = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30) @ vectors
    else:
        matched[found] = vectors[chosen[found]]
    return Match(
        matched,
        np.where(found, chosen, UNASSIGNED),
        overlap[objects, chosen] * found,
        iou[objects, chosen] * found,
        adjusted_rand_index(table),
        float(iou.max(axis=1).mean()),
        float(iou[linear_sum_assignment(iou, maximize=True)].sum() / count),
    )


def adjusted_rand_index(table: NDArray[np.int64]) -> float:
    """From a contingency table. scikit-learn's input checks cost more than matching a frame."""
    rows = table.sum(axis=1)
    if (total := int(rows.sum())) < 2:
        return 1.0
    joint, left, right = (float(n @ (n - 1)) for n in (table.ravel(), rows, table.sum(axis=0)))
    chance, best = left * right / (total * (total - 1)), (left + right) / 2
    return (joint - chance) / (best - chance) if best != chance else 1.0
