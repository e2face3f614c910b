"""The tracer's loop for shared noise, where an edit changes only the paths that come near it.

It keeps each path's light apart, and adds a pixel's paths in their order. Compiled without
approximate arithmetic, a path then gives the same bits whichever others are traced with it.
"""

from typing import Any, NamedTuple

import numpy as np

from editclevr_hf.render.fast.bounces import bounce
from editclevr_hf.render.fast.lighting import choose_light_points, gather_light
from editclevr_hf.render.fast.records import LANES, SOLID, Record
from editclevr_hf.render.fast.sampling import hash_mix
from editclevr_hf.render.fast.solids import passes_within
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.surfaces import shade_hits
from editclevr_hf.render.fast.tracer import cast_onward, leave_camera, retire, start_path
from editclevr_hf.render.fast.vectors import ONE, ZERO, add, f32, kernel, vector


class Changes(NamedTuple):
    """How the second frame of a pair differs from the first."""

    solids: Any  # those that are in one frame only
    repainted: Any  # by label in the first frame: whether its material changes


class Batch(NamedTuple):
    """Some pixels' paths, kept from the first frame of a pair to the second."""

    pixels: Any
    samples: int
    due: Any  # [pixels * samples]: the paths to trace
    light: Any  # [pixels * samples, 3]: what each path has brought


def changes_between(before: Stage, after: Stage) -> Changes:
    """Find the solids that appear or vanish, and those that stay but change their material."""
    old, new = _materials_by_solid(before), _materials_by_solid(after)
    repainted = [False]  # the floor
    for solid in before.solids:
        key = solid.tobytes()
        repainted.append(key in new and new[key] != old[key])
    in_one_frame = old.keys() ^ new.keys()
    return Changes(np.frombuffer(bytearray().join(in_one_frame), SOLID), np.array(repainted))


def _materials_by_solid(stage: Stage) -> dict[bytes, bytes]:
    """Map each solid's record to its material's. Of identical solids, rays hit the first."""
    materials: dict[bytes, bytes] = {}
    for label, solid in enumerate(stage.solids, start=1):
        materials.setdefault(solid.tobytes(), stage.materials[label].tobytes())
    return materials


@kernel
def trace_due(
    paths: Record, stage: Stage, batch: Batch, changes: Changes, seed: int, radiance: Any
) -> None:
    """Trace the paths that are due, and set the `radiance` of the batch's pixels.

    The paths that `changes` could alter are marked as due again, for the next frame.
    """
    pixels, samples, due, light = batch
    frame_key, weight, camera = hash_mix(seed, 0), ONE / f32(samples), stage.camera[0]
    count = path = pixel_index = sample = 0
    while count or path < len(due):
        first_new = count
        while count < LANES and path < len(due):
            if due[path]:
                pixel = pixels[pixel_index]
                start_path(paths, count, pixel, frame_key, f32(sample), weight, camera)
                paths.pixel[count] = path  # its light goes to its own row of `light`
                due[path] = False
                light[path, 0] = light[path, 1] = light[path, 2] = ZERO
                count += 1
            path, sample = path + 1, sample + 1
            if sample == samples:
                pixel_index, sample = pixel_index + 1, 0
        leave_camera(paths, first_new, count, camera)
        cast_onward(paths, count, stage)
        _note_changed_solids(paths, count, changes)
        _mark_due(paths, count, changes, due)
        count = retire(paths, count, weight, light)
        for lane in range(count):
            if paths.hit[lane] > 0 and changes.repainted[paths.hit[lane]]:
                due[paths.pixel[lane]] = True
        shade_hits(paths, count, stage)
        choose_light_points(paths, count)
        for index in range(len(stage.lights)):
            gather_light(paths, count, stage, stage.lights[index])
            _note_changed_solids(paths, count, changes)
        _mark_due(paths, count, changes, due)
        bounce(paths, count, vector(stage.glow))
    for index in range(len(pixels)):
        total = ZERO, ZERO, ZERO
        for path in range(index * samples, (index + 1) * samples):
            total = add(total, (light[path, 0], light[path, 1], light[path, 2]))
        pixel = pixels[index]
        radiance[pixel, 0], radiance[pixel, 1], radiance[pixel, 2] = total


@kernel
def _note_changed_solids(paths: Record, count: int, changes: Changes) -> None:
    """Set `meets_edit` on the lanes whose ray comes near a solid that appears or vanishes."""
    for index in range(len(changes.solids)):
        center, bound = vector(changes.solids[index].center), changes.solids[index].bound
        for lane in range(count):
            paths.meets_edit[lane] |= np.int32(passes_within(paths, lane, center, bound))


@kernel
def _mark_due(paths: Record, count: int, changes: Changes, due: Any) -> None:
    """Mark the paths with `meets_edit` as due, and clear that flag."""
    if len(changes.solids) == 0:
        return
    for lane in range(count):
        if paths.meets_edit[lane]:
            due[paths.pixel[lane]] = True
            paths.meets_edit[lane] = 0
