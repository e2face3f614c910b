"""The loops over a frame's pixels. In numpy, their arrays would overflow the processor's cache."""

from typing import Any

import numba
import numpy as np

from editclevr_hf.compiling import cache_on_disk


@numba.njit(nogil=True, fastmath={"contract"})
def find_largest(masks: Any, sources: Any, weights: Any, above: float, winners: Any) -> None:
    """Write into `winners` [N, m] each pixel's first largest mask, counted from 1.

    The masks [K, n, m] are stretched to N lines on the way: each is a blend of two `sources` [N, 2]
    with `weights` [N, 2]. A pixel gets 0 if no mask is `above` that value.
    """
    length = masks.shape[2]
    best, winner = np.empty(length, np.float32), np.empty(length, np.int32)
    for line in range(len(sources)):
        # Unsigned, so that numba need not check for negative indices.
        first, second = np.uint64(sources[line, 0]), np.uint64(sources[line, 1])
        first_weight, second_weight = weights[line, 0], weights[line, 1]
        for pixel in range(length):
            best[pixel], winner[pixel] = above, 0
        for index in range(len(masks)):
            number = np.int32(index + 1)
            for pixel in range(length):
                value = (
                    second_weight * masks[index, second, pixel]
                    + first_weight * masks[index, first, pixel]
                )
                # Written without branches, so that the loop is vectorised.
                winner[pixel] = max(winner[pixel], number if value > best[pixel] else np.int32(0))
                best[pixel] = max(best[pixel], value)
        for pixel in range(length):
            winners[line, pixel] = winner[pixel]


@numba.njit(nogil=True)
def count_on_objects(labels: Any, clusters: Any, table: Any) -> None:
    """Add to `table[i, c]` the pixels of object i, whose label is i + 1, that are in cluster c."""
    for row in range(labels.shape[0]):
        for column in range(labels.shape[1]):
            if labels[row, column]:
                table[labels[row, column] - 1, clusters[row, column]] += 1


@numba.njit(nogil=True)
def count_winners(winners: Any, areas: Any) -> None:
    """Write into `areas[k]` how many of the pixels `winners` hold the number k + 1.

    A pass for each mask is vectorised, and so faster than one pass that counts all.
    """
    for index in range(len(areas)):
        number, area = np.uint16(index + 1), np.int32(0)
        for pixel in range(len(winners)):
            # The casts keep the sum in 32 bits, of which more fit in a vector than of 64.
            area = np.int32(area + np.int32(winners[pixel] == number))
        areas[index] = area


@numba.njit(nogil=True)
def sum_on_objects(labels: Any, masks: Any, down: Any, across: Any, sums: Any) -> None:
    """Add to `sums[i, k]` the values that mask k has on object i, once stretched to the frame.

    `down` and `across` give each row and each column of the frame two sources and their weights.
    """
    (rows, row_weights), (columns, column_weights) = down, across
    for y in range(labels.shape[0]):
        top, bottom = rows[y, 0], rows[y, 1]
        for x in range(labels.shape[1]):
            if not 0 < labels[y, x] <= len(sums):
                continue
            left, right = columns[x, 0], columns[x, 1]
            left_weight, right_weight = column_weights[x, 0], column_weights[x, 1]
            for k in range(len(masks)):
                upper = left_weight * masks[k, top, left] + right_weight * masks[k, top, right]
                lower = (
                    left_weight * masks[k, bottom, left] + right_weight * masks[k, bottom, right]
                )
                sums[labels[y, x] - 1, k] += row_weights[y, 0] * upper + row_weights[y, 1] * lower


cache_on_disk(find_largest, sum_on_objects, count_on_objects, count_winners)
