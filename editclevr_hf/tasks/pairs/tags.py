"""What a result is broken down by, read from a pair's row."""

from collections import ChainMap

from editclevr_hf.data.old_rows import is_standard
from editclevr_hf.data.schema import Row
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.edits.registry import EDIT_KINDS, EDIT_TAGS, grouped_by_kind
from editclevr_hf.edits.viewpoint import VIEWPOINT
from editclevr_hf.scenes.edits import NO_EDIT, NO_OBJECT
from editclevr_hf.specs.spec import Spec

_OF_ANY_EDIT = {"edit_factor": "edit", "num_edits": "edits", "num_edited_objects": "edited objects"}
_OF_THE_SCENE = {"num_objects": "objects", "occlusion": "occlusion"}
# Each tag's title. A ChainMap copies nothing, so it also has the tags of kinds of edit that are
# registered later. It lists its last map first.
TAGS = ChainMap(_OF_THE_SCENE, EDIT_TAGS, _OF_ANY_EDIT)


def tags_of(row: Row, truth: Truth, spec: Spec, split: str) -> dict[str, str]:
    """Return the pair's value of each tag that applies to it."""
    named = {edit.factor if edit.kind == ATTRIBUTE else edit.kind for edit in truth.edits}
    if spec.splits[split].orbit:  # the camera then turns in every pair, on top of its edits
        named.discard(VIEWPOINT)
    edits = [name for name in (*spec.factors, *EDIT_KINDS) if name in named]
    tags = {
        "edit_factor": "+".join(edits) or NO_EDIT,
        "num_objects": str(len(truth.before)),
        "occlusion": row["occlusion"],
    }
    may_have_several = spec.splits[split].edits_per_pair != (1, 1)
    if may_have_several or (truth.changes_attributes and not is_standard(row)):
        tags["num_edits"] = str(sum(edit.object != NO_OBJECT for edit in truth.edits))
        tags["num_edited_objects"] = str(truth.edited.sum())
    for kind, records in grouped_by_kind(truth.edits):
        tags |= kind.tags(records)
    return tags
