"""Match a model's masks to the true objects of one frame."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from editclevr_hf.tasks.objects.masks import Masks, are_proposals
from editclevr_hf.tasks.objects.overlaps import ByObjectAndMask, LabelMap, hard_overlaps, soft_iou

MIN_OVERLAP = 0.5
UNASSIGNED = -1
# Small enough never to outweigh one pixel of overlap, and large enough to survive float64 sums.
_TIE_BREAK = 1e-10


@dataclass(frozen=True)
class Match:
    """What a model found of each true object of a frame, and how well its masks fit."""

    vectors: NDArray[np.float32]  # as the model gave them; zero for an unassigned object
    mask: NDArray[np.int64]  # the index of each object's mask, or UNASSIGNED
    overlap: NDArray[np.float64]  # the paper's BO: the share of the object that its mask covers
    iou: NDArray[np.float64]
    fg_ari: float | None = None  # None where the model was given the true masks
    ari: float = 0.0  # as `fg_ari`, over the background too
    mbo: float = 0.0  # the mean of each true object's best IoU with any mask
    miou: float = 0.0  # the mean IoU under the one-to-one matching that makes it largest
    gated: bool = True  # whether an object needs MIN_OVERLAP to be usable, as in the paper

    @property
    def assigned(self) -> NDArray[np.bool_]:
        """Whether each object has a mask."""
        return np.asarray(self.mask != UNASSIGNED)

    @property
    def confident(self) -> NDArray[np.bool_]:
        """Whether each object's mask covers at least half of it."""
        return self.overlap >= MIN_OVERLAP

    @property
    def usable(self) -> NDArray[np.bool_]:
        """Whether the probes may learn from each object, and an edit of it has coverage."""
        return self.confident if self.gated else self.assigned

    def with_width(self, width: int) -> "Match":
        """Return a copy whose vectors are zeros of this width."""
        return replace(self, vectors=np.zeros((len(self.mask), width), np.float32))


def match_true_masks(vectors: NDArray[np.float32]) -> Match:
    """Match the vectors of a model that was given the true masks, and so is in their order."""
    whole = np.ones(len(vectors))
    return Match(vectors, np.arange(len(vectors)), whole, whole)


def match_frame(
    vectors: NDArray[np.float32],
    masks: Masks,
    labels: LabelMap,
    count: int,
    *,
    matching: str = "iou",
    authors: bool = False,
) -> Match:
    """Match `masks` [K, h, w] to the `count` objects of the label map `labels`.

    The matching "iou" gives each object a mask of its own, so that the total IoU is largest.
    "strict" does so by overlap. With "soft", objects may share masks, and an object's vector is the
    mean of all vectors, weighted by IoU. By the `authors`' rule, unless the matching is "iou", each
    object takes the mask that overlaps it most.
    """
    matched = np.zeros((count, vectors.shape[1]), np.float32)
    if not len(masks):
        return Match(matched, np.full(count, UNASSIGNED), np.zeros(count), np.zeros(count), 0.0)
    hard = hard_overlaps(masks, labels, count, authors=authors)
    objects = np.arange(count)

    def iou_of_values() -> ByObjectAndMask:
        return hard.iou if are_proposals(masks, authors) else soft_iou(masks, labels, count)

    if matching == "iou":
        # A slot that wins no pixel of an object, and has no vector, is only padding.
        is_padding = ~vectors.any(axis=1) & (hard.overlap == 0)
        fit = np.where(is_padding, 0, iou_of_values())
        chosen = _one_to_one(fit)
    else:
        fit = hard.overlap
        if authors:
            chosen = fit.argmax(axis=1)
        elif matching == "soft":
            chosen = (fit + _TIE_BREAK * hard.iou).argmax(axis=1)
        else:
            chosen = _one_to_one(fit + _TIE_BREAK * hard.iou)
    found = (chosen != UNASSIGNED) & (fit[objects, chosen] > 0)

    if matching == "soft":
        weights = iou_of_values()[found]
        matched[found] = weights / np.maximum(weights.sum(axis=1, keepdims=True), 1e-30) @ vectors
    else:
        matched[found] = vectors[chosen[found]]
    return Match(
        vectors=matched,
        mask=np.where(found, chosen, UNASSIGNED),
        overlap=np.where(found, hard.overlap[objects, chosen], 0.0),
        iou=np.where(found, hard.iou[objects, chosen], 0.0),
        fg_ari=hard.fg_ari,
        ari=hard.ari,
        mbo=float(hard.iou.max(axis=1).mean()),
        miou=float(hard.iou[linear_sum_assignment(hard.iou, maximize=True)].sum() / count),
        gated=matching != "iou",
    )


def _one_to_one(fit: ByObjectAndMask) -> NDArray[np.int64]:
    """Give each object a mask of its own, so that the total fit is largest."""
    chosen = np.full(len(fit), UNASSIGNED)
    objects, masks = linear_sum_assignment(fit, maximize=True)
    chosen[objects] = masks
    return chosen
