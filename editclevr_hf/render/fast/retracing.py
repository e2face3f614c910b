"""The tracer's loop for shared noise, where an edit changes only the paths that come near it.

It keeps each path's light apart, and adds a pixel's paths in their order. Compiled without
approximate arithmetic, a path then gives the same bits whichever others are traced with it.
"""

from typing import Any, NamedTuple

import numpy as np

from editclevr_hf.render.fast.bounces import bounce
from editclevr_hf.render.fast.lighting import choose_light_points, gather_light
from editclevr_hf.render.fast.records import LANES, SOLID, Record
from editclevr_hf.render.fast.sampling import mix
from editclevr_hf.render.fast.solids import passes_within
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.surfaces import land
from editclevr_hf.render.fast.tracer import cast_onward, leave_camera, retire, start_path
from editclevr_hf.render.fast.vectors import ONE, ZERO, add, f32, kernel, vector


class Changes(NamedTuple):
    solids: Any  # those that are in one frame only
    repainted: Any  # by label in the first frame: whether its material changes


class Batch(NamedTuple):
    pixels: Any
    samples: int
    due: Any  # [pixels * samples]: the paths to trace
    light: Any  # [pixels * samples, 3]: what each path has brought


def changes_between(before: Stage, after: Stage) -> Changes:
    old, new = (
        {s.tobytes(): m.tobytes() for s, m in zip(x.solids[::-1], x.materials[:0:-1], strict=True)}
        for x in (before, after)
    )
    keys = [solid.tobytes() for solid in before.solids]
    repainted = [False, *(new.get(key, old[key]) != old[key] for key in keys)]
    solids = np.frombuffer(bytearray().join(old.keys() ^ new.keys()), SOLID)
    return Changes(solids, np.array(repainted))


@kernel
def trace_due(
    paths: Record, stage: Stage, batch: Batch, changes: Changes, seed: int, radiance: Any
) -> None:
    """Trace the paths that are due, and leave due those that `changes` could alter."""
    pixels, samples, due, light = batch
    frame_key, weight, camera = mix(seed, 0), ONE / f32(samples), stage.camera[0]
    count = path = started = sample = 0
    while count or path < len(due):
        first_new = count
        while count < LANES and path < len(due):
            if due[path]:
                start_path(paths, count, pixels[started], frame_key, f32(sample), weight, camera)
                paths.pixel[count], due[path] = path, False
                light[path, 0] = light[path, 1] = light[path, 2] = ZERO
                count += 1
            path, sample = path + 1, sample + 1
            if sample == samples:
                started, sample = started + 1, 0
        leave_camera(paths, first_new, count, camera)
        cast_onward(paths, count, stage)
        _note_changed_solids(paths, count, changes)
        _leave_due(paths, count, changes, due)
        count = retire(paths, count, weight, light)
        for lane in range(count):
            if paths.hit[lane] > 0 and changes.repainted[paths.hit[lane]]:
                due[paths.pixel[lane]] = True
        land(paths, count, stage)
        choose_light_points(paths, count)
        for index in range(len(stage.lights)):
            gather_light(paths, count, stage, stage.lights[index])
            _note_changed_solids(paths, count, changes)
        _leave_due(paths, count, changes, due)
        bounce(paths, count, vector(stage.glow))
    for index in range(len(pixels)):
        total = ZERO, ZERO, ZERO
        for path in range(index * samples, (index + 1) * samples):
            total = add(total, (light[path, 0], light[path, 1], light[path, 2]))
        pixel = pixels[index]
        radiance[pixel, 0], radiance[pixel, 1], radiance[pixel, 2] = total


@kernel
def _note_changed_solids(paths: Record, count: int, changes: Changes) -> None:
    for index in range(len(changes.solids)):
        center, bound = vector(changes.solids[index].center), changes.solids[index].bound
        for lane in range(count):
            paths.meets_edit[lane] |= np.int32(passes_within(paths, lane, center, bound))


@kernel
def _leave_due(paths: Record, count: int, changes: Changes, due: Any) -> None:
    for lane in range(count if len(changes.solids) else 0):
        if paths.meets_edit[lane]:
            due[paths.pixel[lane]], paths.meets_edit[lane] = True, 0
