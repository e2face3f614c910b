"""Left, right, front and behind, as the camera sees them."""

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.mesh import Floats, Integers

MARGIN = 0.2  # objects that are closer along an axis are on neither side of each other


def sides(places: Floats, axes: Floats, margin: float = MARGIN) -> Integers:
    """Return, as [anchor, other, axis], on which side of each object each other one lies.

    It is 1 for right or in front, -1 for left or behind, and 0 within `margin`.
    """
    along = (axes @ places.T).T
    offsets = along - along[:, None]
    return np.asarray(np.where(offsets > margin, 1, np.where(offsets < -margin, -1, 0)))


def flipped(before: Floats, after: Floats, axes: Floats) -> NDArray[np.bool_]:
    """Return, as [anchor, other, axis], which relations turn into their opposites."""
    return np.asarray(sides(before, axes) * sides(after, axes) < 0)
