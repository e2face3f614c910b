"""Describe and call whatever a user brings as an encoder."""

import math
import sys
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from editclevr_hf.data.inputs import as_vectors
from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.outputs import read_objects, read_oracle_vectors, read_vectors
from editclevr_hf.tasks.objects.predictions import Objects
from editclevr_hf.tasks.objects.weights import hash_weights


class Encoder(Protocol):
    """A batch of images in, each image's objects out.

    A function gets a list of PIL images. A torch module gets a float tensor [B, 3, H, W] in 0..1.
    Either returns an `Objects`, a tuple `(vectors, masks)`, or a dict or an object with `slots` and
    `masks`: one for the whole batch, or a list with one for each image.
    """

    def __call__(self, images: Any, /) -> Any: ...


class Oracle:
    """Marks an encoder as wanting the true masks, a boolean [K, H, W] array for each image.

    Args:
        encoder: It is called as `encoder(images, masks)`, and returns each image's vectors [K, D].
    """

    def __init__(self, encoder: Callable[[Any, Any], Any]) -> None:
        self.encoder = encoder

    def __call__(self, images: Any, masks: Any) -> Any:
        return self.encoder(images, masks)


def name_of(encoder: Any) -> str:
    """Return the encoder's own `name`, or else that of its function or class."""
    inner = encoder.encoder if isinstance(encoder, Oracle) else encoder
    return str(getattr(inner, "name", None) or getattr(inner, "__name__", type(inner).__name__))


def details_of(encoder: Any) -> dict[str, Any]:
    """Return the encoder's own `details` and, for a torch module, a hash of its weights."""
    inner: Any = encoder.encoder if isinstance(encoder, Oracle) else encoder
    details = own_details(encoder)
    if _is_module(inner):
        details["weights"] = hash_weights(inner.state_dict().values())
    return details


def own_details(encoder: Any) -> dict[str, Any]:
    """Return the `details` that the encoder itself states, in a form that JSON can hold."""
    inner = encoder.encoder if isinstance(encoder, Oracle) else encoder
    given = getattr(inner, "details", None)
    return dict(_as_json(given)) if isinstance(given, Mapping) else {}


def _as_json(value: Any) -> Any:
    """Turn what JSON has no form for, such as NaN or a path, into text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, float) and math.isfinite(value):
        return value
    return value if value is None or isinstance(value, str | int) else str(value)


def _is_module(encoder: Any) -> bool:
    return "torch" in sys.modules and isinstance(encoder, sys.modules["torch"].nn.Module)


def encode_images(
    encoder: Encoder | Oracle, images: list[Image], true_masks: Callable[[], list[NDArray[Any]]]
) -> list[Objects]:
    """Return each image's objects. `true_masks` is called only for an oracle."""
    if isinstance(encoder, Oracle):
        output = _call(encoder.encoder, images, true_masks())
        found = [Objects(vectors) for vectors in read_oracle_vectors(output)]
    else:
        found = read_objects(_call(encoder, images))
    _require_one_each(found, images)
    return found


def encode_vectors(encoder: Any, images: list[Image]) -> list[NDArray[Any]]:
    """Return each image's vectors. Nothing is matched, so the encoder may leave out its masks."""
    found = read_vectors(_call(encoder, images))
    _require_one_each(found, images)
    return [as_vectors(vectors) for vectors in found]


def _require_one_each(found: list[Any], images: list[Image]) -> None:
    if len(found) != len(images):
        raise InputError(f"the encoder returned {len(found)} results for {len(images)} images")


def _call(encoder: Any, images: list[Image], true_masks: list[NDArray[Any]] | None = None) -> Any:
    if _is_module(encoder):
        return _call_module(encoder, images, true_masks)
    return encoder(images) if true_masks is None else encoder(images, true_masks)


def _call_module(module: Any, images: list[Image], true_masks: list[NDArray[Any]] | None) -> Any:
    """Call a torch module in eval mode, on tensors of its own device and precision."""
    torch = sys.modules["torch"]
    weight = next((p for p in module.parameters() if p.is_floating_point()), torch.zeros(0))
    pixels = torch.from_numpy(np.stack([np.asarray(image) for image in images]))
    inputs = [(pixels.to(weight.device).permute(0, 3, 1, 2) / 255).to(weight.dtype).contiguous()]
    if true_masks is not None:
        inputs.append([torch.from_numpy(masks).to(weight.device) for masks in true_masks])
    modes = [(submodule, submodule.training) for submodule in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            return module(*inputs)
    finally:
        for submodule, training in modes:
            submodule.training = training
