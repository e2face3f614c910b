"""Call whatever a user brings as an encoder, and read whatever it returns."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from editclevr_hf.data.inputs import as_vectors
from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.predictions import Objects
from editclevr_hf.tasks.objects.weights import hash_weights


class Encoder(Protocol):
    """A batch of images in, each image's objects out.

    A function gets a list of PIL images. A torch module gets a float tensor [B, 3, H, W] in 0..1.
    Either returns one `Objects`, `(vectors, masks)` or dict for the batch, or a list of those.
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
    inner = encoder.encoder if isinstance(encoder, Oracle) else encoder
    return str(getattr(inner, "name", None) or getattr(inner, "__name__", type(inner).__name__))


def details_of(encoder: Any) -> dict[str, Any]:
    """The encoder's own `details` and, for a torch module, a hash that tells checkpoints apart."""
    inner: Any = encoder.encoder if isinstance(encoder, Oracle) else encoder
    given = getattr(inner, "details", None)
    details = _as_json(given) if isinstance(given, Mapping) else {}
    if _is_module(inner):
        details["weights"] = hash_weights(inner.state_dict().values())
    return dict(details)


def _as_json(value: Any) -> Any:
    """What JSON has no form for, such as NaN or a path, becomes text."""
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
    if isinstance(encoder, Oracle):
        found = [Objects(vectors) for vectors in _call(encoder.encoder, images, true_masks())]
    else:
        found = _split(_call(encoder, images))
    return _one_each(found, images)


def encode_vectors(encoder: Any, images: list[Image]) -> list[NDArray[Any]]:
    """Each image's vectors. Where nothing is matched, an encoder may leave out its masks."""
    output = _call(encoder, images)
    bare = hasattr(output, "ndim") or (
        isinstance(output, list) and all(getattr(item, "ndim", 0) == 2 for item in output)
    )
    found = output if bare else [one.vectors for one in _split(output, need_masks=False)]
    return [as_vectors(vectors) for vectors in _one_each(found, images)]


def _one_each(found: Any, images: list[Image]) -> list[Any]:
    if len(found) != len(images):
        raise InputError(f"the encoder returned {len(found)} results for {len(images)} images")
    return list(found)


def _call(encoder: Any, images: list[Image], *masks: list[NDArray[Any]]) -> Any:
    if not _is_module(encoder):
        return encoder(images, *masks)
    torch = sys.modules["torch"]
    weight = next((p for p in encoder.parameters() if p.is_floating_point()), torch.zeros(0))
    pixels = torch.from_numpy(np.stack([np.asarray(image) for image in images]))
    pixels = (pixels.to(weight.device).permute(0, 3, 1, 2) / 255).to(weight.dtype).contiguous()
    planes = [[torch.from_numpy(one).to(weight.device) for one in batch] for batch in masks]
    modes = [(module, module.training) for module in encoder.modules()]
    encoder.eval()
    try:
        with torch.no_grad():
            return encoder(pixels, *planes)
    finally:
        for module, training in modes:
            module.training = training


def _split(output: Any, *, need_masks: bool = True) -> list[Objects]:
    if isinstance(output, Sequence) and all(_holds_objects(item, output) for item in output):
        return [Objects(**_parts(item, need_masks)) for item in output]
    parts = _parts(output, need_masks)
    for name, values in parts.items():
        if len(values) != len(parts["vectors"]):
            raise InputError(
                f"the encoder returned vectors for {len(parts['vectors'])} images, "
                f"{name} for {len(values)}"
            )
    return [
        Objects(**dict(zip(parts, one, strict=True))) for one in zip(*parts.values(), strict=True)
    ]


def _holds_objects(item: Any, output: Sequence[Any]) -> bool:
    """Whether this is one image's result, and not the vectors or the masks of a batch of two."""
    if not isinstance(item, tuple | list):
        return isinstance(item, Objects | Mapping)
    if len(item) != 2 or (depths := (_depth(item[0]), _depth(item[1]))) == (3, 3):
        return False
    # Vectors with a label map or boxes look like two images' vectors, but for being a tuple.
    return (
        depths != (2, 2)
        or len(output) != 2
        or (isinstance(item, tuple) and isinstance(output, list))
    )


def _depth(value: Any) -> int:
    if isinstance(value, tuple | list):
        return 1 + (_depth(value[0]) if value else 0)
    return int(getattr(value, "ndim", 0))


def _parts(output: Any, need_masks: bool) -> dict[str, Any]:
    names = [field.name for field in fields(Objects)]
    if isinstance(output, Mapping):
        parts = {name: output.get(name) for name in names}
    elif isinstance(output, tuple | list) and len(output) == 2:
        parts = dict(zip(names, output, strict=False))
    else:
        parts = {name: getattr(output, name, None) for name in names}
    parts = {name: value for name, value in parts.items() if value is not None}
    if "vectors" not in parts or (need_masks and len(parts) == 1):
        raise InputError(
            "an encoder must return vectors and masks, or vectors and a label_map or boxes. To be "
            "given the true masks instead, wrap it in editclevr_hf.Oracle"
        )
    return parts
