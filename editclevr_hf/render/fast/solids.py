"""Rays against the objects: a bounding sphere for every lane, then the shape for the few left."""

import math
from typing import Any

import numpy as np

from editclevr_hf.render.fast.meshes import hit_mesh
from editclevr_hf.render.fast.records import FAR, MISS, NONE, Record
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.vectors import (
    ONE,
    TINY,
    ZERO,
    Index,
    Real,
    Vector,
    advance,
    clamp,
    dot,
    f32,
    kernel,
    load,
    normalize,
    positive,
    store,
    subtract,
    turn,
    vector,
)

_NEWTON_STEPS = 5
_TOUCHING = f32(2e-3)


@kernel
def hit_solids(paths: Record, count: int, stage: Stage, any_hit: np.bool_) -> None:
    """Shorten each lane's `reach` to the first object along its `ray`, and note it in `hit`."""
    solids = stage.solids
    for lane in range(count):
        paths.nearby[lane] = 0
    for index in range(len(solids)):
        _mark_nearby(paths, count, solids[index], index)
    marked, anywhere = np.uint64(0), 0
    for lane in range(count):
        paths.lanes[marked] = lane
        marked += np.uint64(paths.nearby[lane] != 0)
        anywhere |= paths.nearby[lane]
    for index in range(len(solids)):
        if anywhere >> index & 1:
            near = _gather(paths, np.int64(marked), index)
            if solids[index].first_box != NONE:
                hit_mesh(paths, near, stage, index, any_hit)
                continue
            _approach(paths, near, solids[index])
            for slot in range(near):
                lane = paths.near_lane[slot]
                distance = paths.near_distance[slot]
                if paths.near_gap[slot] < _TOUCHING and distance < paths.reach[lane]:
                    paths.reach[lane], paths.hit[lane] = distance, index + 1


@kernel
def _mark_nearby(paths: Record, count: int, solid: Record, index: int) -> None:
    center, bound = vector(solid.center), solid.bound
    # A ray that leaves a rounded solid cannot meet it again, since those are convex.
    bit, label = np.int32(1 << index), np.int32(index + 1 if solid.first_box == NONE else MISS - 1)
    for lane in range(count):
        passes = passes_within(paths, lane, center, bound)
        paths.nearby[lane] |= bit if passes & (paths.surface[lane] != label) else np.int32(0)


@kernel
def passes_within(paths: Record, lane: int, center: Vector, bound: Real) -> Any:
    to_center = subtract(center, load(paths.origin, lane))
    ray = load(paths.ray, lane)
    miss = advance(to_center, ray, -clamp(dot(to_center, ray), ZERO, paths.reach[lane]))
    return dot(miss, miss) < bound * bound


@kernel
def _gather(paths: Record, marked: Index, index: int) -> Index:
    near = np.uint64(0)
    for slot in range(marked):
        lane = np.uint32(paths.lanes[slot])
        paths.near_lane[near] = lane
        near += np.uint64(paths.nearby[lane] >> index & 1)
    for slot in range(np.int64(near)):
        lane = np.uint32(paths.near_lane[slot])
        store(paths.near_origin, slot, load(paths.origin, lane))
        store(paths.near_ray, slot, load(paths.ray, lane))
    return np.int64(near)


@kernel
def _approach(paths: Record, near: int, solid: Record) -> None:
    """Newton's method on the distance to the solid.

    That distance is convex along a ray, so steps never overshoot, and a ray that has stopped
    closing in has missed.
    """
    center, cos, sin, bound = vector(solid.center), solid.cos, solid.sin, solid.bound
    core, bevel = (solid.half_width, solid.radius, solid.half_height), solid.bevel
    for slot in range(near):
        origin = turn(subtract(load(paths.near_origin, slot), center), cos, -sin)
        ray = turn(load(paths.near_ray, slot), cos, -sin)
        store(paths.near_origin, slot, origin)
        store(paths.near_ray, slot, ray)
        closest = -dot(origin, ray)
        inside = positive(bound * bound - dot(origin, origin) + closest * closest)
        paths.near_distance[slot] = positive(closest - math.sqrt(inside))
    for _ in range(_NEWTON_STEPS):
        for slot in range(near):
            ray, distance = load(paths.near_ray, slot), paths.near_distance[slot]
            offset = _from_core(advance(load(paths.near_origin, slot), ray, distance), core)
            length = math.sqrt(dot(offset, offset) + TINY)
            gap, closing = length - bevel, -dot(offset, ray)
            stepped = distance + gap * length / (positive(closing) + TINY)
            paths.near_distance[slot] = clamp(stepped, ZERO, FAR)
            paths.near_gap[slot] = gap


@kernel
def _from_core(point: Vector, core: Vector) -> Vector:
    """The offset of a point from the nearest point of a rounded solid's core."""
    half_width, radius, half_height = core
    x = point[0] - clamp(point[0], -half_width, half_width)
    y = point[1] - clamp(point[1], -half_width, half_width)
    outside: Real = positive(ONE - radius / math.sqrt(x * x + y * y + TINY))
    return x * outside, y * outside, point[2] - clamp(point[2], -half_height, half_height)


@kernel
def solid_normal(solid: Record, point: Vector) -> Vector:
    local = turn(subtract(point, vector(solid.center)), solid.cos, -solid.sin)
    offset = _from_core(local, (solid.half_width, solid.radius, solid.half_height))
    return normalize(turn(offset, solid.cos, solid.sin))
