"""Load a checkpoint's weights in a precision that suits them, on the devices that they need."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
import transformers
from accelerate.utils import align_module_device

from editclevr_hf.baselines.devices import Hardware
from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.weights import hash_weights

# Parts of the `model_type` of models whose activations overflow in float16. They then say nothing.
_OVERFLOW_IN_FLOAT16 = ("gemma", "glm")
_SHARE_FOR_WEIGHTS = 0.8  # of a GPU's free memory; a batch needs the rest


def safe_hardware(config: Any, hardware: Hardware, asked_precision: str | None) -> Hardware:
    """Return the hardware, with float32 in place of a float16 in which the model overflows."""
    model_types = f"{config.model_type} {config.get_text_config().model_type}"
    overflows = any(family in model_types for family in _OVERFLOW_IN_FLOAT16)
    if hardware.precision != "float16" or not overflows:
        return hardware
    if asked_precision == "float16":
        raise InputError(
            f"models of the type {config.model_type} overflow in float16, and then reply with "
            "nothing; choose bfloat16 or float32"
        )
    return replace(hardware, precision="float32")


def default_device_map(config: Any, hardware: Hardware, asked_device: str | None) -> Any:
    """Choose one device, or all of them for weights that are too large for one GPU.

    Weights are loaded straight onto their device, since quantised ones cannot be moved later.
    """
    may_spread = hardware.device.type == "cuda" and asked_device in (None, "auto", "cuda")
    if may_spread:
        free_bytes, _ = torch.cuda.mem_get_info(hardware.device)
        if _bytes_of_weights(config, hardware.precision) > _SHARE_FOR_WEIGHTS * free_bytes:
            return "auto"
    return {"": hardware.device}


def _bytes_of_weights(config: Any, precision: str) -> int:
    """Return the size of the weights before any quantisation, without loading them."""
    with torch.device("meta"):
        model = transformers.AutoModelForImageTextToText.from_config(config)
    return int(model.num_parameters() * getattr(torch, precision).itemsize)


def weights_digest(model: Any) -> str:
    """Hash a model's weights, wherever they are held."""
    return hash_weights(_as_numpy_type(tensor) for tensor in _weights(model))


def _weights(model: Any) -> Iterator[Any]:
    for name, value in model.state_dict().items():
        if not getattr(value, "is_meta", False):
            yield value
            continue
        module_name, _, attribute = name.rpartition(".")
        module = model.get_submodule(module_name)
        with align_module_device(module, "cpu"):  # fetches weights that were offloaded
            yield getattr(module, attribute)


def _as_numpy_type(value: Any) -> Any:
    """View float8, which numpy lacks, as bytes."""
    if isinstance(value, torch.Tensor) and value.is_floating_point() and value.itemsize == 1:
        return value.view(torch.uint8)
    return value
