"""What a result is broken down by, read from a pair's row."""

import math
from itertools import compress

from editclevr_hf.data.positions import camera_of, layout_of
from editclevr_hf.data.schema import Row
from editclevr_hf.data.truth import Truth
from editclevr_hf.scenes.edits import ADD, MOVE, NO_EDIT, REMOVE, VIEWPOINT
from editclevr_hf.specs.worlds import Vocabulary

TAGS = {
    "edit_factor": "edit",
    "num_edits": "edits",
    "num_edited_objects": "edited objects",
    "distance": "distance moved",
    "angle": "degrees of orbit",
    "num_objects": "objects",
    "occlusion": "occlusion",
}
_DISTANCE_STEP, _ANGLE_STEP = 2, 10


def tags_of(row: Row, truth: Truth, vocabulary: Vocabulary) -> dict[str, str]:
    """A tag that does not apply to the pair is absent."""
    others = {
        MOVE: truth.moved,
        ADD: truth.added.any(),
        REMOVE: truth.removed.any(),
        VIEWPOINT: truth.new_view,
    }
    edits = compress([*vocabulary.factors, *others], [*truth.changed.any(axis=0), *others.values()])
    tags = {
        "edit_factor": "+".join(edits) or NO_EDIT,
        "num_objects": str(len(truth.before)),
        "occlusion": row["occlusion"],
    }
    if "edits" in row and truth.changes_attributes:
        tags["num_edits"] = str(truth.changed.sum())
        tags["num_edited_objects"] = str(truth.edited.sum())
    if truth.moved and (layout := layout_of(row)):
        old, new = truth.align(layout.before, layout.after)
        tags["distance"] = _band(
            max(math.dist(old[i], new[i]) for i in truth.moved), _DISTANCE_STEP
        )
    if truth.new_view:
        turn = camera_of(row, "after").azimuth - camera_of(row, "before").azimuth
        tags["angle"] = _band(abs(turn), _ANGLE_STEP)
    return tags


def _band(value: float, step: int) -> str:
    start = int(value // step) * step
    return f"{start} to {start + step}"
