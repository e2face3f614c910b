"""The fast engine behind the Renderer protocol."""

import hashlib
import math
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

from editclevr_hf.progress import logger
from editclevr_hf.render.fast.records import PATHS
from editclevr_hf.render.fast.stage import Stage, pack
from editclevr_hf.render.fast.tracer import trace_centres, trace_radiance
from editclevr_hf.render.fast.vectors import OPTIONS
from editclevr_hf.render.frame import Frame, develop
from editclevr_hf.render.passes import encode_passes, require_known
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import stream

# The bare floor is smooth and matt, so it needs fewer samples than the objects.
_FLOOR_SHARE = 0.5
# Cycles samples one light per bounce, which grains plain objects; this tracer samples all. Probes
# fitted on the cleaner frames lost 6 points on Cycles frames, so the grain is put back. This is
# its largest relative size at one sample; like all noise, it has mean zero and fades with more.
_GRAIN = 0.42


class FastRenderer:
    description = f"the fast engine (numba {numba.__version__}) on the CPU"

    def __init__(self, samples: int) -> None:
        self._samples = samples, max(1, round(samples * _FLOOR_SHARE))

    def render(self, scene: Scene, seed: int, passes: Collection[str] = ()) -> Frame:
        require_known(passes)
        find_objects, add_light = _compiled()
        memory, stage, shape = np.zeros(1, PATHS), pack(scene), scene.studio.camera.shape
        labels, busy = (np.zeros(math.prod(shape), kind) for kind in (np.uint8, bool))
        surfaces = np.zeros((len(labels) if passes else 0, 4), np.float32)
        radiance = np.zeros((len(labels), 3), np.float32)
        find_objects(memory, stage, labels, busy, surfaces)
        for pixels, samples in zip((busy, ~busy), self._samples, strict=True):
            add_light(memory, stage, np.flatnonzero(pixels), samples, int(seed), radiance)
        if not any(thing.body.material.texture for thing in scene.objects):
            objects, size = np.flatnonzero(labels), _GRAIN / self._samples[0] ** 0.5
            # By place in the list of object pixels, any edit of an outline shifts all later grain.
            places = objects if scene.studio.shared_noise else np.arange(len(objects))
            grain = stream("grain", seed).uniform(-size, size, (places.max(initial=0) + 1, 1))
            radiance[objects] *= 1 + grain[places]
        labels, surfaces = labels.reshape(shape), surfaces.reshape(-1, shape[1], 4)
        found = encode_passes(passes, scene, labels, surfaces[..., 3], surfaces[..., :3])
        return Frame(develop(radiance.reshape(*shape, 3), scene.studio.filmic), labels, found)


@cache
def _compiled() -> tuple[Callable[..., int], Callable[..., int]]:
    # numba's cache watches this file only, but its key includes closed-over values. So closing
    # over a digest of the other sources keeps a stale tracer from outliving an upgrade.
    package = Path(__file__).parents[2]
    paths = [*package.glob("render/fast/*.py"), package / "render/frame.py"]
    paths += [package / "scenes/studio.py", package / "scenes/materials.py"]
    sources = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).digest()
    version = int.from_bytes(sources[:7])

    def find_objects(memory: Any, stage: Stage, labels: Any, busy: Any, surfaces: Any) -> int:
        trace_centres(memory[0], stage, labels, busy, surfaces)
        return version

    def add_light(memory: Any, stage: Stage, pixels: Any, samples: int, seed: int, out: Any) -> int:
        trace_radiance(memory[0], stage, pixels, samples, seed, out)
        return version

    find, add = (numba.njit(one, nogil=True, **OPTIONS) for one in (find_objects, add_light))
    try:
        find.enable_caching()
        add.enable_caching()
    except RuntimeError:
        logger.warning(
            "numba has no folder to write to, and compiles every time; set NUMBA_CACHE_DIR."
        )
    return find, add
