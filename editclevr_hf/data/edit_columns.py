"""The columns that say what a pair's edits are. All follow from its objects and cameras."""

from collections.abc import Mapping, Sequence
from typing import Any

from editclevr_hf.data.schema import EditColumns, EditRecord, Row
from editclevr_hf.language.referring import name_of
from editclevr_hf.scenes.edits import (
    ATTRIBUTE,
    FRAMES,
    MOVE,
    NO_EDIT,
    SCENE_EDITS,
    VIEWPOINT,
    Site,
)
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.scenes.world import Attributes, shared_values
from editclevr_hf.specs.spec import Spec
from editclevr_hf.specs.worlds import WorldSpec


def objects_by_id(row: Mapping[str, Any], frame: str) -> dict[int, Row]:
    """In rows without ids, an object's place in the list is its id."""
    return {one.get("id", index): one for index, one in enumerate(row[f"objects_{frame}"])}


def sites_of(spec: WorldSpec, row: Mapping[str, Any]) -> list[Site]:
    if "edits" in row:
        return [
            (int(edit["object"]), str(edit["factor" if edit["kind"] == ATTRIBUTE else "kind"]))
            for edit in row["edits"]
        ]
    factor = spec.vocabulary.edit_factors[row["edit_factor"]]
    return [] if factor == NO_EDIT else [(row["edited_object"], factor)]


def describe_object(spec: WorldSpec, stored: Row) -> str:
    return name_of(spec.vocabulary.attributes_of(stored))


def describe_edits(spec: Spec, split: str, row: Row, sites: Sequence[Site]) -> EditColumns:
    vocabulary = spec.vocabulary
    before, after = (
        {id: vocabulary.attributes_of(one) for id, one in objects_by_id(row, frame).items()}
        for frame in FRAMES
    )
    edits = [_record(spec, row, site) for site in sites]
    target, what = sites[0] if sites else (-1, NO_EDIT)
    edited: Attributes | None = before.get(target, after.get(target))
    others = [kind for id, kind in before.items() if id != target]
    kept = [id for id in before if id in after]
    columns = EditColumns(
        edited_object=list(before).index(target) if target in before else -1,
        edit_factor=vocabulary.edit_factors.index(NO_EDIT if what in SCENE_EDITS else what),
        old_value=edits[0]["old_value"] if edits else NO_EDIT,
        new_value=edits[0]["new_value"] if edits else NO_EDIT,
        ood_core=split in spec.subsets
        and vocabulary.is_core(map(before.__getitem__, kept), map(after.__getitem__, kept)),
        num_objects=len(before),
        distractor_overlap=max((shared_values(edited, one) for one in others if edited), default=0),
    )
    if not spec.first_release_columns:
        columns["edits"] = edits
    return columns


def _record(spec: Spec, row: Row, site: Site) -> EditRecord:
    id, what = site

    def value(frame: str) -> str:
        if what == VIEWPOINT:
            return f"{Camera(tuple(row[f'camera_{frame}'])).azimuth:.2f}"
        if (stored := objects_by_id(row, frame).get(id)) is None:
            return NO_EDIT
        if what == MOVE:
            return "{:.3f}, {:.3f}".format(*stored["position"])
        if what in SCENE_EDITS:
            return describe_object(spec, stored)
        return spec.factors[what][stored[what]]

    kind = what if what in SCENE_EDITS else ATTRIBUTE
    factor = {ATTRIBUTE: what, MOVE: "position", VIEWPOINT: "azimuth"}.get(kind, NO_EDIT)
    old, new = map(value, FRAMES)
    return EditRecord(kind=kind, object=id, factor=factor, old_value=old, new_value=new)


def occlusion_level(row: Row, sites: Sequence[Site]) -> str:
    """How hidden an edited object is at worst; where there is none, any object."""
    edited = {id for id, _ in sites} - {-1}
    seen = min(
        thing["visibility"]
        for frame in FRAMES
        for id, thing in objects_by_id(row, frame).items()
        if id in edited or not edited
    )
    return "low" if seen >= 0.95 else "medium" if seen >= 0.7 else "high"
