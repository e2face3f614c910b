"""Left, right, front and behind, as the camera sees them."""

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.mesh import Floats, Integers

MARGIN = 0.2  # objects that are closer along an axis are on neither side of each other


def sides(places: Floats, axes: Floats, margin: float = MARGIN) -> Integers:
    """[anchor, other, axis]: 1 where the other is right of or before the anchor, -1 or 0 if not."""
    along = (axes @ places.T).T
    offsets = along - along[:, None]
    return np.asarray((offsets > margin) * 1 - (offsets < -margin))


def flipped(before: Floats, after: Floats, axes: Floats) -> NDArray[np.bool_]:
    """[anchor, other, axis]: the relations that turn into their opposites."""
    return np.asarray(sides(before, axes) * sides(after, axes) < 0)
