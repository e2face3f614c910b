"""Open pairs of the earlier row formats. No other module knows that they differ.

| Row format | Lacks |
|---|---|
| 1 | `edits`, `floor`, `world`, and each object's `id` and `standard`. All its pairs are standard |
| 2 | Each edit's `amount`, and each object's `standard`. None of its pairs is standard |

A folder keeps its row format as it grows, so that `load_dataset` sees one schema. Rows are always
made in the current one, and the older schema drops what it lacks.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pyarrow as pa
from datasets import Features, List

from editclevr_hf.data.inputs import as_array, as_records
from editclevr_hf.data.positions import camera_of
from editclevr_hf.data.schema import ROW_FORMAT, Row, features_of
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.edits.viewpoint import VIEWPOINT, orbit
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import ADD, MOVE, NO_EDIT, REMOVE, SWAP, EditRecord
from editclevr_hf.specs.spec import Spec
from editclevr_hf.specs.worlds import WorldSpec

_OBJECTS = ("objects_before", "objects_after")
_NOT_IN_FORMAT_1 = ("edits", "floor", "world")
_EDITS_OF_FORMAT_2 = (NO_EDIT, SWAP, MOVE, ADD, REMOVE, VIEWPOINT)
# The stored columns from which `edits` is completed.
_SOURCES_OF_EDITS = {
    1: ("edited_object", "edit_factor", "old_value", "new_value"),
    2: (*_OBJECTS, "camera_before", "camera_after"),
}


def stored_features(spec: Spec, row_format: int) -> Features:
    """Return the columns that a folder of this row format stores."""
    features = features_of(spec)
    if row_format == ROW_FORMAT or not spec.has_pairs:
        return features
    lacking = ("standard", "id") if row_format == 1 else ("standard",)
    for column in _OBJECTS:
        features[column] = _without_fields(features[column], *lacking)
    features["edits"] = _without_fields(features["edits"], "amount")
    if row_format == 1:
        for column in _NOT_IN_FORMAT_1:
            del features[column]
    return features


def _without_fields(records: List, *lacking: str) -> List:
    return List({name: kind for name, kind in records.feature.items() if name not in lacking})


def row_format_of(schema: pa.Schema) -> int:
    """Tell the row format of a parquet file."""
    if "objects_before" not in schema.names:
        return ROW_FORMAT
    if "edits" not in schema.names:
        return 1
    has_amounts = schema.field("edits").type.value_type.get_field_index("amount") >= 0
    return ROW_FORMAT if has_amounts else 2


def require_storable(spec: Spec, split: str, row_format: int) -> None:
    """Refuse a split whose edits the row format cannot record."""
    if row_format == 1 and not spec.edits_one_attribute(split):
        lacking = "the column `edits`"
    elif row_format == 2 and not set(spec.edits_of(split)) <= {*spec.factors, *_EDITS_OF_FORMAT_2}:
        lacking = "each edit's `amount`"
    else:
        return
    raise InputError(
        f"the edits of {split} need {lacking}, which this dataset's rows lack; "
        "choose another folder"
    )


def columns_to_read(columns: Sequence[str], row_format: int) -> list[str]:
    """Return the stored columns from which `upgrade_row` makes these."""
    stored = list(columns)
    if "edits" in columns:
        stored += _SOURCES_OF_EDITS.get(row_format, ())
    if row_format == 1:
        stored = [column for column in stored if column not in _NOT_IN_FORMAT_1]
    return list(dict.fromkeys(stored))


def upgrade_row(row: Row, world: WorldSpec, row_format: int) -> Row:
    """Complete a stored pair, or the columns that were read of it, in place.

    A damaged value is passed on as it is, for `validate` to name.
    """
    if row_format == ROW_FORMAT:
        return row
    for column in _OBJECTS:
        for index, thing in enumerate(row.get(column) or ()):
            thing.setdefault("id", index)
            thing["standard"] = int(row_format == 1)
    if row_format == 1:
        row["floor"], row["world"] = next(iter(world.full_world.studios)), world.world_json
        if all(column in row for column in _SOURCES_OF_EDITS[1]):
            row["edits"] = _single_edit(row, world)
    else:
        for edit in row.get("edits") or ():
            edit["amount"] = amount_in_frames(row, edit["kind"], edit["object"])
    return row


def upgrade_loaded_row(row: Mapping[str, Any], world: WorldSpec) -> Row:
    """Return a copy of a whole pair from `load_dataset`, in the current format."""
    copy = dict(row)
    for column in (*_OBJECTS, "edits"):
        if column in row:
            copy[column] = [dict(record) for record in as_records(row[column])]
    if "edits" not in row:
        return upgrade_row(copy, world, 1)
    return upgrade_row(copy, world, ROW_FORMAT if "standard" in copy[_OBJECTS[0]][0] else 2)


def _single_edit(row: Row, world: WorldSpec) -> list[Row]:
    factor = dict(enumerate(world.factors)).get(row["edit_factor"])
    if factor is None:
        return []
    old_value, new_value = row["old_value"], row["new_value"]
    record = EditRecord(ATTRIBUTE, row["edited_object"], factor, old_value, new_value)
    return [dict(vars(record))]  # `asdict` would take most of the upgrade's time


def amount_in_frames(row: Mapping[str, Any], kind: str, id: int) -> float:
    """Measure an edit whose record has no amount. It is 0 where the row does not show it."""
    if kind == VIEWPOINT:
        return abs(orbit(camera_of(row, "before"), camera_of(row, "after")))
    if kind != MOVE:
        return 0.0
    places = []
    for column in _OBJECTS:
        for index, thing in enumerate(as_records(row[column], ("id", "position"))):
            if thing.get("id", index) == id and thing.get("position") is not None:
                places.append(as_array(thing["position"])[:2].tolist())
    return math.dist(*places) if len(places) == 2 else 0.0


def is_standard(row: Mapping[str, Any]) -> bool:
    """Tell whether a pair is like the main benchmark's: one edit, of EditCLEVR's own objects."""
    objects = row["objects_before"]
    fields = objects if isinstance(objects, Mapping) else next(iter(objects), {})
    if "id" not in fields and "edits" in row:
        return False  # a user's own pair, which may have any edits
    return are_standard(fields)


def are_standard(fields: Mapping[str, Any]) -> bool:
    """Tell the same from one object, or from a frame's objects as a dict of columns."""
    if fields.get("standard") is None:
        return "id" not in fields
    flag = fields["standard"]
    return bool(flag if isinstance(flag, int) else as_array(flag).flat[0] == 1)
