"""Run the checks, and report on them. Importing this needs no torch."""

import io
import math
import platform
import sys
import tempfile
import time
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING

from editclevr_hf.errors import MissingExtraError, needs_extra
from editclevr_hf.progress import progress_bar
from editclevr_hf.results.text import ABSENT, plain_table

if TYPE_CHECKING:
    from editclevr_hf.baselines.devices import Hardware
    from editclevr_hf.baselines.doctor.checks import Check

_PACKAGES = (
    *("editclevr-hf", "datasets", "evaluate", "huggingface_hub", "numpy", "pyarrow", "numba"),
    *("torch", "torchvision", "transformers", "accelerate", "timm", "bpy", "ray"),
)
# Of the relative error. CUDA's float32 convolutions keep only ten bits.
_TOLERANCES = {"float32": 0.02, "bfloat16": 0.15, "float16": 0.05}


@dataclass(frozen=True)
class Outcome:
    """What one check found. Without a `fault`, it passed."""

    name: str
    fault: str | None = None
    error: float | None = None  # relative, against the CPU in float32
    items_per_second: float | None = None
    peak_megabytes: float | None = None
    seconds: float = 0.0


@dataclass
class Diagnosis:
    """What is installed, the hardware that was checked, and each check's outcome."""

    system: str
    installed: dict[str, str | None]
    device: str | None = None
    precision: str | None = None
    checks: list[Outcome] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Tell whether every check passed."""
        return not any(check.fault for check in self.checks)

    def __str__(self) -> str:
        versions = [[name, version or "not installed"] for name, version in self.installed.items()]
        device = "No device can be used."
        if self.device:
            device = f"Device: {self.device}, in {self.precision}. The models are small and random."
        header = ["check", "", "error", "items a second", "peak MB", "seconds"]
        table = plain_table([header, *(_table_row(check) for check in self.checks)])
        faults = [f"{check.name}: {check.fault}" for check in self.checks if check.fault]
        verdict = "\n".join(faults) or "Every model path works, and agrees with the CPU in float32."
        return "\n\n".join([f"{self.system}\n{plain_table(versions)}", device, table, verdict])


def _table_row(check: Outcome) -> list[str]:
    def shown(value: float | None, form: str) -> str:
        return ABSENT if value is None else format(value, form)

    return [
        check.name,
        "FAULT" if check.fault else "ok",
        shown(check.error, ".1e"),
        shown(check.items_per_second, ",.0f"),
        shown(check.peak_megabytes, ",.0f"),
        f"{check.seconds:.1f}",
    ]


def diagnose(device: str | None = None, precision: str | None = None) -> Diagnosis:
    """Run every check on the device, and return what they found. A fault raises nothing."""
    system = f"Python {platform.python_version()} on {platform.platform()}"
    diagnosis = Diagnosis(system, {name: _version(name) for name in _PACKAGES})
    try:
        with needs_extra("baselines"):
            import torch
            import transformers

            from editclevr_hf.baselines.devices import UnusableGpuError
            from editclevr_hf.baselines.doctor.checks import CHECKS
    except MissingExtraError as error:
        diagnosis.checks.append(Outcome("libraries", str(error)))
        return diagnosis
    except (ImportError, OSError, RuntimeError) as error:  # such as a torchvision for another torch
        diagnosis.checks.append(Outcome("libraries", _one_line(error)))
        return diagnosis
    transformers.utils.logging.disable_progress_bar()
    try:
        hardware = _hardware_to_check(precision, device)
    except UnusableGpuError as error:
        diagnosis.checks.append(Outcome("GPU", f"{error}\nTo check the CPU, add --device cpu."))
        return diagnosis
    diagnosis.device, diagnosis.precision = str(hardware.device), hardware.precision
    if hardware.device.type == "cuda":
        diagnosis.device += f" ({torch.cuda.get_device_name(hardware.device)})"
    with progress_bar("Checking", len(CHECKS), "checks") as bar, redirect_stderr(io.StringIO()):
        for name, check in CHECKS.items():
            diagnosis.checks.append(_run(name, check, hardware))
            bar.update()
    return diagnosis


def _hardware_to_check(precision: str | None, device: str | None) -> "Hardware":
    """Choose the hardware as a run does, but never let the CPU pass for a GPU that fails."""
    from editclevr_hf.baselines import nvidia
    from editclevr_hf.baselines.devices import Hardware, UnusableGpuError

    if device in (None, "auto") and (fault := nvidia.unseen_gpu()):
        raise UnusableGpuError(fault)
    return Hardware.best(precision, device)


def _run(name: str, check: "Check", hardware: "Hardware") -> Outcome:
    import torch

    if hardware.device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(hardware.device)
    start = time.perf_counter()
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            error, rate = check(hardware, Path(scratch))
    except Exception as failure:
        return Outcome(name, _one_line(failure), seconds=time.perf_counter() - start)
    tolerance = _TOLERANCES[hardware.precision]
    fault = None
    if math.isnan(error) or error > tolerance:
        fault = f"it differs from the CPU in float32 by {error:.2g}, where {tolerance} is allowed"
    finite = error if math.isfinite(error) else None
    seconds = time.perf_counter() - start
    return Outcome(name, fault, finite, rate, _peak_megabytes(hardware), seconds)


def _peak_megabytes(hardware: "Hardware") -> float | None:
    """Return the peak memory in MB: on CUDA the check's own, and on the CPU the process's."""
    import torch

    if hardware.device.type == "cuda":
        return torch.cuda.max_memory_allocated(hardware.device) / 1e6
    if hardware.device.type == "mps":
        return torch.mps.driver_allocated_memory() / 1e6
    if sys.platform == "win32":
        return None
    import resource

    units_per_megabyte = 1e6 if sys.platform == "darwin" else 1e3  # bytes there, else kilobytes
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / units_per_megabyte


def _version(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _one_line(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
