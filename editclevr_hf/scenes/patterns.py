"""Seeded patterns that tile, from which textures are painted."""

import numpy as np
from scipy import ndimage, spatial

from editclevr_hf.scenes.materials import TEXELS, Color
from editclevr_hf.scenes.mesh import Floats, Integers

# The coordinates of every texel's centre.
ROW, COLUMN = np.mgrid[:TEXELS, :TEXELS] + 0.5


def noise(rng: np.random.RandomState, size: float | tuple[float, float]) -> Floats:
    """Draw blotches of about `size` texels, with mean 0 and standard deviation 1."""
    field = ndimage.gaussian_filter(rng.standard_normal(ROW.shape), np.divide(size, 3), mode="wrap")
    return np.asarray((field - field.mean()) / field.std())


def cells(rng: np.random.RandomState, size: int) -> tuple[Integers, Floats]:
    """Draw irregular (Voronoi) cells of about `size` texels.

    Returns each texel's cell, and its distance to the cell's edge.
    """
    points = np.stack([COLUMN, ROW], axis=-1)
    seeds = points[::size, ::size].reshape(-1, 2)
    seeds = (seeds + rng.uniform(0, size, seeds.shape)) % TEXELS
    distances, nearest = spatial.KDTree(seeds, boxsize=TEXELS).query(points, k=2)
    return nearest[..., 0], (distances[..., 1] - distances[..., 0]) / 2


def grid(height: int, width: int) -> tuple[Integers, Floats]:
    """Return each texel's cell in a grid of rectangles, and its distance to the cell's edge."""
    cell = (ROW // height * TEXELS + COLUMN // width).astype(int)
    return cell, np.minimum(from_line(ROW, height), from_line(COLUMN, width))


def from_line(coordinate: Floats, period: int) -> Floats:
    """Return the distance to the nearest multiple of `period`."""
    return np.asarray(np.abs((coordinate + period / 2) % period - period / 2))


def per_cell(rng: np.random.RandomState, cell: Integers, low: float, high: float) -> Floats:
    """Draw one number for each cell, and give it to all of that cell's texels."""
    return np.asarray(rng.uniform(low, high, cell.max() + 1)[cell])


def wave(coordinate: Floats, period: float) -> Floats:
    """Return a sine wave with this period, in texels."""
    return np.asarray(np.sin(coordinate * 2 * np.pi / period))


def blend(first: Color | Floats, second: Color | Floats, share: Floats) -> Floats:
    """Mix two colours or images. `share` is the second's at each texel, clipped to 0..1."""
    weight = share.clip(0, 1)[..., None]
    return np.asarray((1 - weight) * first + weight * second)
