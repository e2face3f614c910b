"""The tracer's entry points. Each is compiled when it is first called, and then cached."""

import hashlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numba

from editclevr_hf.compiling import cache_on_disk
from editclevr_hf.render.fast.retracing import Batch, Changes, trace_due
from editclevr_hf.render.fast.stage import Stage
from editclevr_hf.render.fast.tracer import trace_centres, trace_radiance

# With all of `fastmath`, a loop's vectorised body and its scalar tail round differently.
_REPRODUCIBLE_MATH = {"nnan", "ninf", "nsz"}


class Tracer(NamedTuple):
    """The compiled `trace_centres`, `trace_radiance` and `trace_due`."""

    find_objects: Callable[..., int]
    add_light: Callable[..., int]
    set_light: Callable[..., int]


@cache
def compiled() -> Tracer:
    """Return the entry points. Each takes `memory`, an array of one `records.PATHS`, first."""
    # numba's cache watches this file only, but its key includes closed-over values. So each
    # function returns a digest of the other sources, and a change to them compiles it again.
    version = _digest_of_sources()

    def find_objects(memory: Any, stage: Stage, labels: Any, detailed: Any, surfaces: Any) -> int:
        trace_centres(memory[0], stage, labels, detailed, surfaces)
        return version

    def add_light(memory: Any, stage: Stage, pixels: Any, samples: int, seed: int, out: Any) -> int:
        trace_radiance(memory[0], stage, pixels, samples, seed, out)
        return version

    def set_light(
        memory: Any, stage: Stage, batch: Batch, changes: Changes, seed: int, out: Any
    ) -> int:
        trace_due(memory[0], stage, batch, changes, seed, out)
        return version

    jit = partial(numba.njit, nogil=True, error_model="numpy")
    tracer = Tracer(
        find_objects=jit(find_objects, fastmath=True),
        add_light=jit(add_light, fastmath=True),
        set_light=jit(set_light, fastmath=_REPRODUCIBLE_MATH),
    )
    cache_on_disk(*tracer)
    return tracer


def _digest_of_sources() -> int:
    """Hash every file whose code or constants are compiled into the tracer."""
    package = Path(__file__).parents[2]
    paths = [
        *package.glob("render/fast/*.py"),
        package / "render/frame.py",
        package / "scenes/studio.py",
        package / "scenes/materials.py",
    ]
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(paths))).digest()
    return int.from_bytes(digest[:7])  # seven bytes fit a signed 64-bit integer
