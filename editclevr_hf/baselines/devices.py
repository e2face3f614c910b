"""Where models run, and in what precision."""

from contextlib import AbstractContextManager

import torch


def default_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def reduced_precision(device: torch.device) -> AbstractContextManager[object]:
    """Half precision on CUDA, where it is several times faster; full precision elsewhere."""
    if device.type != "cuda":
        return torch.autocast("cpu", enabled=False)
    return torch.autocast(
        "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float16
    )
