"""Random numbers that depend on the seed, the pixel and the sample alone.

A pixel's samples form a lattice, shifted by a hash of its key, so that a few cover well.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.render.fast.vectors import Real, f32, kernel
from editclevr_hf.render.frame import FILTER_WIDTH

u32 = np.uint32


def _filter_offsets(count: int) -> NDArray[Any]:
    """Equally likely offsets under Cycles' Blackman-Harris pixel filter."""
    phase = np.linspace(0, 2 * np.pi, 4096)
    weights = np.cos(np.outer(phase, range(4))) @ (0.35875, -0.48829, 0.14128, -0.01168)
    offsets = np.linspace(-FILTER_WIDTH, FILTER_WIDTH, len(weights))
    quantiles = (np.arange(count) + 0.5) / count
    return np.asarray(np.interp(quantiles, weights.cumsum() / weights.sum(), offsets), f32)


_FILTER = _filter_offsets(256)


@kernel
def mix(key: Real, salt: Real) -> Real:
    x = u32(u32(key) + u32(u32(salt) * u32(0x9E3779B9)))
    x = u32(u32(x ^ (x >> u32(16))) * u32(0x7FEB352D))
    x = u32(u32(x ^ (x >> u32(15))) * u32(0x846CA68B))
    return u32(x ^ (x >> u32(16)))


@kernel
def lattice(key: Real, salt: int, first: Real, second: Real) -> tuple[Real, Real]:
    """The point (first, second), shifted at random and wrapped into the unit square."""
    bits = mix(key, salt)
    u = first + f32(np.int32(bits >> u32(16))) * f32(2**-16)
    v = second + f32(np.int32(bits & u32(0xFFFF))) * f32(2**-16)
    return u - np.floor(u), v - np.floor(v)


@kernel
def pixel_offset(key: Real, sample: Real) -> tuple[Real, Real]:
    u, v = lattice(key, 1, sample * f32(0.7548777), sample * f32(0.5698403))
    return _FILTER[np.uint8(u * f32(256))], _FILTER[np.uint8(v * f32(256))]


@kernel
def light_point(key: Real, sample: Real) -> tuple[Real, Real]:
    return lattice(key, 2, sample * f32(0.3166248), sample * f32(0.4494897))


@kernel
def bounce_point(key: Real, sample: Real, stratum: Real) -> tuple[Real, Real]:
    return lattice(key, 3, stratum, sample * f32(0.618034))


@kernel
def lobe_choice(key: Real, sample: Real) -> Real:
    return lattice(key, 4, sample * f32(0.4142136), sample)[0]
