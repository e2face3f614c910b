"""Undo torch's default collate, which turns rows of lists inside out.

It makes a column of lists into a list over objects, each entry of which runs over the rows. With
as many rows as objects, that has the very shape of a list of rows.
"""

from collections.abc import Mapping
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
    """Both batches with their rows first."""
    if not (isinstance(references, Mapping) and hasattr(references.get("edit_factor"), "__len__")):
        return predictions, references
    rows = len(references["edit_factor"])
    if not hasattr(references.get("edited_object"), "detach") or not _is_collated(references, rows):
        return predictions, references
    if isinstance(predictions, Mapping):
        turned = [name for name in _LISTS if _could_be_inside_out(predictions.get(name), rows)]
        for name in turned:
            # Collated in one go with the references, it is laid out as they are.
            if len(predictions[name]) == rows > 1 and predictions[name] is not references.get(name):
                raise InputError(_AMBIGUOUS.format(f"predictions: {name}"))
        predictions = _turned(predictions, turned)
    # Where no row has an edit, collating leaves nothing of that column.
    references = {k: v for k, v in references.items() if k != "edits" or len(v)}
    return predictions, _turned(references, [k for k in (*_OBJECTS, "edits") if k in references])


def _is_collated(references: Mapping[str, Any], rows: int) -> bool:
    """Where the shape does not tell, the edits do: each pair differs at its edit alone."""
    if not all(_could_be_inside_out(references.get(name), rows) for name in _OBJECTS):
        return False
    first = references[_OBJECTS[0]]
    if len(first) != rows or _has_inside_out_position(first[0]):
        return True
    as_rows, as_collated = _labels(references), _labels(_turned(references, _OBJECTS))
    if as_rows and as_collated and as_rows != as_collated:
        raise InputError(_AMBIGUOUS.format(f"references: {_OBJECTS[0]}"))
    return bool(as_collated)


def _has_inside_out_position(thing: Mapping[str, Any]) -> bool:
    """A box of four numbers and a position of three cannot both be one entry for each object."""
    lists = [thing.get(name) for name in ("position", "bbox")]
    return [len(one) for one in lists if isinstance(one, list)] == [3, 4]


def _labels(references: Mapping[str, Any]) -> list[Any] | None:
    """The labels that matter to a score, if the batch makes sense when read by rows."""
    try:
        rows = as_records(references, (*_OBJECTS, "edited_object", "edit_factor", "world"))
        truths = [read_truth(row, vocabulary_of(row)) for row in rows]
    except InputError:
        return None
    return [truth.is_edit and (truth.before.tolist(), truth.after.tolist()) for truth in truths]


def _could_be_inside_out(column: Any, rows: int) -> bool:
    if not isinstance(column, list) or not column:
        return False
    leaf = column[0]
    if isinstance(leaf, Mapping):
        leaf = next(iter(_plain_fields(leaf).values()), None)
        if isinstance(leaf, list | tuple) and leaf and isinstance(leaf[0], str):
            return len(leaf) == rows
    elif isinstance(leaf, list) and leaf:  # a vector, as a list of numbers
        leaf = leaf[0]
    return hasattr(leaf, "detach") and tuple(leaf.shape) == (rows,)


def _plain_fields(record: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were one number or name before collating."""
    return {
        name: value
        for name, value in record.items()
        if hasattr(value, "detach")
        or (isinstance(value, list | tuple) and value and isinstance(value[0], str))
    }


def _turned(batch: Mapping[str, Any], names: Any) -> dict[str, Any]:
    def turn(column: list[Any]) -> list[Any]:
        if isinstance(column[0], Mapping):
            return list(zip(*(as_records(_plain_fields(one)) for one in column), strict=True))
        values = as_array([as_array(entry) for entry in column])
        return [values[..., row] for row in range(values.shape[-1])]

    return {**batch, **{name: turn(batch[name]) for name in names}}
