"""Random numbers that depend on the seed, the pixel and the sample alone.

A pixel's samples form a lattice, shifted by a hash of its key, so that a few cover well.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.render.fast.vectors import Real, f32, kernel
from editclevr_hf.render.frame import FILTER_WIDTH

u32 = np.uint32

_BLACKMAN_HARRIS = (0.35875, -0.48829, 0.14128, -0.01168)  # the weights of its four cosines
_FILTER_SIZE = 256

# Each use of a key hashes it with a salt of its own. The salts of later bounces come last.
_PIXEL_SALT, _LIGHT_SALT, _BOUNCE_SALT, _LOBE_SALT, _FIRST_KEY_SALT = 1, 2, 3, 4, 5

# The lattices' steps from one sample to the next. They are irrational, and unrelated between uses.
_PIXEL_STEP_U, _PIXEL_STEP_V = f32(0.7548777), f32(0.5698403)  # Roberts' R2 sequence
_LIGHT_STEP_U, _LIGHT_STEP_V = f32(0.3166248), f32(0.4494897)  # from the roots of 11 and 6
_BOUNCE_STEP = f32(0.618034)  # from the golden ratio
_LOBE_STEP = f32(0.4142136)  # from the root of 2


def _filter_offsets(count: int) -> NDArray[Any]:
    """Return equally likely offsets under Cycles' Blackman-Harris pixel filter."""
    phase = np.linspace(0, 2 * np.pi, 4096)
    weights = np.cos(np.outer(phase, range(4))) @ _BLACKMAN_HARRIS
    offsets = np.linspace(-FILTER_WIDTH, FILTER_WIDTH, len(weights))
    quantiles = (np.arange(count) + 0.5) / count
    return np.asarray(np.interp(quantiles, weights.cumsum() / weights.sum(), offsets), f32)


_FILTER = _filter_offsets(_FILTER_SIZE)


@kernel
def hash_mix(key: Real, salt: Real) -> Real:
    """Hash a key and a salt into 32 random bits, with the "lowbias32" integer hash."""
    x = u32(u32(key) + u32(u32(salt) * u32(0x9E3779B9)))
    x = u32(u32(x ^ (x >> u32(16))) * u32(0x7FEB352D))
    x = u32(u32(x ^ (x >> u32(15))) * u32(0x846CA68B))
    return u32(x ^ (x >> u32(16)))


@kernel
def lattice(key: Real, salt: int, first: Real, second: Real) -> tuple[Real, Real]:
    """Return the point (first, second), shifted at random and wrapped into the unit square."""
    bits = hash_mix(key, salt)
    u = first + f32(np.int32(bits >> u32(16))) * f32(2**-16)
    v = second + f32(np.int32(bits & u32(0xFFFF))) * f32(2**-16)
    return u - np.floor(u), v - np.floor(v)


@kernel
def pixel_offset(key: Real, sample: Real) -> tuple[Real, Real]:
    """Draw the offset of a path from its pixel's centre."""
    u, v = lattice(key, _PIXEL_SALT, sample * _PIXEL_STEP_U, sample * _PIXEL_STEP_V)
    return _FILTER[np.uint8(u * f32(_FILTER_SIZE))], _FILTER[np.uint8(v * f32(_FILTER_SIZE))]


@kernel
def light_point(key: Real, sample: Real) -> tuple[Real, Real]:
    """Draw the point of the unit square that picks a point on a light."""
    return lattice(key, _LIGHT_SALT, sample * _LIGHT_STEP_U, sample * _LIGHT_STEP_V)


@kernel
def bounce_point(key: Real, sample: Real, stratum: Real) -> tuple[Real, Real]:
    """Draw the point of the unit square that picks the direction of a bounce."""
    return lattice(key, _BOUNCE_SALT, stratum, sample * _BOUNCE_STEP)


@kernel
def lobe_choice(key: Real, sample: Real) -> Real:
    """Draw the number in 0..1 that picks the sharp or the broad lobe of a gloss."""
    return lattice(key, _LOBE_SALT, sample * _LOBE_STEP, sample)[0]


@kernel
def next_key(key: Real, sample: Real) -> Real:
    """Return the key of a path's next bounce, which no other sample of its pixel shares."""
    return hash_mix(key, np.int32(sample) + np.int32(_FIRST_KEY_SALT))
