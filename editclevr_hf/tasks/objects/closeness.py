"""Tell whether a model gave the same output twice, up to rounding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def are_close(first: NDArray[Any], second: NDArray[Any], tolerance: float) -> bool:
    """Tell whether two arrays differ by at most `tolerance`, as a share of the first's norm."""
    if first.shape != second.shape:
        return False
    change, norm = _change_and_norm(first, second)
    return bool(change <= tolerance * norm)


def clearly_differ(first: NDArray[Any], second: NDArray[Any], tolerance: float) -> bool:
    """Tell the opposite of `are_close`, except that both are False for arrays that hold NaN."""
    if first.shape != second.shape:
        return True
    with np.errstate(all="ignore"):
        change, norm = _change_and_norm(first, second)
        return bool(change > tolerance * norm)


def _change_and_norm(
    first: NDArray[Any], second: NDArray[Any]
) -> tuple[np.floating[Any], np.floating[Any]]:
    change = np.linalg.norm(np.subtract(first, second, dtype=np.float32))
    return change, np.linalg.norm(first.astype(np.float32))
