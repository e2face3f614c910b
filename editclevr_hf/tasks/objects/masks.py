"""Which pixels of a frame belong to each of a model's masks.

Boolean masks are proposals, which may overlap. Independent soft masks become proposals at a
threshold. Of other soft masks, the largest takes each pixel. With `authors`, as in the authors'
scorer, the largest takes each pixel whatever kind the masks are.
"""

from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.tasks.objects.compact_masks import CompactMasks
from editclevr_hf.tasks.objects.mask_kinds import THRESHOLD, are_independent
from editclevr_hf.tasks.objects.resizing import (
    in_parts,
    largest_masks,
    resize_bilinear,
    resize_nearest,
)

Masks = NDArray[Any] | CompactMasks


def are_proposals(masks: Masks, authors: bool) -> TypeGuard[NDArray[np.bool_]]:
    """Tell whether masks may overlap. Of any others, the largest takes each pixel."""
    return isinstance(masks, np.ndarray) and masks.dtype == bool and not authors


def thresholded(masks: Masks, shape: tuple[int, ...], *, authors: bool = False) -> Masks:
    """Turn independent masks into proposals at the frame's size. Others stay as they are."""
    if authors:
        return masks
    independent = masks.independent if isinstance(masks, CompactMasks) else are_independent(masks)
    if not independent:
        return masks
    parts = [resize_bilinear(part, shape) > THRESHOLD for part in in_parts(_values_of(masks))]
    return np.concatenate(parts)


def stretch(masks: Masks, shape: tuple[int, ...], *, authors: bool = False) -> NDArray[Any]:
    """Return the masks' values at the frame's size, as [K, pixels]."""
    if are_proposals(masks, authors):
        return resize_nearest(masks, shape).reshape(len(masks), -1)
    return resize_bilinear(_values_of(masks), shape).reshape(len(masks), -1)


def winners_of(
    masks: Masks, shape: tuple[int, ...], *, authors: bool = False
) -> NDArray[np.uint16]:
    """Return each pixel's first largest mask, counted from 1, at the frame's size.

    A pixel where no mask is above 0 gets 0, except by the `authors`' rule.
    """
    if isinstance(masks, CompactMasks) and masks.shape[1:] == shape:
        return masks.largest(even_if_zero=authors)
    return largest_masks(_values_of(masks), shape, above=-np.inf if authors else 0.0)


def regions_of(masks: Masks, shape: tuple[int, ...], *, authors: bool = False) -> NDArray[np.bool_]:
    """Return each mask's pixels at the frame's size, as [K, pixels]."""
    masks = thresholded(masks, shape, authors=authors)
    if are_proposals(masks, authors):
        return stretch(masks, shape)
    winners = winners_of(masks, shape, authors=authors).ravel()
    numbers = np.arange(1, len(masks) + 1, dtype=np.uint16)
    return np.asarray(winners == numbers[:, None])


def _values_of(masks: Masks) -> NDArray[Any]:
    return masks.values if isinstance(masks, CompactMasks) else masks
