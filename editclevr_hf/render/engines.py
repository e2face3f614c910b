"""The engines by name. Opening one imports its library; naming one does not."""

import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from editclevr_hf.arguments import whole_number
from editclevr_hf.errors import InputError, MissingExtraError
from editclevr_hf.render.devices import DeviceChoice
from editclevr_hf.render.frame import Renderer

DEFAULT_ENGINE = "fast"
MAX_SAMPLES = 4096
_BLENDER_LIBRARIES = "libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libsm6 libgl1"


@dataclass(frozen=True)
class Engine:
    open: Callable[[int, DeviceChoice], Renderer]
    default_samples: int
    # At the default samples, a job of this many rows takes well under a minute.
    rows_per_job: int
    cores_per_worker: int
    # Blender leaks memory and GPU handles, so its workers are replaced after this many jobs.
    jobs_per_worker: int
    uses_gpu: bool = False

    def checked_samples(self, samples: int | None) -> int:
        samples = whole_number("samples", samples)
        if samples is not None and not 1 <= samples <= MAX_SAMPLES:
            raise InputError(f"samples must be 1 to {MAX_SAMPLES}, not {samples}")
        return samples or self.default_samples

    def checked_device(self, name: str | None) -> DeviceChoice:
        device = DeviceChoice.named(name)
        if device.kind == "gpu" and not self.uses_gpu:
            raise InputError(
                f"the fast engine runs on the CPU alone, not on {name}; --engine cycles uses GPUs"
            )
        return device


def _open_cycles(samples: int, device: DeviceChoice) -> Renderer:
    # A worker inherits the search path of a parent that has imported bpy. Blender's own scripts
    # lead it, and hold another `bpy`, which cannot start.
    sys.path.sort(key=lambda entry: Path(entry).match("bpy/*/scripts/*"))
    if not all(importlib.util.find_spec(name) for name in ("bpy", "OpenEXR")):
        raise MissingExtraError(
            "The Cycles engine needs Blender's bpy module. In a clone of editclevr-hf, run: "
            'pip install ".[blender]"\n'
            f"bpy exists for Python 3.11 and 3.13; this is {sys.version.split()[0]}. "
            "--engine fast needs no Blender."
        )
    try:
        from editclevr_hf.render.cycles.renderer import CyclesRenderer
    except ImportError as error:
        raise MissingExtraError(
            f"bpy is installed but does not load: {error}\n"
            f"On Debian or Ubuntu, run: apt-get install {_BLENDER_LIBRARIES}\n"
            "--engine fast needs no Blender."
        ) from None
    return CyclesRenderer(samples, device)


def _open_fast(samples: int, device: DeviceChoice) -> Renderer:
    from editclevr_hf.render.fast.renderer import FastRenderer

    return FastRenderer(samples)


ENGINES = {
    "cycles": Engine(
        _open_cycles, 8, rows_per_job=8, cores_per_worker=4, jobs_per_worker=16, uses_gpu=True
    ),
    "fast": Engine(_open_fast, 4, rows_per_job=25, cores_per_worker=1, jobs_per_worker=4000),
}


def engine_named(name: str) -> Engine:
    if name not in ENGINES:
        raise InputError(f"unknown engine {name!r}; choose from {', '.join(ENGINES)}")
    return ENGINES[name]


def open_renderer(
    engine: str = DEFAULT_ENGINE, samples: int | None = None, *, device: str | None = None
) -> Renderer:
    """A renderer, whose `render(scene, seed, passes=())` gives `image`, `labels` and `passes`.

    Args:
        engine: "fast" or "cycles".
        samples: Per pixel; by default the engine's own.
        device: For Cycles: "cpu", "gpu" or one such as "gpu:1". By default the first GPU, if any.

    Returns:
        The renderer.
    """
    chosen = engine_named(engine)
    return chosen.open(chosen.checked_samples(samples), chosen.checked_device(device))
