"""The tracer's entry points. Each is compiled when it is first called, and then cached."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numba

from editclevr_hf.compiling import cache_on_disk
from editclevr_hf.render.fast.retracing import Batch, Changes, trace_due
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.tracer import trace_centres, trace_radiance

# With all of `fastmath`, a loop's vectorised body and its scalar tail round differently.
_EXACT = {"nnan", "ninf", "nsz"}


class Tracer(NamedTuple):
    find_objects: Callable[..., int]
    add_light: Callable[..., int]
    set_light: Callable[..., int]


@cache
def compiled() -> Tracer:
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

    def set_light(
        memory: Any, stage: Stage, batch: Batch, changes: Changes, seed: int, out: Any
    ) -> int:
        trace_due(memory[0], stage, batch, changes, seed, out)
        return version

    functions = [
        numba.njit(function, nogil=True, error_model="numpy", fastmath=fastmath)
        for function, fastmath in ((find_objects, True), (add_light, True), (set_light, _EXACT))
    ]
    cache_on_disk(*functions)
    return Tracer(*functions)
