"""Measure how a model's masks overlap the true objects of one frame."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.tasks.objects.compact_masks import CompactMasks
from editclevr_hf.tasks.objects.masks import Masks, are_proposals, stretch, thresholded, winners_of
from editclevr_hf.tasks.objects.resizing import blends, in_parts, stretched_weights

LabelMap = NDArray[np.uint8]  # 0 for the background, and i + 1 for object i
ByObjectAndMask = NDArray[np.float64]  # [objects, K]


@dataclass(frozen=True)
class Overlaps:
    """How the pixels that belong to each mask lie on the true objects."""

    overlap: ByObjectAndMask  # the paper's BO: the intersection over the true object's area
    iou: ByObjectAndMask
    fg_ari: float  # over the objects' pixels
    ari: float  # over all pixels, with the background as one more object


def hard_overlaps(masks: Masks, labels: LabelMap, count: int, *, authors: bool) -> Overlaps:
    """Decide which pixels belong to each mask, and compare those with the `count` objects."""
    from editclevr_hf.tasks.objects.pixel_loops import count_on_objects, count_winners

    masks = thresholded(masks, labels.shape, authors=authors)
    # The pixels of each object in each cluster, for the ARI. Column 0 is for those of no mask.
    contingency = np.zeros((max(count, int(labels.max())), len(masks) + 1), np.int64)
    if are_proposals(masks, authors):
        regions = stretch(masks, labels.shape)
        areas = np.array([np.count_nonzero(region) for region in regions])
        pixels = np.flatnonzero(labels > 0)  # several times faster on booleans
        pixel_labels = labels.ravel()[pixels]
        on_objects = regions.take(pixels, axis=1)
        membership = np.eye(256, count, dtype=np.float32).take(pixel_labels - 1, axis=0)
        shared = (on_objects @ membership).T.astype(np.float64)
        # A pixel of several proposals counts for the smallest, which has the highest rank.
        largest_first = (-areas).argsort(kind="stable")
        ranks = largest_first.argsort().astype(np.uint16) + np.uint16(1)
        clusters = (on_objects * ranks[:, None]).max(axis=0)
        count_on_objects(pixel_labels[None], clusters[None], contingency)
        cluster_areas = _visible_areas(regions, largest_first)
    else:
        winners = winners_of(masks, labels.shape, authors=authors)
        areas = np.empty(len(masks))
        count_on_objects(labels, winners, contingency)
        count_winners(winners.ravel("K"), areas)
        shared = contingency[:count, 1:]
        cluster_areas = areas.astype(np.int64)
    true_areas = contingency.sum(axis=1)[:count]
    return Overlaps(
        overlap=shared / np.maximum(true_areas[:, None], 1),
        iou=_iou(shared, true_areas, areas),
        fg_ari=adjusted_rand_index(contingency),
        ari=adjusted_rand_index(_with_background(contingency, cluster_areas, labels.size)),
    )


def _visible_areas(regions: NDArray[np.bool_], order: NDArray[Any]) -> NDArray[np.int64]:
    """Stack the regions [K, pixels] in this order, and return how much of each is left in view."""
    covered = np.zeros(regions.shape[1], bool)
    covered_areas = []
    for index in reversed(order):
        covered |= regions[index]
        covered_areas.append(np.count_nonzero(covered))
    return np.diff(covered_areas, prepend=0)[::-1]


def _with_background(
    contingency: NDArray[np.int64], cluster_areas: NDArray[np.int64], pixels: int
) -> NDArray[np.int64]:
    """Add a row for the background, which has what the objects leave of each cluster."""
    without_mask = pixels - cluster_areas.sum()
    background = np.concatenate([[without_mask], cluster_areas]) - contingency.sum(axis=0)
    return np.concatenate([contingency, background[None]])


def soft_iou(masks: Masks, labels: LabelMap, count: int) -> ByObjectAndMask:
    """Return each object's IoU with each mask's values, stretched bilinearly to the frame."""
    from editclevr_hf.tasks.objects.pixel_loops import sum_on_objects

    if isinstance(masks, CompactMasks):
        if masks.soft_iou is not None:
            return masks.soft_iou
        masks = masks.values
    heights, widths = (masks.shape[1], labels.shape[0]), (masks.shape[2], labels.shape[1])
    shared, areas = [], []
    for part in in_parts(masks):
        values = np.ascontiguousarray(part, np.float32)
        sums = np.zeros((count, len(values)))
        sum_on_objects(labels, values, blends(*heights), blends(*widths), sums)
        shared.append(sums)
        areas.append(values @ stretched_weights(*widths) @ stretched_weights(*heights))
    true_areas = np.bincount(labels[labels > 0], minlength=count + 1)[1 : count + 1]
    return _iou(np.hstack(shared), true_areas, np.concatenate(areas))


def _iou(shared: NDArray[Any], true_areas: NDArray[Any], areas: NDArray[Any]) -> ByObjectAndMask:
    return np.asarray(shared / np.maximum(true_areas[:, None] + areas - shared, 1))


def adjusted_rand_index(contingency: NDArray[np.int64]) -> float:
    """Compute the ARI. scikit-learn's input checks would cost more than matching a frame."""

    def pairs_within(sizes: NDArray[np.int64]) -> float:
        return float(sizes @ (sizes - 1))

    total = int(contingency.sum())
    if total < 2:
        return 1.0
    in_both = pairs_within(contingency.ravel())
    in_objects = pairs_within(contingency.sum(axis=1))
    in_clusters = pairs_within(contingency.sum(axis=0))
    chance = in_objects * in_clusters / (total * (total - 1))
    best = (in_objects + in_clusters) / 2
    return (in_both - chance) / (best - chance) if best != chance else 1.0
