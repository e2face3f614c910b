"""The path tracer's main loop. Lanes whose paths have ended are refilled from the camera."""

from typing import Any

import numpy as np

from editclevr_hf.render.fast.backdrop import hit_backdrop
from editclevr_hf.render.fast.bounces import bounce
from editclevr_hf.render.fast.lighting import choose_light_points, gather_light
from editclevr_hf.render.fast.records import FAR, FLOOR, LANES, MISS, Record
from editclevr_hf.render.fast.sampling import hash_mix, pixel_offset
from editclevr_hf.render.fast.solids import hit_solids
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.surfaces import normal_at, shade_hits
from editclevr_hf.render.fast.vectors import (
    HALF,
    ONE,
    ZERO,
    advance,
    dot,
    f32,
    kernel,
    load,
    normalize,
    store,
    subtract,
    vector,
)

_EDGE = f32(0.04)  # about a pixel, in scene units
_SURROUNDINGS = f32(2)  # in radii: the floor that an object shades and tints the most


@kernel
def trace_centres(paths: Record, stage: Stage, labels: Any, detailed: Any, surfaces: Any) -> None:
    """Find the object at each pixel's centre, and mark the pixels on or around one as `detailed`.

    `surfaces` [pixel, 4], unless it is empty, gets the normal and the depth there.
    """
    camera = stage.camera[0]
    for first in range(0, len(labels), LANES):
        count = min(LANES, len(labels) - first)
        for lane in range(count):
            x, y = _column_and_row(first + lane, camera)
            store(paths.direction, lane, (x + HALF, y + HALF, ZERO))
        leave_camera(paths, 0, count, camera)
        cast_onward(paths, count, stage)
        for lane in range(count):
            labels[first + lane] = max(paths.hit[lane], FLOOR)  # a miss is background too
        for index in range(len(stage.solids)):
            center, bound = vector(stage.solids[index].center), stage.solids[index].bound
            detailed_by_lane = detailed[first:]
            for lane in range(count):
                to_center, ray = subtract(center, load(paths.origin, lane)), load(paths.ray, lane)
                from_ray = advance(to_center, ray, -dot(to_center, ray))
                from_hit = advance(to_center, ray, -paths.reach[lane])
                on_object = dot(from_ray, from_ray) < (bound + _EDGE) ** 2
                around_object = dot(from_hit, from_hit) < (bound * _SURROUNDINGS) ** 2
                detailed_by_lane[lane] |= on_object | around_object
        if len(surfaces) == 0:
            continue
        for lane in range(count):
            if paths.hit[lane] != MISS:
                ray, reach = load(paths.ray, lane), paths.reach[lane]
                normal = normal_at(paths, lane, stage, advance(vector(camera.position), ray, reach))
                for axis in range(3):
                    surfaces[first + lane, axis] = normal[axis]
                surfaces[first + lane, 3] = reach * dot(ray, vector(camera.forward))


@kernel
def trace_radiance(
    paths: Record, stage: Stage, pixels: Any, samples: int, seed: int, radiance: Any
) -> None:
    """Add the mean of `samples` paths to the `radiance` [pixel, rgb] of each of `pixels`."""
    frame_key, weight, camera = hash_mix(seed, 0), ONE / f32(samples), stage.camera[0]
    count = 0  # of the lanes in use
    pixel_index = sample = 0  # of the next path to start
    while count or pixel_index < len(pixels):
        first_new = count
        while count < LANES and pixel_index < len(pixels):
            start_path(paths, count, pixels[pixel_index], frame_key, f32(sample), weight, camera)
            count, sample = count + 1, sample + 1
            if sample == samples:
                pixel_index, sample = pixel_index + 1, 0
        leave_camera(paths, first_new, count, camera)
        cast_onward(paths, count, stage)
        count = retire(paths, count, weight, radiance)
        shade_hits(paths, count, stage)
        choose_light_points(paths, count)
        for index in range(len(stage.lights)):
            gather_light(paths, count, stage, stage.lights[index])
        bounce(paths, count, vector(stage.glow))


@kernel
def _column_and_row(pixel: int, camera: Record) -> tuple[Any, Any]:
    return f32(np.uint32(pixel) % camera.width), f32(np.uint32(pixel) // camera.width)


@kernel
def start_path(
    paths: Record, lane: int, pixel: int, frame_key: Any, sample: Any, weight: Any, camera: Record
) -> None:
    """Give a lane a new path. `direction` holds its pixel coordinates until `leave_camera`."""
    key = hash_mix(frame_key, pixel)
    paths.pixel[lane], paths.key[lane] = pixel, key
    paths.sample[lane], paths.stratum[lane] = sample, sample * weight
    x, y = _column_and_row(pixel, camera)
    dx, dy = pixel_offset(key, sample)
    paths.direction[0, lane], paths.direction[1, lane] = x + HALF + dx, y + HALF + dy


@kernel
def leave_camera(paths: Record, first: int, count: int, camera: Record) -> None:
    """Turn the pixel coordinates of the lanes from `first` on into rays from the camera."""
    position, corner = vector(camera.position), vector(camera.corner)
    across, down = vector(camera.across), vector(camera.down)
    for lane in range(np.uint64(first), np.uint64(count)):
        x, y, _ = load(paths.direction, lane)
        store(paths.direction, lane, normalize(advance(advance(corner, across, x), down, y)))
        store(paths.origin, lane, position)
        store(paths.throughput, lane, (ONE, ONE, ONE))
        store(paths.radiance, lane, (ZERO, ZERO, ZERO))
        paths.bounce[lane], paths.surface[lane] = 0, MISS
        paths.blur[lane], paths.reach[lane] = ZERO, FAR


@kernel
def cast_onward(paths: Record, count: int, stage: Stage) -> None:
    """Find what each path hits next along its direction."""
    for lane in range(count):
        store(paths.ray, lane, load(paths.direction, lane))
    hit_backdrop(paths, count)
    any_hit = np.False_  # it must be the nearest
    hit_solids(paths, count, stage, any_hit)


@kernel
def retire(paths: Record, count: int, weight: Any, radiance: Any) -> int:
    """Add the light of the paths that hit nothing to `radiance`, and return how many are left.

    The last live paths move into the freed lanes, so that the lanes in use have no gaps.
    """
    # Without a branch: every lane is written to the list, which grows only past the ended ones.
    ended = np.uint64(0)
    for lane in range(count):
        paths.lanes[ended] = lane
        ended += np.uint64(paths.hit[lane] == MISS)
    for slot in range(np.int64(ended) - 1, -1, -1):
        gap = np.uint32(paths.lanes[slot])
        for channel in range(3):
            radiance[np.uint32(paths.pixel[gap]), channel] += weight * paths.radiance[channel, gap]
        count -= 1
        _move_path(paths, np.uint32(count), gap)
    return count


@kernel
def _move_path(paths: Record, source: Any, target: Any) -> None:
    store(paths.origin, target, load(paths.origin, source))
    store(paths.direction, target, load(paths.direction, source))
    store(paths.throughput, target, load(paths.throughput, source))
    store(paths.radiance, target, load(paths.radiance, source))
    paths.pixel[target], paths.key[target] = paths.pixel[source], paths.key[source]
    paths.sample[target], paths.stratum[target] = paths.sample[source], paths.stratum[source]
    paths.bounce[target], paths.blur[target] = paths.bounce[source], paths.blur[source]
    paths.hit[target], paths.reach[target] = paths.hit[source], paths.reach[source]
    paths.triangle[target] = paths.triangle[source]
