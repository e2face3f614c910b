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
_TOUCHING = f32(2e-3)  # a ray that comes this close to a solid has hit it
_NO_LABEL = MISS - 1  # equals no lane's `surface`


@kernel
def hit_solids(paths: Record, count: int, stage: Stage, any_hit: np.bool_) -> None:
    """Shorten each lane's `reach` to the first object along its `ray`, and note it in `hit`."""
    solids = stage.solids
    for lane in range(count):
        paths.nearby[lane] = 0
    for index in range(len(solids)):
        _mark_nearby(paths, count, solids[index], index)
    # List the lanes that are near any object. To avoid a branch, every lane is written to the
    # end of the list, which grows only past those that belong in it.
    listed = np.uint64(0)
    near_any_lane = 0  # one bit for each object
    for lane in range(count):
        paths.lanes[listed] = lane
        listed += np.uint64(paths.nearby[lane] != 0)
        near_any_lane |= paths.nearby[lane]
    for index in range(len(solids)):
        if (near_any_lane >> index) & 1:
            near_count = _gather_near_rays(paths, np.int64(listed), index)
            if solids[index].first_box != NONE:
                hit_mesh(paths, near_count, stage, index, any_hit)
                continue
            _approach(paths, near_count, solids[index])
            for slot in range(near_count):
                lane = paths.near_lane[slot]
                distance = paths.near_distance[slot]
                if paths.near_gap[slot] < _TOUCHING and distance < paths.reach[lane]:
                    paths.reach[lane], paths.hit[lane] = distance, index + 1


@kernel
def _mark_nearby(paths: Record, count: int, solid: Record, index: int) -> None:
    """Set the solid's bit in `nearby` for each ray that enters its bounding sphere."""
    center, bound = vector(solid.center), solid.bound
    bit = np.int32(1 << index)
    # A ray that leaves a rounded solid cannot meet it again, since those are convex.
    skipped_surface = np.int32(index + 1 if solid.first_box == NONE else _NO_LABEL)
    for lane in range(count):
        passes = passes_within(paths, lane, center, bound)
        may_hit = passes & (paths.surface[lane] != skipped_surface)
        paths.nearby[lane] |= bit if may_hit else np.int32(0)


@kernel
def passes_within(paths: Record, lane: int, center: Vector, bound: Real) -> Any:
    """Tell whether the lane's ray, up to its reach, comes closer to `center` than `bound`."""
    to_center = subtract(center, load(paths.origin, lane))
    ray = load(paths.ray, lane)
    closest = clamp(dot(to_center, ray), ZERO, paths.reach[lane])
    offset = advance(to_center, ray, -closest)
    return dot(offset, offset) < bound * bound


@kernel
def _gather_near_rays(paths: Record, listed: Index, index: int) -> Index:
    """Copy the listed rays that are near one object into the `near_` arrays, and count them."""
    near_count = np.uint64(0)
    for slot in range(listed):
        lane = np.uint32(paths.lanes[slot])
        paths.near_lane[near_count] = lane
        near_count += np.uint64((paths.nearby[lane] >> index) & 1)
    for slot in range(np.int64(near_count)):
        lane = np.uint32(paths.near_lane[slot])
        store(paths.near_origin, slot, load(paths.origin, lane))
        store(paths.near_ray, slot, load(paths.ray, lane))
    return np.int64(near_count)


@kernel
def _approach(paths: Record, near_count: int, solid: Record) -> None:
    """Step each near ray towards a rounded solid, by Newton's method on the distance to it.

    That distance is convex along a ray, so steps never overshoot, and a ray that has stopped
    closing in has missed.
    """
    center, cos, sin, bound = vector(solid.center), solid.cos, solid.sin, solid.bound
    core, bevel = (solid.half_width, solid.radius, solid.half_height), solid.bevel
    # Move the rays into the solid's frame, and start where they enter its bounding sphere.
    for slot in range(near_count):
        origin = turn(subtract(load(paths.near_origin, slot), center), cos, -sin)
        ray = turn(load(paths.near_ray, slot), cos, -sin)
        store(paths.near_origin, slot, origin)
        store(paths.near_ray, slot, ray)
        closest = -dot(origin, ray)
        inside = positive(bound * bound - dot(origin, origin) + closest * closest)
        paths.near_distance[slot] = positive(closest - math.sqrt(inside))
    for _ in range(_NEWTON_STEPS):
        for slot in range(near_count):
            ray, distance = load(paths.near_ray, slot), paths.near_distance[slot]
            offset = _from_core(advance(load(paths.near_origin, slot), ray, distance), core)
            length = math.sqrt(dot(offset, offset) + TINY)
            gap, closing = length - bevel, -dot(offset, ray)
            stepped = distance + gap * length / (positive(closing) + TINY)
            paths.near_distance[slot] = clamp(stepped, ZERO, FAR)
            paths.near_gap[slot] = gap


@kernel
def _from_core(point: Vector, core: Vector) -> Vector:
    """Return the offset of a point from the nearest point of a rounded solid's core."""
    half_width, radius, half_height = core
    x = point[0] - clamp(point[0], -half_width, half_width)
    y = point[1] - clamp(point[1], -half_width, half_width)
    outside: Real = positive(ONE - radius / math.sqrt(x * x + y * y + TINY))
    return x * outside, y * outside, point[2] - clamp(point[2], -half_height, half_height)


@kernel
def solid_normal(solid: Record, point: Vector) -> Vector:
    """Return the normal at a point on a rounded solid."""
    local = turn(subtract(point, vector(solid.center)), solid.cos, -solid.sin)
    offset = _from_core(local, (solid.half_width, solid.radius, solid.half_height))
    return normalize(turn(offset, solid.cos, solid.sin))
