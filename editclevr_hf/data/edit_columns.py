"""The columns that say what a pair's edits are."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from editclevr_hf.data.schema import EditColumns, Row
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.scenes.edits import FRAMES, NO_EDIT, NO_OBJECT, EditRecord
from editclevr_hf.scenes.world import Attributes, shared_values
from editclevr_hf.specs.spec import Spec

# The least share of an object that is seen at low occlusion, and at medium.
_LOW_OCCLUSION, _MEDIUM_OCCLUSION = 0.95, 0.7


def objects_by_id(row: Mapping[str, Any], frame: str) -> dict[int, Row]:
    return {thing["id"]: thing for thing in row[f"objects_{frame}"]}


def records_of(row: Mapping[str, Any]) -> list[EditRecord]:
    return [EditRecord(**edit) for edit in row["edits"]]


def describe_edits(spec: Spec, split: str, row: Row, edits: Sequence[EditRecord]) -> EditColumns:
    """Return the columns that follow from a row's objects and its edits."""
    before, after = _attributes_by_id(spec, row, "before"), _attributes_by_id(spec, row, "after")
    # Columns such as `edit_factor` have room for one edit, and describe the first.
    first = edits[0] if edits else EditRecord(NO_EDIT)
    factor = first.factor if first.kind == ATTRIBUTE else NO_EDIT

    edited = before.get(first.object) or after.get(first.object)
    others = [attributes for id, attributes in before.items() if id != first.object]
    overlaps = [shared_values(edited, other) for other in others] if edited else []

    kept = [id for id in before if id in after]
    is_core = spec.vocabulary.is_core([before[id] for id in kept], [after[id] for id in kept])
    return EditColumns(
        edited_object=list(before).index(first.object) if first.object in before else NO_OBJECT,
        edit_factor=spec.vocabulary.edit_factors.index(factor),
        old_value=first.old_value,
        new_value=first.new_value,
        edits=[asdict(edit) for edit in edits],
        ood_core=split in spec.subsets and is_core,
        num_objects=len(before),
        distractor_overlap=max(overlaps, default=0),
    )


def _attributes_by_id(spec: Spec, row: Row, frame: str) -> dict[int, Attributes]:
    objects = objects_by_id(row, frame)
    return {id: spec.vocabulary.attributes_of(thing) for id, thing in objects.items()}


def occlusion_level(row: Row, edits: Sequence[EditRecord]) -> str:
    """Say how hidden an edited object is at worst; where there is none, any object."""
    edited = {edit.object for edit in edits} - {NO_OBJECT}
    objects = [thing for frame in FRAMES for thing in row[f"objects_{frame}"]]
    seen = min(thing["visibility"] for thing in objects if thing["id"] in edited or not edited)
    if seen >= _LOW_OCCLUSION:
        return "low"
    return "medium" if seen >= _MEDIUM_OCCLUSION else "high"
