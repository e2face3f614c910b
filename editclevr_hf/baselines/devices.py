"""Where models run, and in what precision."""

from dataclasses import dataclass
from functools import cache

import torch
from torch import Tensor

from editclevr_hf.baselines import nvidia
from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger

PRECISIONS = ("float32", "bfloat16", "float16")


class UnusableGpuError(InputError):
    """The machine has a GPU, and the installed torch cannot use it."""


@dataclass(frozen=True)
class Hardware:
    """A device, and the precision in which models compute on it."""

    device: torch.device
    precision: str

    @classmethod
    def best(cls, precision: str | None = None, device: str | None = None) -> "Hardware":
        """Choose the hardware: by default the GPU if there is one, and half precision on CUDA.

        The precision "auto" also takes bfloat16 on a processor that computes it natively.
        """
        if precision not in (None, "auto", *PRECISIONS):
            raise InputError(
                f"unknown precision {precision!r}; choose from auto, {', '.join(PRECISIONS)}"
            )
        chosen = _device_named(device)
        if chosen.type == "cuda" and (fault := nvidia.unsupported_gpu(chosen.index)):
            raise UnusableGpuError(fault)
        if precision in (None, "auto") and chosen.type == "cuda":
            has_bfloat16 = torch.cuda.get_device_capability(chosen) >= (8, 0)
            return cls(chosen, "bfloat16" if has_bfloat16 else "float16")
        if precision == "auto":
            has_bfloat16 = chosen.type == "cpu" and _has_native_bfloat16()
            return cls(chosen, "bfloat16" if has_bfloat16 else "float32")
        return cls(chosen, precision or "float32")

    @property
    def details(self) -> dict[str, str]:
        """Return what a result records of the hardware."""
        return {"device": self.device.type, "precision": self.precision}

    def autocast(self) -> torch.autocast:
        """Return the context in which models compute in this precision."""
        reduced = self.precision != "float32"
        dtype = getattr(torch, self.precision) if reduced else None
        return torch.autocast(self.device.type, dtype, enabled=reduced)

    def move(self, tensor: Tensor) -> Tensor:
        """Copy to the device. Only CUDA keeps the source alive, and so need not wait for it."""
        if self.device.type == "cuda" and tensor.device.type == "cpu":
            return tensor.pin_memory().to(self.device, non_blocking=True)
        return tensor.to(self.device)

    def has_room_for(self, size: int) -> bool:
        """Tell whether `size` bytes can stay on a GPU, and leave half of its free memory."""
        return self.device.type == "cuda" and size < torch.cuda.mem_get_info(self.device)[0] // 2


def _device_named(name: str | None) -> torch.device:
    gpu = torch.accelerator.current_accelerator(check_available=True)
    present = ["cpu"]
    if gpu:
        present += [f"{gpu.type}:{index}" for index in range(torch.accelerator.device_count())]
    wanted = str(name or "auto").strip().lower()
    if wanted == "cpu":
        return torch.device("cpu")
    if wanted == "auto" and not gpu:
        _warn_of_unseen_gpu()
        return torch.device("cpu")
    if wanted.startswith("cuda") and (fault := nvidia.unseen_gpu()):
        raise UnusableGpuError(fault)
    if gpu and wanted in ("auto", gpu.type):
        return torch.device(gpu.type, torch.accelerator.current_device_index())
    if wanted not in present:
        raise InputError(f"there is no device {name}; torch finds {', '.join(present)}")
    return torch.device(wanted)


@cache  # once is enough
def _warn_of_unseen_gpu() -> None:
    if fault := nvidia.unseen_gpu():
        logger.warning(f"The models run on the CPU, since {fault}")


def _has_native_bfloat16() -> bool:
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
