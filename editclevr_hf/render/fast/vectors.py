"""Vector arithmetic on tuples, for compiled loops.

Numbers are float32 constants, since a Python literal would widen a whole loop to float64.
"""

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])
Real = Any
Vector = tuple[Real, Real, Real]
Index = Any  # unsigned ones spare the compiled code its check for negative indices
Columns = Any  # a [3, lanes] array

f32 = np.float32
ZERO, HALF, ONE, TWO, PI, TINY = map(f32, (0, 0.5, 1, 2, math.pi, 1e-12))


def kernel(function: Function) -> Function:
    """Let compiled code call a function, which is inlined and takes its caller's `fastmath`."""
    options = {
        # Kernels allocate nothing, and reference counting would keep their loops from vectorising.
        "_nrt": False,
        # A real call would round differently when freshly compiled than when read from the cache.
        "forceinline": True,
        "error_model": "numpy",
    }
    return cast(Function, register_jitable(**options)(function))


@kernel
def load(columns: Columns, lane: Index) -> Vector:
    """Read one lane's vector."""
    return columns[0, lane], columns[1, lane], columns[2, lane]


@kernel
def store(columns: Columns, lane: Index, value: Vector) -> None:
    """Write one lane's vector."""
    columns[0, lane], columns[1, lane], columns[2, lane] = value


@kernel
def vector(array: Any) -> Vector:
    """Read an array's first three entries."""
    return array[0], array[1], array[2]


@kernel
def add(a: Vector, b: Vector) -> Vector:
    """Return a + b."""
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@kernel
def subtract(a: Vector, b: Vector) -> Vector:
    """Return a - b."""
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def multiply(a: Vector, b: Vector) -> Vector:
    """Multiply component by component."""
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@kernel
def scale(a: Vector, factor: Real) -> Vector:
    """Return a * factor."""
    return a[0] * factor, a[1] * factor, a[2] * factor


@kernel
def advance(start: Vector, direction: Vector, distance: Real) -> Vector:
    """Return start + direction * distance."""
    return add(start, scale(direction, distance))


@kernel
def dot(a: Vector, b: Vector) -> Real:
    """Return the dot product."""
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def normalize(a: Vector) -> Vector:
    """Scale to length 1. The zero vector stays as it is."""
    return scale(a, ONE / math.sqrt(dot(a, a) + TINY))


@kernel
def choose(condition: bool, a: Vector, b: Vector) -> Vector:
    """Return `a` if the condition holds, else `b`, in a form that vectorises."""
    return a[0] if condition else b[0], a[1] if condition else b[1], a[2] if condition else b[2]


@kernel
def clamp(value: Real, low: Real, high: Real) -> Real:
    """Limit a value to low..high."""
    value = value if value > low else low
    return value if value < high else high


@kernel
def positive(value: Real) -> Real:
    """Return max(value, 0)."""
    return value if value > ZERO else ZERO


@kernel
def turn(a: Vector, cos: Real, sin: Real) -> Vector:
    """Rotate about the vertical."""
    return cos * a[0] - sin * a[1], sin * a[0] + cos * a[1], a[2]


@kernel
def tangents(normal: Vector) -> tuple[Vector, Vector]:
    """Return two axes perpendicular to a unit normal, without a branch (Duff et al., 2017)."""
    x, y, z = normal
    sign = ONE if z >= ZERO else -ONE
    a = -ONE / (sign + z)
    first = ONE + sign * x * x * a, sign * x * y * a, -sign * x
    second = x * y * a, sign + y * y * a, -y
    return first, second


@kernel
def on_circle(fraction: Real) -> tuple[Real, Real]:
    """Return the point of the unit circle for a fraction of a turn, counted from (-1, 0).

    Library sines do not vectorise. So this takes Taylor series of half the angle, where they are
    accurate, and then doubles it.
    """
    x = (fraction - HALF) * PI
    s = x * x
    sin = x * (ONE + s * (f32(-1 / 6) + s * (f32(1 / 120) + s * f32(-1 / 5040))))
    cos = ONE + s * (-HALF + s * (f32(1 / 24) + s * (f32(-1 / 720) + s * f32(1 / 40320))))
    return cos * cos - sin * sin, TWO * sin * cos
