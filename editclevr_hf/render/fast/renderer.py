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


class _FrameBuffers:
    """A frame in the making. Creating it finds the objects; the caller then traces the light.

    Its arrays have one row for each pixel. `detailed` marks the pixels on or around an object.
    `surfaces` has each pixel's normal and depth, and no rows if no pass is asked for.
    """

    def __init__(
        self, scene: Scene, passes: Collection[str], before: "_FrameBuffers | None" = None
    ) -> None:
        require_known(passes)
        self.scene = scene
        self.stage = pack(scene)
        self.memory = np.zeros(1, PATHS)
        self._passes = passes
        size = math.prod(scene.studio.camera.shape)
        self.radiance = np.zeros((size, 3), np.float32)
        self.labels: NDArray[np.uint8] = np.zeros(size, np.uint8)
        self.detailed: NDArray[np.bool_] = np.zeros(size, bool)
        self.surfaces: NDArray[np.float32] = np.zeros((size if passes else 0, 4), np.float32)
        if before and before.stage.solids.tobytes() == self.stage.solids.tobytes():
            # The edit has left the geometry alone.
            self.labels = before.labels.copy()
            self.detailed = before.detailed
            self.surfaces = before.surfaces
        else:
            compiled().find_objects(
                self.memory, self.stage, self.labels, self.detailed, self.surfaces
            )

    def finish(self, seed: int, samples: int) -> Frame:
        """Turn the traced light into a frame."""
        scene = self.scene
        if not any(thing.body.material.texture for thing in scene.objects):
            self._add_grain(seed, samples)
        height, width = scene.studio.camera.shape
        image = develop(self.radiance.reshape(height, width, 3), scene.studio.filmic)
        labels = self.labels.reshape(height, width)
        surfaces = self.surfaces.reshape(-1, width, 4)
        normals, depth = surfaces[..., :3], surfaces[..., 3]
        return Frame(image, labels, encode_passes(self._passes, scene, labels, depth, normals))

    def _add_grain(self, seed: int, samples: int) -> None:
        object_pixels = np.flatnonzero(self.labels > 0)
        # Shared noise needs a draw for each place in the frame. With one for each object pixel,
        # an edit of any outline would shift the grain of all later pixels.
        shared = self.scene.studio.shared_noise
        draw_of_pixel = object_pixels if shared else np.arange(len(object_pixels))
        draws = draw_of_pixel.max(initial=0) + 1
        amplitude = _GRAIN / samples**0.5
        grain = stream("grain", seed).uniform(-amplitude, amplitude, (draws, 1))
        self.radiance[object_pixels] *= 1 + grain[draw_of_pixel]


class FastRenderer(Renderer):
    """Renders on one CPU core, with `samples` paths for each pixel on or around an object."""

    description = f"the fast engine (numba {numba.__version__}) on the CPU"

    def __init__(self, samples: int) -> None:
        self._samples = samples
        self._floor_samples = max(1, round(samples * _FLOOR_SHARE))

    def render(self, scene: Scene, seed: int, passes: Collection[str] = ()) -> Frame:
        """Render one frame."""
        frame = _FrameBuffers(scene, passes)
        for detailed, samples in ((True, self._samples), (False, self._floor_samples)):
            pixels = np.flatnonzero(frame.detailed == detailed)
            if scene.studio.shared_noise:
                _trace_shared([frame], pixels, samples, seed)
            else:
                compiled().add_light(
                    frame.memory, frame.stage, pixels, samples, int(seed), frame.radiance
                )
        return frame.finish(seed, self._samples)

    def render_pair(self, pair: Pair, passes: Collection[str] = ()) -> tuple[Frame, Frame]:
        """Render both frames. If they share their noise, paths that miss the edit are reused."""
        studio = pair.before.studio
        seed, seed_after = pair.seeds
        shares_paths = studio.shared_noise and pair.after.studio == studio and seed_after == seed
        if not shares_paths:
            return super().render_pair(pair, passes)
        before = _FrameBuffers(pair.before, passes)
        after = _FrameBuffers(pair.after, passes, before)
        for detailed, samples in ((True, self._samples), (False, self._floor_samples)):
            in_before = before.detailed == detailed
            in_after = after.detailed == detailed
            _trace_shared([before, after], np.flatnonzero(in_before & in_after), samples, seed)
            _trace_shared([before], np.flatnonzero(in_before & ~in_after), samples, seed)
            _trace_shared([after], np.flatnonzero(in_after & ~in_before), samples, seed)
        return before.finish(seed, self._samples), after.finish(seed, self._samples)


def _trace_shared(
    frames: Sequence[_FrameBuffers], pixels: NDArray[Any], samples: int, seed: int
) -> None:
    """Trace all paths in the first frame, and in a second only those that could differ."""
    last_stage = frames[-1].stage
    changes_ahead = [changes_between(frame.stage, last_stage) for frame in frames]
    pixels_per_batch = _PATHS_PER_BATCH // samples
    for start in range(0, len(pixels), pixels_per_batch):
        batch_pixels = pixels[start : start + pixels_per_batch]
        paths = len(batch_pixels) * samples
        batch = Batch(
            batch_pixels, samples, due=np.ones(paths, bool), light=np.empty((paths, 3), np.float32)
        )
        for frame, changes in zip(frames, changes_ahead, strict=True):
            compiled().set_light(
                frame.memory, frame.stage, batch, changes, int(seed), frame.radiance
            )
