"""Tell whether a model gave the same output twice, up to rounding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def are_close(first: NDArray[Any], second: NDArray[Any], tolerance: float) -> bool:
    """Tell whether two arrays differ by at most `tolerance`, as a share of the first's norm."""
    if first.shape != second.shape:
        return False
    change = np.linalg.norm(np.subtract(first, second, dtype=np.float32))
    return bool(change <= tolerance * np.linalg.norm(first.astype(np.float32)))
