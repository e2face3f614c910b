"""Tell soft masks that each stand alone, as sigmoids do, from those that share each pixel."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

THRESHOLD = 0.5  # above which an independent mask has a pixel
# How far rounding or resizing takes a softmax's sum from 1: on average, and at one pixel.
_MEAN_EXCESS, _LARGEST_EXCESS = 0.05, 0.5


def are_independent(masks: NDArray[Any]) -> bool:
    """Tell whether masks are soft, and each stands alone.

    A softmax over slots sums to 1 at every pixel. Masks that never pass the threshold, such as
    attention that sums to 1 over the image, can only be meant to be held against each other.
    """
    if masks.dtype == bool:
        return False
    excess = np.abs(masks.sum(axis=0, dtype=np.float32) - 1)
    largest = excess.max()
    if largest <= _MEAN_EXCESS or (largest < _LARGEST_EXCESS and excess.mean() <= _MEAN_EXCESS):
        return False
    return bool(masks.max() > THRESHOLD)


def were_independent(rounded: NDArray[Any]) -> bool:
    """Tell independent masks by their rounded values, whose errors cancel only over a frame."""
    mean_sum = rounded.sum(axis=0).mean()
    return bool(abs(mean_sum - 1) > _MEAN_EXCESS and rounded.max() > THRESHOLD)
