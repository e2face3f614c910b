"""The loops over a frame's pixels. In numpy, their arrays would overflow the processor's cache."""

from typing import Any

import numba
import numpy as np

from editclevr_hf.compiling import cache_on_disk


@numba.njit(nogil=True, fastmath={"contract"})
def find_largest(masks: Any, sources: Any, weights: Any, least: float, winners: Any) -> None:
    """Stretch masks [K, n, m] to [N, m], where each line is a blend of two `sources` [N, 2].

    `winners` gets the first largest that is above `least`, counted from 1, or else 0.
    """
    length = masks.shape[2]
    best, winner = np.empty(length, np.float32), np.empty(length, np.int32)
    for line in range(len(sources)):
        first, second = np.uint64(sources[line, 0]), np.uint64(sources[line, 1])
        near, far = weights[line, 0], weights[line, 1]
        for place in range(length):
            best[place], winner[place] = least, 0
        for index in range(len(masks)):
            number = np.int32(index + 1)
            for place in range(length):
                value = far * masks[index, second, place] + near * masks[index, first, place]
                # Written without branches, so that the loop is vectorised.
                winner[place] = max(winner[place], number if value > best[place] else np.int32(0))
                best[place] = max(best[place], value)
        for place in range(length):
            winners[line, place] = winner[place]


@numba.njit(nogil=True)
def count_on_objects(labels: Any, clusters: Any, table: Any) -> None:
    """Add to `table[i, c]` the pixels of object i, whose label is i + 1, that are in cluster c."""
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column]:
                table[labels[row, column] - 1, clusters[row, column]] += 1


@numba.njit(nogil=True)
def count_winners(winners: Any, areas: Any) -> None:
    """A pass for each mask is vectorised, and so faster than one pass that counts all."""
    for index in range(len(areas)):
        number, area = np.uint16(index + 1), np.int32(0)
        for pixel in range(len(winners)):
            area = np.int32(area + np.int32(winners[pixel] == number))
        areas[index] = area


cache_on_disk(find_largest, count_on_objects, count_winners)
