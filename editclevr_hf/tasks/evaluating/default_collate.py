"""Undo torch's default collate, which turns rows of lists inside out.

It makes a column of lists into a list over objects, each entry of which runs over the rows. With
as many rows as objects, that has the very shape of a list of rows.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from editclevr_hf.data.inputs import as_array, as_records
from editclevr_hf.data.references import read_truth, vocabulary_of
from editclevr_hf.errors import InputError

_OBJECTS = ("objects_before", "objects_after")
_LISTS = (*_OBJECTS, "vectors_before", "vectors_after", "change")
_AMBIGUOUS = (
    "{} could run over pairs or, as torch's default collate leaves it, over objects. "
    "Batch with editclevr_hf.collate, or pass a list with a dict for each pair"
)


def uncollated(predictions: Any, references: Any) -> tuple[Any, Any]:
    """Return both batches with columns that run over rows. Other batches stay as they are."""
    if not _is_collated(references):
        return predictions, references
    if isinstance(predictions, Mapping):
        predictions = _uncollated_predictions(predictions, references)
    references = dict(references)
    if "edits" in references and len(references["edits"]) == 0:
        del references["edits"]  # where no row has an edit, collating leaves nothing of it
    names = [name for name in (*_OBJECTS, "edits") if name in references]
    return predictions, _transposed(references, names)


def _uncollated_predictions(
    predictions: Mapping[str, Any], references: Mapping[str, Any]
) -> dict[str, Any]:
    rows = len(references["edit_factor"])
    names = [name for name in _LISTS if _could_be_inside_out(predictions.get(name), rows)]
    for name in names:
        is_square = rows > 1 and len(predictions[name]) == rows
        # A column that the references share was collated with them, so its layout is known.
        if is_square and predictions[name] is not references.get(name):
            raise InputError(_AMBIGUOUS.format(f"predictions: {name}"))
    return _transposed(predictions, names)


def _is_collated(references: Any) -> bool:
    """Tell whether a batch of references came from torch's default collate."""
    if not isinstance(references, Mapping) or not hasattr(references.get("edit_factor"), "__len__"):
        return False
    rows = len(references["edit_factor"])
    if not _is_tensor(references.get("edited_object")):
        return False
    if not all(_could_be_inside_out(references.get(name), rows) for name in _OBJECTS):
        return False
    objects = references["objects_before"]
    if len(objects) != rows or _has_inside_out_position(objects[0]):
        return True
    # The shape does not tell, but the edits do: read rightly, a pair differs at its edit alone.
    as_rows = _labels(references)
    as_collated = _labels(_transposed(references, _OBJECTS))
    if as_rows and as_collated and as_rows != as_collated:
        raise InputError(_AMBIGUOUS.format("references: objects_before"))
    return bool(as_collated)


def _has_inside_out_position(record: Mapping[str, Any]) -> bool:
    """Tell whether `position` and `bbox` run over their 3 and 4 coordinates.

    If they ran over objects, they would be of one length.
    """
    position, box = record.get("position"), record.get("bbox")
    if not isinstance(position, list) or not isinstance(box, list):
        return False
    return len(position) == 3 and len(box) == 4


def _labels(references: Mapping[str, Any]) -> list[Any] | None:
    """Return the labels that matter to a score, or None if the batch makes no sense as rows."""
    try:
        rows = as_records(references, (*_OBJECTS, "edited_object", "edit_factor", "world"))
        truths = [read_truth(row, vocabulary_of(row)) for row in rows]
    except InputError:
        return None
    return [
        (truth.before.tolist(), truth.after.tolist()) if truth.is_edit else None for truth in truths
    ]


def _could_be_inside_out(column: Any, rows: int) -> bool:
    """Tell whether the first value inside a column has one entry for each row."""
    if not isinstance(column, list) or not column:
        return False
    value = column[0]
    if isinstance(value, Mapping):
        fields = _scalar_fields(value)
        if not fields:
            return False
        value = next(iter(fields.values()))
        if _is_list_of_text(value):
            return len(value) == rows
    elif isinstance(value, list) and value:  # a vector, as a list of numbers
        value = value[0]
    return _is_tensor(value) and tuple(value.shape) == (rows,)


def _scalar_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """Return the fields that were one number or one name before collating."""
    return {
        name: value
        for name, value in record.items()
        if _is_tensor(value) or _is_list_of_text(value)
    }


def _is_tensor(value: Any) -> bool:
    return hasattr(value, "detach")  # without importing torch


def _is_list_of_text(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) > 0 and isinstance(value[0], str)


def _transposed(batch: Mapping[str, Any], names: Iterable[str]) -> dict[str, Any]:
    """Return the batch with the named columns turned from [object][row] to [row][object]."""
    return {**batch, **{name: _transposed_column(batch[name]) for name in names}}


def _transposed_column(column: list[Any]) -> list[Any]:
    if isinstance(column[0], Mapping):
        by_object = [as_records(_scalar_fields(record)) for record in column]
        return list(zip(*by_object, strict=True))
    values = as_array([as_array(entry) for entry in column])  # the last axis runs over rows
    return [values[..., row] for row in range(values.shape[-1])]
