"""Read whatever an encoder returns for a batch, as one `Objects` for each image."""

from collections.abc import Mapping, Sequence
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.objects.predictions import Objects

# The names under which models return each field of `Objects`. The first that is present counts.
_NAMES = {
    "vectors": (
        "vectors",
        "slots",
        "slot_features",
        "slot_embeddings",
        "objects",
        "object_features",
        "object_embeddings",
        "embeddings",
        "features",
    ),
    "masks": (
        "masks",
        "mask",
        "pred_masks",
        "decoder_masks",
        "alpha_masks",
        "alphas",
        "alpha",
        "slot_masks",
    ),
    "label_map": ("label_map",),
    "boxes": ("boxes",),
}


def read_objects(output: Any) -> list[Objects]:
    """Return each image's vectors, with their masks, label map or boxes."""
    found = _split(output)
    if any(fields.keys() == {"vectors"} for fields in found):
        raise _unreadable(output)
    return [Objects(**fields) for fields in found]


def read_vectors(output: Any) -> list[Any]:
    """Return each image's vectors, from an encoder that may leave out its masks."""
    if hasattr(output, "ndim"):
        return list(output)
    if isinstance(output, list) and all(getattr(item, "ndim", 0) == 2 for item in output):
        return output
    return [fields["vectors"] for fields in _split(output)]


def read_oracle_vectors(output: Any) -> list[Any]:
    """Return each image's vectors, which an oracle gives bare or by name."""
    batch = _named_fields(output).get("vectors", output)
    return [_named_fields(item).get("vectors", item) for item in batch]


def _split(output: Any) -> list[dict[str, Any]]:
    """Return the fields of `Objects` for each image."""
    if _has_a_result_per_image(output):
        return [_fields(item) for item in output]
    fields = _fields(output)
    count = len(fields["vectors"])
    for name, values in fields.items():
        if len(values) != count:
            raise InputError(
                f"the encoder returned vectors for {count} images, {name} for {len(values)}"
            )
    return [{name: values[index] for name, values in fields.items()} for index in range(count)]


def _has_a_result_per_image(output: Any) -> bool:
    if not isinstance(output, Sequence) or _named_fields(output):
        return False
    return all(_is_result(item, output) for item in output)


def _is_result(item: Any, output: Sequence[Any]) -> bool:
    """Tell one image's result from the vectors, or the masks, of a batch of two images."""
    if isinstance(item, Mapping) or _named_fields(item):
        return True
    if not isinstance(item, tuple | list) or len(item) != 2:
        return False
    if _depth(item[0]) > 2:
        return False
    if _depth(item[1]) == 2 and len(output) == 2:
        # Vectors with a label map, boxes or flat masks have the axes of two images' vectors.
        return isinstance(item, tuple) and isinstance(output, list)
    return True


def _depth(value: Any) -> int:
    """Count the axes of an array, or of nested lists."""
    if isinstance(value, tuple | list):
        return 1 + (_depth(value[0]) if value else 0)
    return int(getattr(value, "ndim", 0))


def _fields(output: Any) -> dict[str, Any]:
    fields = _named_fields(output)
    if len(fields) < 2 and isinstance(output, tuple | list) and len(output) == 2:
        fields = {"vectors": output[0], "masks": output[1]}
        fields = {name: value for name, value in fields.items() if value is not None}
    if "vectors" not in fields:
        raise _unreadable(output)
    return fields


def _named_fields(output: Any) -> dict[str, Any]:
    """Return the fields that a dict or an object has under any of their names."""
    if hasattr(output, "ndim") and not isinstance(output, Mapping):  # a masked array has a `mask`
        return {}
    fields = {}
    for field, names in _NAMES.items():
        for name in names:
            value = output.get(name) if isinstance(output, Mapping) else getattr(output, name, None)
            if value is not None:
                fields[field] = value
                break
    return fields


def _unreadable(output: Any) -> InputError:
    if isinstance(output, Mapping):
        returned = f"the keys {', '.join(map(str, output))}"
    elif isinstance(output, tuple | list):
        returned = f"a {type(output).__name__} of {len(output)} items"
    else:
        returned = f"a value of type {type(output).__name__}"
    return InputError(
        "an encoder must return vectors and masks, or vectors and a label_map or boxes, such as "
        f'{{"slots": ..., "masks": ...}}. This one returned {returned}. To be given the true masks '
        "instead, wrap it in editclevr_hf.Oracle"
    )
