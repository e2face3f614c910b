"""Where models run, and in what precision."""

from dataclasses import dataclass

import torch

from editclevr_hf.errors import InputError

PRECISIONS = ("float32", "bfloat16", "float16")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    @classmethod
    def best(cls, precision: str | None = None) -> "Hardware":
        """The GPU if there is one. Unless told otherwise, only CUDA runs in half precision."""
        device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        if precision is None and device.type == "cuda":
            precision = "bfloat16" if torch.cuda.is_bf16_supported(False) else "float16"
        if precision not in (None, *PRECISIONS):
            raise InputError(
                f"unknown precision {precision!r}; choose from {', '.join(PRECISIONS)}"
            )
        return cls(device, precision or "float32")

    @property
    def details(self) -> dict[str, str]:
        return {"device": self.device.type, "precision": self.precision}

    def autocast(self) -> torch.autocast:
        reduced = self.precision != "float32"
        dtype = getattr(torch, self.precision) if reduced else None
        return torch.autocast(self.device.type, dtype, enabled=reduced)
