"""Meshes and textures, each converted once and kept end to end for every later scene."""

import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np


class ArrayPool:
    """`convert` gives an item's arrays, and each is appended to its own one of `arrays`."""

    def __init__(self, convert: Callable[[Any], Sequence[Any]], *empty: Any) -> None:
        self.arrays, self._convert = list(empty), convert
        self._starts: dict[Hashable, list[int]] = {}
        self._lock = threading.Lock()

    def starts_of(self, item: Hashable) -> list[int]:
        with self._lock:
            if item not in self._starts:
                parts = list(zip(self.arrays, self._convert(item), strict=True))
                self._starts[item] = [len(array) for array in self.arrays]
                self.arrays = [np.concatenate(both, dtype=both[0].dtype) for both in parts]
            return self._starts[item]
