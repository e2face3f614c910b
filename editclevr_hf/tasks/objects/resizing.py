"""Resize arrays of masks [K, height, width] to the shape of a frame."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MASKS_AT_ONCE = 32


def in_parts(masks: NDArray[Any]) -> list[NDArray[Any]]:
    """Split masks into views of a few each, since a copy of them all can take gigabytes."""
    return [masks[start : start + _MASKS_AT_ONCE] for start in range(0, len(masks), _MASKS_AT_ONCE)]


def resize_nearest(masks: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Resize masks by giving each pixel the value of the nearest one."""
    if masks.shape[1:] == shape:
        return masks
    rows = _nearest_sources(masks.shape[1], shape[0])
    columns = _nearest_sources(masks.shape[2], shape[1])
    return masks[:, rows][:, :, columns]


def resize_bilinear(masks: NDArray[Any], shape: tuple[int, ...]) -> NDArray[np.float32]:
    """Resize masks by bilinear interpolation."""
    if masks.shape[1:] == shape:
        return masks.astype(np.float32, copy=False)
    down = _bilinear_matrix(masks.shape[1], shape[0])
    across = _bilinear_matrix(masks.shape[2], shape[1])
    resized = np.empty((len(masks), *shape), np.float32)
    for part, resized_part in zip(in_parts(masks), in_parts(resized), strict=True):
        np.matmul(down @ part.astype(np.float32), across.T, out=resized_part)
    return resized


def largest_masks(masks: NDArray[Any], shape: tuple[int, ...], above: float) -> NDArray[np.uint16]:
    """Return each pixel's first largest mask after bilinear resizing, counted from 1.

    A pixel gets 0 if no mask is `above` that value.
    """
    from editclevr_hf.tasks.objects.pixel_loops import find_largest

    height, width = shape
    if masks.shape[2] >= width:
        rows = np.ascontiguousarray(resize_bilinear(masks, shape))
        winners = np.empty((height, width), np.uint16)
        find_largest(rows, *blends(height, height), above, winners)
        return winners
    # Narrow masks are resized only in height here, and the loop blends them in width as it goes.
    # They are transposed, so that it runs along lines whose pixels all have the same weights.
    down = _bilinear_matrix(masks.shape[1], height).T
    columns = np.empty((len(masks), masks.shape[2], height), np.float32)
    for part, columns_part in zip(in_parts(masks), in_parts(columns), strict=True):
        np.matmul(part.astype(np.float32).transpose(0, 2, 1), down, out=columns_part)
    winners = np.empty((width, height), np.uint16)
    find_largest(columns, *blends(masks.shape[2], width), above, winners)
    return winners.T


@cache
def blends(source: int, target: int) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """Return the two source pixels that each target pixel blends, and their weights.

    Both are [target, 2], for bilinear resizing of a line of `source` pixels to `target` pixels.
    """
    # A column of zeros gives the last source pixel a neighbour, of no weight.
    matrix = np.pad(_bilinear_matrix(source, target), ((0, 0), (0, 1)))
    first = (matrix > 0).argmax(axis=1)
    sources = np.stack([first, first + 1], axis=1)
    weights = np.take_along_axis(matrix, sources, axis=1)
    return sources.clip(max=source - 1), weights


@cache
def stretched_weights(source: int, target: int) -> NDArray[np.float32]:
    """Return how many of `target` pixels each of `source` pixels fills, once stretched."""
    return np.asarray(_bilinear_matrix(source, target).sum(axis=0))


@cache
def _nearest_sources(source: int, target: int) -> NDArray[np.int64]:
    centres = np.arange(target) + 0.5
    return (centres * source / target).astype(np.int64)


@cache
def _bilinear_matrix(source: int, target: int) -> NDArray[np.float32]:
    """Return the [target, source] weights of resizing, with pixel centres at half-integers."""
    centres = np.arange(target) + 0.5
    position_in_source = (centres * source / target - 0.5).clip(0, source - 1)
    distance = np.abs(position_in_source[:, None] - np.arange(source))
    return np.asarray((1 - distance).clip(min=0), np.float32)
