"""Read what users pass: lists, numpy or torch; rows or columns; names or class ids."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError

PADDING = -100  # what torch's losses ignore, and what a Trainer pads with


def as_array(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        exotic = value.is_floating_point() and str(value.dtype) == "torch.bfloat16"
        value = (value.float() if exotic else value).numpy()
    elif isinstance(value, list | tuple) and value and hasattr(value[0], "detach"):
        value = [as_array(item) for item in value]
    try:
        array = np.asarray(value)
        return (
            np.stack(list(array)) if array.dtype == object and array.ndim and len(array) else array
        )
    except ValueError:
        raise InputError("its entries differ in length") from None


def as_numbers(value: Any) -> NDArray[Any]:
    array = as_array(value)
    if array.dtype.kind not in "biuf":
        raise InputError(f"expected numbers, not {value!r:.60}")
    return array


def require_finite(array: NDArray[Any]) -> None:
    if not np.isfinite(array).all():
        raise InputError("it contains NaN or infinity")


def as_vectors(value: Any) -> NDArray[Any]:
    """[objects, width], unchecked for content."""
    vectors = as_numbers(value)
    if vectors.ndim != 2 or not vectors.shape[1]:
        raise InputError(f"expected one vector per object, [objects, width], not {vectors.shape}")
    return vectors


def as_records(value: Any, fields: Iterable[str] | None = None) -> list[Mapping[str, Any]]:
    """A list of dicts, from that or from a dict of columns. `fields` are the columns needed."""
    if not isinstance(value, Mapping):
        if isinstance(value, str) or not isinstance(value, Iterable):
            raise InputError(f"expected a list of dicts or a dict of columns, not {value!r:.60}")
        records = list(value)
        for record in records:
            if not isinstance(record, Mapping):
                raise InputError(f"expected a dict for each entry, not {record!r:.60}")
        return records
    names = value if fields is None else [name for name in fields if name in value]
    columns = {name: _entries(name, value[name]) for name in names if value[name] is not None}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise InputError(f"the columns differ in length: {lengths}")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _entries(name: str, column: Any) -> Sequence[Any]:
    if isinstance(column, Mapping):
        return as_records(column)
    if hasattr(column, "detach"):
        column = as_array(column)
    if (
        isinstance(column, str)
        or not isinstance(column, Iterable)
        or getattr(column, "ndim", 1) == 0
    ):
        raise InputError(f"{name} should hold one entry for each row or object, not {column!r:.60}")
    return list(column)


def as_integer(value: Any) -> int:
    number = value.item() if hasattr(value, "item") and np.prod(value.shape) == 1 else value
    if isinstance(number, bool) or not isinstance(number, int | float) or number % 1:
        raise InputError(f"expected a whole number, not {value!r:.60}")
    return int(number)


def class_id(label: Any, names: Sequence[str]) -> int:
    """The index of a label given by name, in any letter case, or by class id."""
    if type(label) is int and 0 <= label < len(names):
        return label
    if isinstance(label, str):
        if (name := label.strip().lower()) in names:
            return names.index(name)
    elif 0 <= (index := as_integer(label)) < len(names):
        return index
    raise InputError(
        f"unknown label {label!r}; expected {', '.join(names)}, or an id from 0 to {len(names) - 1}"
    )
