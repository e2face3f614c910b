"""The fast engine behind the Renderer protocol."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from editclevr_hf.render.fast.compiled import compiled
from editclevr_hf.render.fast.records import PATHS
from editclevr_hf.render.fast.retracing import Batch, changes_between
from editclevr_hf.render.fast.stage import pack
from editclevr_hf.render.frame import Frame, Renderer, develop
from editclevr_hf.render.passes import encode_passes, require_known
from editclevr_hf.scenes.edits import Pair
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import stream

_PATHS_PER_BATCH = 2**16
# The bare floor is smooth and matt, so it needs fewer samples than the objects.
_FLOOR_SHARE = 0.5
# Cycles samples one light per bounce, which grains plain objects; this tracer samples all. Probes
# fitted on the cleaner frames lost 6 points on Cycles frames, so the grain is put back. This is
# its largest relative size at one sample; like all noise, it has mean zero and fades with more.
_GRAIN = 0.42


class _Exposure:
    """A frame in the making: its objects are found, and its light is yet to be traced."""

    def __init__(
        self, scene: Scene, passes: Collection[str], first: "_Exposure | None" = None
    ) -> None:
        require_known(passes)
        self.scene, self.stage, self.memory = scene, pack(scene), np.zeros(1, PATHS)
        self._passes, size = passes, math.prod(scene.studio.camera.shape)
        self.radiance = np.zeros((size, 3), np.float32)
        self.labels: NDArray[np.uint8] = np.zeros(size, np.uint8)
        self.busy: NDArray[np.bool_] = np.zeros(size, bool)
        self.surfaces: NDArray[np.float32] = np.zeros((size if passes else 0, 4), np.float32)
        if first and first.stage.solids.tobytes() == self.stage.solids.tobytes():
            self.labels, self.busy, self.surfaces = first.labels.copy(), first.busy, first.surfaces
        else:
            compiled().find_objects(self.memory, self.stage, self.labels, self.busy, self.surfaces)

    def frame(self, seed: int, samples: int) -> Frame:
        scene, shape = self.scene, self.scene.studio.camera.shape
        if not any(thing.body.material.texture for thing in scene.objects):
            objects, size = np.flatnonzero(self.labels > 0), _GRAIN / samples**0.5
            # By place in the list of object pixels, any edit of an outline shifts all later grain.
            places = objects if scene.studio.shared_noise else np.arange(len(objects))
            grain = stream("grain", seed).uniform(-size, size, (places.max(initial=0) + 1, 1))
            self.radiance[objects] *= 1 + grain[places]
        labels, surfaces = self.labels.reshape(shape), self.surfaces.reshape(-1, shape[1], 4)
        found = encode_passes(self._passes, scene, labels, surfaces[..., 3], surfaces[..., :3])
        return Frame(develop(self.radiance.reshape(*shape, 3), scene.studio.filmic), labels, found)


class FastRenderer(Renderer):
    description = f"the fast engine (numba {numba.__version__}) on the CPU"

    def __init__(self, samples: int) -> None:
        self._samples = {True: samples, False: max(1, round(samples * _FLOOR_SHARE))}  # by `busy`

    def render(self, scene: Scene, seed: int, passes: Collection[str] = ()) -> Frame:
        one = _Exposure(scene, passes)
        for busy, samples in self._samples.items():
            pixels = np.flatnonzero(one.busy == busy)
            if scene.studio.shared_noise:
                _trace_shared([one], pixels, samples, seed)
            else:
                compiled().add_light(
                    one.memory, one.stage, pixels, samples, int(seed), one.radiance
                )
        return one.frame(seed, self._samples[True])

    def render_pair(self, pair: Pair, passes: Collection[str] = ()) -> tuple[Frame, Frame]:
        studio, seed = pair.before.studio, pair.seeds[0]
        if not (studio.shared_noise and (pair.after.studio, pair.seeds[1]) == (studio, seed)):
            return super().render_pair(pair, passes)
        before = _Exposure(pair.before, passes)
        after = _Exposure(pair.after, passes, before)
        for busy, samples in self._samples.items():
            old, new = before.busy == busy, after.busy == busy
            _trace_shared([before, after], np.flatnonzero(old & new), samples, seed)
            _trace_shared([before], np.flatnonzero(old & ~new), samples, seed)
            _trace_shared([after], np.flatnonzero(new & ~old), samples, seed)
        return before.frame(seed, self._samples[True]), after.frame(seed, self._samples[True])


def _trace_shared(
    frames: Sequence[_Exposure], pixels: NDArray[Any], samples: int, seed: int
) -> None:
    """Trace all paths in the first frame, and in a second only those that could differ."""
    changes = [changes_between(one.stage, frames[-1].stage) for one in frames]
    step = _PATHS_PER_BATCH // samples
    for part in (pixels[start : start + step] for start in range(0, len(pixels), step)):
        paths = len(part) * samples
        batch = Batch(part, samples, np.ones(paths, bool), np.empty((paths, 3), np.float32))
        for one, ahead in zip(frames, changes, strict=True):
            compiled().set_light(one.memory, one.stage, batch, ahead, int(seed), one.radiance)
