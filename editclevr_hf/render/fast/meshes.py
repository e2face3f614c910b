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


@kernel
def _to_mesh(solid: Record, offset: Vector) -> Vector:
    return scale(turn(offset, solid.cos, -solid.sin), ONE / solid.size)


@kernel
def hit_mesh(paths: Record, near: int, stage: Stage, index: int, any_hit: np.bool_) -> None:
    solid, boxes, triangles = stage.solids[index], stage.boxes, stage.triangles
    first = np.uint32(solid.first_box)
    end = first + np.uint32(boxes[first].span)
    for slot in range(near):
        lane = np.uint32(paths.near_lane[slot])
        origin = _to_mesh(solid, subtract(load(paths.near_origin, slot), vector(solid.center)))
        ray = _to_mesh(solid, load(paths.near_ray, slot))
        per_unit = _inverse(ray[0]), _inverse(ray[1]), _inverse(ray[2])
        reach, found, place = paths.reach[lane], -1, np.uint64(first)
        while place < end:
            box = boxes[place]
            if not _passes_through(box, origin, per_unit, reach):
                place += np.uint64(box.span)
                continue
            place += np.uint64(1)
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
def _passes_through(box: Record, origin: Vector, per_unit: Vector, reach: Real) -> Any:
    enters, leaves = ZERO, reach
    for axis in range(3):
        a = (box.low[axis] - origin[axis]) * per_unit[axis]
        b = (box.high[axis] - origin[axis]) * per_unit[axis]
        enters, leaves = max(enters, min(a, b)), min(leaves, max(a, b))
    return enters <= leaves


@kernel
def _local(triangle: Record, axis: int, point: Vector) -> Real:
    """A point's coordinate along the triangle's first edge, its second, or its normal."""
    axes = triangle.axes
    return dot((axes[axis, 0], axes[axis, 1], axes[axis, 2]), point) + triangle.offsets[axis]


@kernel
def _distance(triangle: Record, origin: Vector, ray: Vector, reach: Real) -> Real:
    """Where the ray meets the triangle's front, or `reach`. So none meets the one that it left."""
    height = _local(triangle, 2, origin)
    descent = triangle.offsets[2] - _local(triangle, 2, ray)
    distance = height * _inverse(descent)
    point = advance(origin, ray, distance)
    u, v = _local(triangle, 0, point), _local(triangle, 1, point)
    inside = (u > -_SEAM) & (v > -_SEAM) & (u + v < ONE + _SEAM)
    return distance if inside & (descent > ZERO) & (distance > f32(2e-3)) else reach


@kernel
def mesh_normal(solid: Record, triangle: Record, point: Vector) -> Vector:
    local = _to_mesh(solid, subtract(point, vector(solid.center)))
    u, v = _local(triangle, 0, local), _local(triangle, 1, local)
    normal = scale(vector(triangle.normals[0]), ONE - u - v)
    normal = advance(
        advance(normal, vector(triangle.normals[1]), u), vector(triangle.normals[2]), v
    )
    return normalize(turn(normal, solid.cos, solid.sin))
