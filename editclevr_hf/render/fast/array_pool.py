"""Meshes and textures, each converted once and kept end to end for every later scene."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np


class ArrayPool:
    """Arrays that grow by one item's data at a time, so that a kernel can index into them.

    `convert` turns an item into one array for each of `arrays`, to which they are appended.
    """

    def __init__(self, convert: Callable[[Any], Sequence[Any]], *empty_arrays: Any) -> None:
        self.arrays = list(empty_arrays)
        self._convert = convert
        self._starts: dict[Hashable, list[int]] = {}
        self._lock = threading.Lock()

    def starts_of(self, item: Hashable) -> list[int]:
        """Return where the item's data starts in each array. A new item is added first."""
        with self._lock:
            if item not in self._starts:
                additions = self._convert(item)
                self._starts[item] = [len(array) for array in self.arrays]
                self.arrays = [
                    np.concatenate([array, addition], dtype=array.dtype)
                    for array, addition in zip(self.arrays, additions, strict=True)
                ]
            return self._starts[item]
