"""Read what users pass: lists, numpy or torch; rows or columns; names or class ids."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError

PADDING = -100  # what torch's losses ignore, and what a Trainer pads with
_NUMERIC_KINDS = "biuf"  # numpy's codes for boolean, signed integer, unsigned integer and float


def as_array(value: Any) -> NDArray[Any]:
    """Convert a tensor, a list of tensors, or anything that numpy reads, to an array."""
    if _is_tensor(value):
        tensor = value.detach().cpu()
        if str(tensor.dtype) == "torch.bfloat16":  # which numpy lacks
            tensor = tensor.float()
        value = tensor.numpy()
    elif isinstance(value, list | tuple) and value and _is_tensor(value[0]):
        value = [as_array(item) for item in value]
    try:
        array = np.asarray(value)
        if array.dtype == object and array.ndim > 0 and len(array) > 0:
            return np.stack(list(array))  # pandas and arrow give an array of arrays
        return array
    except ValueError:
        raise InputError("its entries differ in length") from None


def _is_tensor(value: Any) -> bool:
    """Recognise a torch tensor without importing torch, which is optional."""
    return hasattr(value, "detach")


def as_numbers(value: Any) -> NDArray[Any]:
    """Convert a value to an array of booleans, integers or floats, and refuse any other."""
    array = as_array(value)
    if array.dtype.kind not in _NUMERIC_KINDS:
        raise InputError(f"expected numbers, not {value!r:.60}")
    return array


def require_finite(array: NDArray[Any]) -> None:
    """Refuse an array that holds NaN or infinity."""
    if not np.isfinite(array).all():
        raise InputError("it contains NaN or infinity")


def as_vectors(value: Any) -> NDArray[Any]:
    """Convert a value to an array [objects, width]. It may still hold NaN or infinity."""
    vectors = as_numbers(value)
    if vectors.ndim != 2 or vectors.shape[1] == 0:
        raise InputError(f"expected one vector per object, [objects, width], not {vectors.shape}")
    return vectors


def as_records(value: Any, fields: Iterable[str] | None = None) -> list[Mapping[str, Any]]:
    """Convert a list of dicts, or a dict of columns, to a list of dicts.

    From a dict of columns, only `fields` are read, if they are given.
    """
    if isinstance(value, Mapping):
        return _records_from_columns(value, fields)
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise InputError(f"expected a list of dicts or a dict of columns, not {value!r:.60}")
    records = list(value)
    for record in records:
        if not isinstance(record, dict | Mapping):  # the first is far quicker to check
            raise InputError(f"expected a dict for each entry, not {record!r:.60}")
    return records


def _records_from_columns(
    batch: Mapping[str, Any], fields: Iterable[str] | None
) -> list[Mapping[str, Any]]:
    names = list(batch) if fields is None else [name for name in fields if name in batch]
    columns = {name: _entries(name, batch[name]) for name in names if batch[name] is not None}
    if len({len(column) for column in columns.values()}) > 1:
        lengths = ", ".join(f"{name} has {len(column)}" for name, column in columns.items())
        raise InputError(f"the columns differ in length: {lengths}")
    row_count = max((len(column) for column in columns.values()), default=0)
    records: list[dict[str, Any]] = [{} for _ in range(row_count)]
    for name, column in columns.items():
        for record, entry in zip(records, column, strict=True):
            record[name] = entry
    return list(records)


def _entries(name: str, column: Any) -> Sequence[Any]:
    """List the entries of a column, which may itself be a dict of columns."""
    if isinstance(column, Mapping):
        return as_records(column)
    if _is_tensor(column):
        column = as_array(column)
    is_scalar_array = getattr(column, "ndim", None) == 0
    if isinstance(column, str) or not isinstance(column, Iterable) or is_scalar_array:
        raise InputError(f"{name} should hold one entry for each row or object, not {column!r:.60}")
    return list(column)


def field(row: Mapping[str, Any], name: str) -> Any:
    """Return a field that must be there."""
    if row.get(name) is None:
        raise InputError("it is missing")
    return row[name]


def as_integer(value: Any) -> int:
    """Convert a whole number, or an array or tensor that holds just one, to an int."""
    number = value
    if hasattr(value, "item") and np.prod(value.shape) == 1:
        number = value.item()
    if isinstance(number, bool) or not isinstance(number, int | float) or number % 1 != 0:
        raise InputError(f"expected a whole number, not {value!r:.60}")
    return int(number)


def class_id(label: Any, names: Sequence[str]) -> int:
    """Return the index in `names` of a label given by name, in any letter case, or by class id."""
    if type(label) is int and 0 <= label < len(names):  # the common input, so it is checked first
        return label
    if isinstance(label, str):
        name = unicodedata.normalize("NFC", label.strip().lower())
        if name in names:
            return names.index(name)
    else:
        index = as_integer(label)
        if 0 <= index < len(names):
            return index
    raise InputError(
        f"unknown label {label!r}; expected {', '.join(names)}, or an id from 0 to {len(names) - 1}"
    )
