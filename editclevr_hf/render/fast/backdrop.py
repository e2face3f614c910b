"""Rays against the floor and backdrop. The air above them is convex, so a ray leaves it once."""

import math

import numpy as np

from editclevr_hf.render.fast.records import FAR, FLOOR, MISS, Record
from editclevr_hf.render.fast.vectors import (
    HALF,
    ONE,
    TINY,
    ZERO,
    Real,
    Vector,
    advance,
    clamp,
    f32,
    kernel,
    load,
    normalize,
    positive,
)
from editclevr_hf.scenes.studio import (
    BACKDROP_DIRECTION,
    BACKDROP_HALF_WIDTH,
    BACKDROP_PROFILE,
    backdrop_normals,
)

_MIN_DISTANCE = f32(1e-4)  # a nearer hit is the point that the ray has just left

# Seen from the side, the surface is a chain of straight segments that meet at knots.
_X, _Y = map(f32, BACKDROP_DIRECTION)
_HALF_WIDTH = f32(BACKDROP_HALF_WIDTH)
_KNOTS = np.array(BACKDROP_PROFILE[:, 0], f32)
_HEIGHTS = np.array(BACKDROP_PROFILE[:, 1], f32)
_SEGMENTS = len(_KNOTS) - 1
_PER_LENGTH = 1 / np.diff(_KNOTS)
_SLOPES = np.diff(_HEIGHTS) * _PER_LENGTH
_INTERCEPTS = _HEIGHTS[:-1] - _SLOPES * _KNOTS[:-1]
_NORMAL_STEPS = np.diff(backdrop_normals(), axis=0).astype(f32)


@kernel
def _along(a: Vector) -> Real:
    """Return a vector's component in the direction in which the floor rises."""
    return a[0] * _X + a[1] * _Y


@kernel
def hit_backdrop(paths: Record, count: int) -> None:
    """Set each lane's `hit` to FLOOR or MISS, and shorten its `reach` to the floor."""
    for lane in range(count):
        origin, ray = load(paths.origin, lane), load(paths.ray, lane)
        # The nearest plane so far is at height / descent; comparing products saves divisions.
        height, descent = FAR, ONE
        for k in range(_SEGMENTS):
            above = origin[2] - _SLOPES[k] * _along(origin) - _INTERCEPTS[k]
            falls = _SLOPES[k] * _along(ray) - ray[2]
            nearer = (falls > ZERO) & (above * descent < height * falls)
            height = above if nearer else height
            descent = falls if nearer else descent
        distance = height / descent
        point = advance(origin, ray, distance)
        within = (
            (distance > _MIN_DISTANCE)
            & (distance < paths.reach[lane])
            & (_along(point) > _KNOTS[0])
            & (_along(point) < _KNOTS[_SEGMENTS])
            & (abs(point[0] * _Y - point[1] * _X) < _HALF_WIDTH)
        )
        paths.hit[lane] = FLOOR if within else MISS
        paths.reach[lane] = distance if within else paths.reach[lane]


@kernel
def backdrop_normal(point: Vector) -> Vector:
    """Return the shading normal at a point, interpolated between the knots."""
    along, up = ZERO, ONE
    for k in range(1, _SEGMENTS):
        passed = clamp((_along(point) - _KNOTS[k]) * _PER_LENGTH[k], ZERO, ONE)
        along += passed * _NORMAL_STEPS[k, 0]
        up += passed * _NORMAL_STEPS[k, 1]
    return normalize((along * _X, along * _Y, up))


@kernel
def sky_control_variate(point: Vector, normal: Vector, ray: Vector) -> Real:
    """Return 1 if a diffuse bounce heads for open sky, else 0, minus the chance that it does.

    In the plane of the profile, the sine of such a ray's angle to the normal is uniform, and the
    sky is the wedge between the profile's two ends. So the mean of this is exactly zero.
    """
    front = _sine(normal, _KNOTS[0] - _along(point), _HEIGHTS[0] - point[2])
    back = _sine(normal, _KNOTS[_SEGMENTS] - _along(point), _HEIGHTS[_SEGMENTS] - point[2])
    sine = _sine(normal, _along(ray), ray[2])
    escapes = ONE if (front < sine) & (sine < back) else ZERO
    return escapes - HALF * positive(back - front)


@kernel
def _sine(normal: Vector, along: Real, up: Real) -> Real:
    """Return the sine of the angle between the normal and a direction in the profile's plane."""
    return (along * normal[2] - up * _along(normal)) / math.sqrt(along * along + up * up + TINY)
