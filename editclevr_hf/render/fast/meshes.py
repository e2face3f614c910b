"""Rays against triangle meshes, one ray at a time."""

from typing import Any

import numpy as np

from editclevr_hf.render.fast.records import Record
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.vectors import (
    ONE,
    TINY,
    ZERO,
    Real,
    Vector,
    advance,
    dot,
    f32,
    kernel,
    load,
    normalize,
    scale,
    subtract,
    turn,
    vector,
)

_SEAM = f32(1e-4)  # neighbours overlap by this much, so that no ray slips between them
_MIN_DISTANCE = f32(2e-3)  # a nearer hit is the surface that the ray has just left


@kernel
def _to_mesh(solid: Record, offset: Vector) -> Vector:
    """Undo the solid's rotation and size."""
    return scale(turn(offset, solid.cos, -solid.sin), ONE / solid.size)


@kernel
def hit_mesh(paths: Record, near_count: int, stage: Stage, index: int, any_hit: np.bool_) -> None:
    """Walk one mesh's boxes for each ray near it, and record the nearest triangle that it hits.

    With `any_hit`, the walk stops at the first leaf with a hit.
    """
    solid, boxes, triangles = stage.solids[index], stage.boxes, stage.triangles
    first = np.uint32(solid.first_box)
    end = first + np.uint32(boxes[first].span)
    for slot in range(near_count):
        lane = np.uint32(paths.near_lane[slot])
        origin = _to_mesh(solid, subtract(load(paths.near_origin, slot), vector(solid.center)))
        ray = _to_mesh(solid, load(paths.near_ray, slot))
        inverse_ray = _inverse(ray[0]), _inverse(ray[1]), _inverse(ray[2])
        reach = paths.reach[lane]
        found = -1  # no triangle yet
        box_index = np.uint64(first)
        while box_index < end:
            box = boxes[box_index]
            if not _passes_through(box, origin, inverse_ray, reach):
                box_index += np.uint64(box.span)
                continue
            box_index += np.uint64(1)
            for offset in range(box.count):
                candidate = solid.first_triangle + box.first + offset
                distance = _distance(triangles[np.uint32(candidate)], origin, ray, reach)
                if distance < reach:
                    reach, found = distance, candidate
            if any_hit and found >= 0:
                break
        if found >= 0:
            paths.reach[lane], paths.hit[lane], paths.triangle[lane] = reach, index + 1, found


@kernel
def _inverse(value: Real) -> Real:
    return ONE / (value if abs(value) > TINY else TINY)


@kernel
def _passes_through(box: Record, origin: Vector, inverse_ray: Vector, reach: Real) -> Any:
    """Tell whether the ray enters the box within `reach`, by the slab test."""
    enters, leaves = ZERO, reach
    for axis in range(3):
        a = (box.low[axis] - origin[axis]) * inverse_ray[axis]
        b = (box.high[axis] - origin[axis]) * inverse_ray[axis]
        enters, leaves = max(enters, min(a, b)), min(leaves, max(a, b))
    return enters <= leaves


@kernel
def _local(triangle: Record, axis: int, point: Vector) -> Real:
    """Return a point's coordinate along the triangle's edges (axes 0, 1) or normal (axis 2)."""
    axes = triangle.axes
    return dot((axes[axis, 0], axes[axis, 1], axes[axis, 2]), point) + triangle.offsets[axis]


@kernel
def _distance(triangle: Record, origin: Vector, ray: Vector, reach: Real) -> Real:
    """Return the distance at which the ray meets the triangle, or `reach` if it does not.

    Only the front counts, so a ray never meets the triangle that it has just left.
    """
    height = _local(triangle, 2, origin)
    descent = triangle.offsets[2] - _local(triangle, 2, ray)
    distance = height * _inverse(descent)
    point = advance(origin, ray, distance)
    u, v = _local(triangle, 0, point), _local(triangle, 1, point)
    inside = (u > -_SEAM) & (v > -_SEAM) & (u + v < ONE + _SEAM)
    return distance if inside & (descent > ZERO) & (distance > _MIN_DISTANCE) else reach


@kernel
def mesh_normal(solid: Record, triangle: Record, point: Vector) -> Vector:
    """Return the normal at a point of a triangle, interpolated between its corners."""
    local = _to_mesh(solid, subtract(point, vector(solid.center)))
    u, v = _local(triangle, 0, local), _local(triangle, 1, local)
    normal = scale(vector(triangle.normals[0]), ONE - u - v)
    normal = advance(normal, vector(triangle.normals[1]), u)
    normal = advance(normal, vector(triangle.normals[2]), v)
    return normalize(turn(normal, solid.cos, solid.sin))
