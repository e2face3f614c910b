"""The fast engine behind the Renderer protocol."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np

from editclevr_hf.progress import logger
from editclevr_hf.render.fast.records import PATHS
from editclevr_hf.render.fast.stage import Stage, pack
from editclevr_hf.render.fast.tracer import trace_labels, trace_radiance
from editclevr_hf.render.fast.vectors import OPTIONS
from editclevr_hf.render.frame import Frame, develop
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import stream
from editclevr_hf.scenes.studio import HEIGHT, WIDTH

# The bare floor is smooth and matt, so it needs fewer samples than the objects.
_FLOOR_SHARE = 0.5
# Cycles samples one light per bounce, which grains its objects; this tracer samples all. Probes
# fitted on the cleaner frames lost 6 points on Cycles frames, so the grain is put back. This is
# its largest relative size at one sample; like all noise, it has mean zero and fades with more.
_GRAIN = 0.42


class FastRenderer:
    description = f"the fast engine (numba {numba.__version__}) on the CPU"

    def __init__(self, samples: int) -> None:
        self._samples = samples, max(1, round(samples * _FLOOR_SHARE))

    def render(self, scene: Scene, seed: int) -> Frame:
        find_labels, add_light = _compiled()
        memory, stage = np.zeros(1, PATHS), pack(scene)
        labels, busy = np.empty((HEIGHT, WIDTH), np.uint8), np.zeros((HEIGHT, WIDTH), bool)
        radiance = np.zeros((HEIGHT * WIDTH, 3), np.float32)
        find_labels(memory, stage, labels, busy)
        for pixels, samples in zip((busy, ~busy), self._samples, strict=True):
            add_light(memory, stage, np.flatnonzero(pixels), samples, int(seed), radiance)
        if not scene.studio.filmic:
            objects, size = np.flatnonzero(labels), _GRAIN / self._samples[0] ** 0.5
            # By place in the list of object pixels, any edit of an outline shifts all later grain.
            places = objects if scene.studio.shared_noise else np.arange(len(objects))
            grain = stream("grain", seed).uniform(-size, size, (places.max(initial=0) + 1, 1))
            radiance[objects] *= 1 + grain[places]
        return Frame(develop(radiance.reshape(HEIGHT, WIDTH, 3), scene.studio.filmic), labels)


@cache
def _compiled() -> tuple[Callable[..., int], Callable[..., int]]:
    # numba's cache watches this file only, but its key includes closed-over values. So closing
    # over a digest of the other sources keeps a stale tracer from outliving an upgrade.
    package = Path(__file__).parents[2]
    paths = [*package.glob("render/fast/*.py"), package / "render/frame.py"]
    paths += [package / "scenes/studio.py", package / "scenes/materials.py"]
    sources = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).digest()
    version = int.from_bytes(sources[:7])

    def find_labels(memory: Any, stage: Stage, labels: Any, busy: Any) -> int:
        trace_labels(memory[0], stage, labels, busy)
        return version

    def add_light(memory: Any, stage: Stage, pixels: Any, samples: int, seed: int, out: Any) -> int:
        trace_radiance(memory[0], stage, pixels, samples, seed, out)
        return version

    find, add = (numba.njit(one, nogil=True, **OPTIONS) for one in (find_labels, add_light))
    try:
        find.enable_caching()
        add.enable_caching()
    except RuntimeError:
        logger.warning(
            "numba has no folder to write to, and compiles every time; set NUMBA_CACHE_DIR."
        )
    return find, add
