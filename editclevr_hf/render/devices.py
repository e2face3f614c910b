"""Which device an engine renders on."""

import re
from dataclasses import dataclass

from editclevr_hf.errors import InputError

_NAME = re.compile(r"(auto|cpu)|(?:gpu|cuda|mps|metal)(?::(\d+))?")


@dataclass(frozen=True)
class DeviceChoice:
    """`kind` is "auto", "cpu" or "gpu". Without an `index`, workers take the GPUs in turn."""

    kind: str = "auto"
    index: int | None = None
    worker: int = 0

    @classmethod
    def named(cls, name: str | None) -> "DeviceChoice":
        if not (found := _NAME.fullmatch(str(name or "auto").strip().lower())):
            raise InputError(
                f"unknown device {name!r}; choose auto, cpu, gpu, or one such as gpu:1"
            )
        return cls(found[1] or "gpu", int(found[2]) if found[2] else None)

    def among(self, gpus: int) -> int | None:
        """The one GPU to open, or None for the CPU."""
        if self.kind == "gpu" and (self.index or 0) >= gpus:
            wanted = "GPU" if self.index is None else f"GPU {self.index}"
            raise InputError(f"there is no {wanted} to render on: Cycles finds {gpus}")
        if self.kind == "cpu" or not gpus:
            return None
        return self.worker % gpus if self.index is None else self.index
