"""The captions and the questions of one pair, from its row. Every route to them comes here."""

from collections.abc import Mapping, Sequence
from random import Random
from typing import Any

import numpy as np

from editclevr_hf.data.inputs import as_array, as_records
from editclevr_hf.data.positions import camera_of, layout_of
from editclevr_hf.data.references import label_names, named_objects
from editclevr_hf.data.schema import Row
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.registry import kind_named
from editclevr_hf.edits.viewpoint import VIEWPOINT
from editclevr_hf.language.captions import pair_captions
from editclevr_hf.language.pair_facts import FrameFacts, PairFacts, Relation, clear_relations
from editclevr_hf.language.pair_questions import pair_questions
from editclevr_hf.language.programs import as_stored
from editclevr_hf.scenes.edits import FRAMES, MOVE, SWAP
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.worlds import Vocabulary

# All that is read of a row, beside its `Truth`.
COLUMNS = (
    "pair_id",
    "objects_before",
    "objects_after",
    "camera_before",
    "camera_after",
    "masks_suspect",
)
_MIN_VISIBILITY = 0.5
_MIN_PIXELS_IF_IMPORTED = 200  # about half of a small object at the back
# The authors' rows have no camera. Theirs is jittered by up to this many radians from the studio's.
_UNKNOWN_CAMERA_ERROR = 0.075


def captions_of(
    row: Mapping[str, Any], truth: Truth, vocabulary: Vocabulary, seed: int = 0
) -> tuple[str, str]:
    """Return the captions of the before and the after frame. Both are empty if there are none."""
    return pair_captions(_pair_facts(row, truth, vocabulary), _rng("captions", seed, row))


def questions_of(
    row: Mapping[str, Any], truth: Truth, vocabulary: Vocabulary, seed: int = 0
) -> list[Row]:
    """Return the entries of a pair's column `questions`."""
    if row.get("masks_suspect"):  # an object is wholly hidden, and the row does not say which
        return []
    rng = _rng("pair questions", seed, row)
    return [
        {
            "question": question.text(rng),
            "program": as_stored(question.program),
            "answer_before": question.answer_before,
            "answer_after": question.answer_after,
        }
        for question in pair_questions(_pair_facts(row, truth, vocabulary), rng)
    ]


def _rng(purpose: str, seed: int, row: Mapping[str, Any]) -> Random:
    return Random(int(digest_of(purpose, seed, row.get("pair_id")), 16))


def _pair_facts(row: Mapping[str, Any], truth: Truth, vocabulary: Vocabulary) -> PairFacts:
    """Gather what words about a pair may rest on."""
    # After a shift of hue, say, an object that is labelled red may not look red.
    blurred = {kind_named(edit.kind).blurred_factor for edit in truth.edits}
    factors = {name: values for name, values in vocabulary.factors.items() if name not in blurred}

    def nameable(kind: Attributes) -> Attributes:
        return {factor: kind[factor] for factor in factors}

    layout = layout_of(row)
    frames = []
    for frame in FRAMES:
        objects = [nameable(label_names(ids, vocabulary)) for ids in getattr(truth, frame)]
        count = len(objects)  # a batch pads the row's own lists
        relations = _relations(row, frame, getattr(layout, frame)[:count]) if layout else set()
        frames.append(FrameFacts(objects, relations, _hardly_seen(row, frame, count)))
    before, after = frames

    old, new = ([nameable(kind) for kind in kinds] for kinds in named_objects(truth, vocabulary))
    return PairFacts(
        factors=factors,
        before=before,
        after=after,
        changed=[change for change in zip(old, new, strict=True) if change[0] != change[1]],
        moved=[old[index] for index in truth.moved],
        removed=[old[index] for index in np.flatnonzero(truth.removed)],
        added=[new[index] for index in np.flatnonzero(truth.added)],
        is_swap=len(truth.edits) == 2 and bool(kind_named(SWAP).select(truth.edits)),
        is_rearranged=any(edit.kind in (MOVE, VIEWPOINT) for edit in truth.edits),
    )


def _relations(row: Mapping[str, Any], frame: str, places: Floats) -> set[Relation]:
    """Return a frame's clear relations, as its own camera sees them."""
    has_camera = as_array(row.get(f"camera_{frame}", ())).size == 3
    x, y, z = _in_single_precision(camera_of(row, frame).position).tolist()
    camera_error = 0 if has_camera else _UNKNOWN_CAMERA_ERROR
    return clear_relations(_in_single_precision(places), Camera((x, y, z)), camera_error)


def _in_single_precision(values: Floats | Sequence[float]) -> Floats:
    """Round numbers as the formats numpy and torch do, so that all formats get the same words."""
    return np.asarray(values, np.float32).astype(np.float64)


def _hardly_seen(row: Mapping[str, Any], frame: str, count: int) -> frozenset[int]:
    """Return the indices of the objects that are mostly hidden."""
    objects = as_records(row[f"objects_{frame}"])[:count]
    is_imported = row.get(f"camera_{frame}") == []
    return frozenset(
        index for index, thing in enumerate(objects) if _is_hardly_seen(thing, is_imported)
    )


def _is_hardly_seen(thing: Mapping[str, Any], is_imported: bool) -> bool:
    visibility, box = thing.get("visibility"), thing.get("bbox")
    if visibility is None or visibility < 0:  # unknown
        return False
    if is_imported and box is not None:
        # The authors' `visibility` is the share of its box that an object's mask fills.
        left, top, right, bottom = box
        if round(visibility * (right - left) * (bottom - top), 1) < _MIN_PIXELS_IF_IMPORTED:
            return True
    return bool(visibility < _MIN_VISIBILITY)
