"""Read a pair's edits from a row that a user passes, and hold them against its labels.

Such a row may be in any `datasets` format, and may lack every column that a score does not need.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from editclevr_hf.data.inputs import as_integer, as_numbers, as_records, class_id, field
from editclevr_hf.data.old_rows import amount_in_frames, is_standard
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.edits.registry import kind_named
from editclevr_hf.edits.viewpoint import VIEWPOINT
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.edits import ADD, NO_EDIT, NO_OBJECT, REMOVE, SWAP, EditRecord
from editclevr_hf.specs.worlds import Vocabulary

Row = Mapping[str, Any]
Change = tuple[int, str]  # an object, and the factor that changes, or ADD or REMOVE

_FIELDS = ("kind", "object", "factor", "old_value", "new_value", "amount")


def read_edits(
    row: Row, labels: Truth, ids: Sequence[int], vocabulary: Vocabulary
) -> tuple[EditRecord, ...]:
    """Return the pair's edits. `ids` are those of the pair's objects.

    The labels decide which attributes change, and the columns of the edit must agree with them.
    """
    shown = _attribute_edits(labels, vocabulary)
    changes = [(edit.object, edit.factor) for edit in shown]
    first = _first_edit(row, labels, vocabulary)
    # A program that changes the main benchmark's pairs need only keep their first edit in step.
    first_tells_all = first == changes and labels.successors is None
    if row.get("edits") is None or (first_tells_all and _says_no_more_than_the_first(row)):
        _require_same(first, changes, "edit_factor and edited_object say")
        return tuple(shown)
    if not set(first) <= set(changes):
        _require_same(first, changes, "edit_factor and edited_object say")

    with error_context("edits"):
        stored = as_records(row["edits"], _FIELDS)
        listed = [_read_edit(row, edit, ids, vocabulary) for edit in stored]
    if labels.successors is not None:
        changes += [(index, REMOVE) for index in np.flatnonzero(labels.removed).tolist()]
        changes += [(index, ADD) for index in np.flatnonzero(labels.added).tolist()]
    stated = [(edit.object, edit.factor) for edit in listed if edit.kind == ATTRIBUTE]
    stated += [(edit.object, edit.kind) for edit in listed if edit.kind in (ADD, REMOVE)]
    _require_same(stated, changes, "edits says")
    with_values = {(edit.object, edit.factor): edit for edit in shown}
    return tuple(
        with_values[edit.object, edit.factor] if edit.kind == ATTRIBUTE else edit for edit in listed
    )


def _says_no_more_than_the_first(row: Row) -> bool:
    if not is_standard(row):
        return False
    with error_context("edits"):
        edits = as_records(row["edits"], ("kind",))
    return len(edits) <= 1 and all(edit.get("kind") == ATTRIBUTE for edit in edits)


def _attribute_edits(labels: Truth, vocabulary: Vocabulary) -> list[EditRecord]:
    before, after = labels.align(labels.before, labels.after)
    factors, edits = list(vocabulary.factors.items()), []
    for index, axis in np.argwhere(labels.changed).tolist():
        factor, values = factors[axis]
        old_value, new_value = values[before[index, axis]], values[after[index, axis]]
        edits.append(EditRecord(ATTRIBUTE, index, factor, old_value, new_value))
    return edits


def _first_edit(row: Row, labels: Truth, vocabulary: Vocabulary) -> list[Change]:
    """Return the change of an attribute that `edit_factor` and `edited_object` state, if any."""
    names = vocabulary.edit_factors
    with error_context("edit_factor"):
        factor = names[class_id(field(row, "edit_factor"), names)]
    if factor == NO_EDIT:
        return []
    with error_context("edited_object"):
        target = as_integer(field(row, "edited_object"))
        if not 0 <= target < len(labels.before):
            raise InputError(f"there is no object {target} among {len(labels.before)}")
    return [(target, factor)]


def _read_edit(row: Row, stored: Row, ids: Sequence[int], vocabulary: Vocabulary) -> EditRecord:
    kind = kind_named(str(stored.get("kind") or ATTRIBUTE).strip().lower()).name
    if kind in (SWAP, NO_EDIT):
        raise InputError(f"no entry has the kind {kind}: a swap is two edits of attributes")
    id = as_integer(field(stored, "object"))
    if kind == VIEWPOINT or (id == NO_OBJECT and kind not in (ATTRIBUTE, ADD, REMOVE)):
        index = NO_OBJECT
    elif id in ids:
        index = ids.index(id)
    else:
        raise InputError(f"objects_{'after' if kind == ADD else 'before'} has no object {id}")
    if kind == ATTRIBUTE:
        names = vocabulary.edit_factors
        return EditRecord(kind, index, names[class_id(field(stored, "factor"), names)])
    texts = [str(stored.get(name) or NO_EDIT) for name in ("factor", "old_value", "new_value")]
    factor, old_value, new_value = texts
    return EditRecord(kind, index, factor, old_value, new_value, _amount(row, stored, kind, id))


def _amount(row: Row, stored: Row, kind: str, id: int) -> float:
    if stored.get("amount") is None:
        return amount_in_frames(row, kind, id)
    amount = as_numbers(stored["amount"])
    if amount.size != 1 or not math.isfinite(amount.item()):
        raise InputError(f"an amount is a number, not {stored['amount']!r:.60}")
    return float(amount.item())


def _require_same(stated: list[Change], shown: list[Change], source: str) -> None:
    if sorted(stated) != sorted(shown):
        raise InputError(
            f"{source} that {_in_words(stated)} changes, "
            f"but between objects_before and objects_after {_in_words(shown)} does"
        )


def _in_words(changes: list[Change]) -> str:
    phrases = []
    for index, what in changes:
        if what == ADD:
            phrases.append("the presence of a new object")
        else:
            phrases.append(f"the {'presence' if what == REMOVE else what} of object {index}")
    return " and ".join(phrases) or "nothing"
