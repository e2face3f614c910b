"""Which device an engine renders on."""

import re
from dataclasses import dataclass

from editclevr_hf.errors import InputError

_GPU_NAME = re.compile(r"(gpu|cuda|mps|metal)(:(?P<index>\d+))?")


@dataclass(frozen=True)
class DeviceChoice:
    """The device that a user asked for.

    `kind` is "auto", "cpu" or "gpu". Without an `index`, workers take the GPUs in turn.
    """

    kind: str = "auto"
    index: int | None = None
    worker: int = 0

    @classmethod
    def named(cls, name: str | None) -> "DeviceChoice":
        """Read a name such as "cpu", "gpu" or "cuda:1". None means "auto"."""
        text = str(name or "auto").strip().lower()
        if text in ("auto", "cpu"):
            return cls(text)
        gpu = _GPU_NAME.fullmatch(text)
        if gpu is None:
            raise InputError(
                f"unknown device {name!r}; choose auto, cpu, gpu, or one such as gpu:1"
            )
        return cls("gpu", int(gpu["index"]) if gpu["index"] else None)

    def gpu_index(self, gpu_count: int) -> int | None:
        """Return which of the machine's GPUs to open, or None for the CPU."""
        if self.kind == "gpu" and (self.index or 0) >= gpu_count:
            wanted = "GPU" if self.index is None else f"GPU {self.index}"
            raise InputError(f"there is no {wanted} to render on: Cycles finds {gpu_count}")
        if self.kind == "cpu" or gpu_count == 0:
            return None
        if self.index is None:
            return self.worker % gpu_count
        return self.index
