"""What a result is broken down by, read from a pair's row."""

from collections import ChainMap

from editclevr_hf.data.old_rows import is_standard
from editclevr_hf.data.schema import Row
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.edits.registry import EDIT_KINDS, EDIT_TAGS, grouped_by_kind
from editclevr_hf.scenes.edits import NO_EDIT
from editclevr_hf.specs.worlds import Vocabulary

_OF_ANY_EDIT = {"edit_factor": "edit", "num_edits": "edits", "num_edited_objects": "edited objects"}
_OF_THE_SCENE = {"num_objects": "objects", "occlusion": "occlusion"}
# Each tag's title. A ChainMap copies nothing, so it also has the tags of kinds of edit that are
# registered later. It lists its last map first.
TAGS = ChainMap(_OF_THE_SCENE, EDIT_TAGS, _OF_ANY_EDIT)


def tags_of(row: Row, truth: Truth, vocabulary: Vocabulary) -> dict[str, str]:
    """Return the pair's value of each tag that applies to it."""
    named = {edit.factor if edit.kind == ATTRIBUTE else edit.kind for edit in truth.edits}
    edits = [name for name in (*vocabulary.factors, *EDIT_KINDS) if name in named]
    tags = {
        "edit_factor": "+".join(edits) or NO_EDIT,
        "num_objects": str(len(truth.before)),
        "occlusion": row["occlusion"],
    }
    if truth.changes_attributes and not is_standard(row):  # a standard pair has one of each
        tags["num_edits"] = str(truth.changed.sum())
        tags["num_edited_objects"] = str(truth.edited.sum())
    for kind, records in grouped_by_kind(truth.edits):
        tags |= kind.tags(records)
    return tags
