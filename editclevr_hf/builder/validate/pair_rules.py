"""The rules of a stored pair. Imported rows answer only for what their makers claim."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.builder.validate.edit_rules import check_after_frame, check_edits
from editclevr_hf.builder.validate.frame_rules import (
    Violations,
    check_boxes,
    check_layout,
    check_passes,
    check_pictures,
)
from editclevr_hf.data.edit_columns import describe_edits, occlusion_level
from editclevr_hf.data.manifest import Imported, Origin, Settings
from editclevr_hf.data.pair_rows import describe_split, restore_pair, scene_of, standard_flag
from editclevr_hf.data.schema import Row
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import FRAMES, Pair
from editclevr_hf.scenes.layout import MAX_SPARSE_OBJECTS
from editclevr_hf.scenes.materials import Material
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.specs.spec import Spec

_AUTHORS_DISTRACTOR = 2
# A hue is judged only where the paint's channels differ by this much, on this many pixels.
_LEAST_SATURATION, _LEAST_PIXELS = 0.3, 40
_LEAST_HUE_COSINE = 0.5


def check_row(spec: Spec, split: str, row: Row, origin: Origin) -> Violations:
    """Yield each rule that a decoded pair breaks."""
    malformed = [*_check_formats(spec, split, row), *_check_ids(spec, split, row)]
    if malformed:
        yield from malformed
        return
    try:
        pair = restore_pair(spec, row)
    except InputError as error:
        yield "edits", str(error)
        return

    stored_after = scene_of(spec, row, "after")
    generated = isinstance(origin, Settings)
    unexplained = list(check_after_frame(pair, stored_after, has_rotations=generated))
    yield from unexplained
    yield from check_edits(spec, split, pair)
    yield from _check_columns(spec, split, row, pair, origin)
    if isinstance(origin, Settings):
        yield from _check_rendering(spec, split, row, pair, origin)
    # Only the edits tell of a slight change of size or colour, so the scene that they make is used.
    scenes = pair.before, stored_after if unexplained else pair.after
    for frame, scene in zip(FRAMES, scenes, strict=True):
        violations = [
            *_check_types(spec, split, pair, frame, scene),
            *_check_frame(spec, split, row, frame, scene, origin),
        ]
        for rule, found in violations:
            yield rule, f"{frame}: {found}"


def _check_formats(spec: Spec, split: str, row: Row) -> Violations:
    for frame in FRAMES:
        image, mask, objects = row[f"image_{frame}"], row[f"mask_{frame}"], row[f"objects_{frame}"]
        for rule, found in check_pictures(spec, split, image, mask, objects):
            yield rule, f"{frame}: {found}"


def _check_ids(spec: Spec, split: str, row: Row) -> Violations:
    before = [thing["id"] for thing in row["objects_before"]]
    after = [thing["id"] for thing in row["objects_after"]]
    if spec.changes_counts(split):
        distinct = len(set(before)) == len(before) and len(set(after)) == len(after)
        same_order = [id for id in before if id in after] == [id for id in after if id in before]
        sound = distinct and same_order
    else:
        sound = before == list(range(len(before))) and after == list(range(len(after)))
    if not sound:
        yield "object id", f"the frames' objects have the ids {before} and {after}"


def _check_columns(spec: Spec, split: str, row: Row, pair: Pair, origin: Origin) -> Violations:
    """Check the columns that follow from the others, and the split's distractor."""
    records = pair.records()
    expected: Row = {
        **describe_edits(spec, split, row, records),
        **describe_split(spec, split),
        "engine": origin.engine,
        "world": spec.world_json,
    }
    if isinstance(origin, Settings):
        expected |= {"occlusion": occlusion_level(row, records), "samples": origin.samples}
    # The last bit of an angle or a length differs between machines.
    for record, stored in zip(expected["edits"], row["edits"], strict=True):
        if math.isclose(record["amount"], stored["amount"], abs_tol=1e-9):
            record["amount"] = stored["amount"]
    for column, value in expected.items():
        if row[column] != value:
            yield "derived column", f"{column} is {row[column]!r}, and should be {value!r}"
    standard = standard_flag(spec, split)
    if any(thing["standard"] != standard for frame in FRAMES for thing in row[f"objects_{frame}"]):
        yield "derived column", f"each object's standard should be {standard}"

    needed = spec.splits[split].distractor
    if isinstance(origin, Imported):
        needed = min(needed, _AUTHORS_DISTRACTOR)
    if records and expected["distractor_overlap"] < needed:
        yield "hard distractor", f"no other object shares {needed} of the target's attributes"


def _check_rendering(
    spec: Spec, split: str, row: Row, pair: Pair, settings: Settings
) -> Violations:
    noise = "fresh" if spec.has_own_noise(split) else settings.noise
    shared = noise == "shared"
    if (row["seed_before"] == row["seed_after"]) != shared:
        yield "render seed", f"the frames' seeds are not those of {noise} noise"
    jittered = pair.studio_after is not None
    may_repeat = shared and not jittered and not pair.edits
    if np.array_equal(row["image_before"], row["image_after"]) and not may_repeat:
        yield "render seed", "both frames have the same pixels"
    if spec.plan_of(split).jitter:
        if not jittered:
            yield "jitter", "the camera and the lights are where they were"
    elif jittered and (pair.edits or not settings.noop_jitter):
        yield "same layout", "the camera or the lights moved"


def _check_types(spec: Spec, split: str, pair: Pair, frame: str, scene: Scene) -> Violations:
    """Check that each object is of a type that the split allows."""
    types = spec.types[split]
    # A target may lie outside the split's own types. An object becomes one by an edit of its
    # attributes; with any other edit, it is one all along.
    targets = {
        record.object for record in pair.records() if frame == "after" or record.kind != ATTRIBUTE
    }
    for index, thing in enumerate(scene.objects):
        is_target = thing.id in targets and types.target_world.allows(thing.attributes)
        if not is_target and not types.world.allows(thing.attributes):
            name = " ".join(thing.attributes.values())
            yield "excluded type", f"object {index} is a {name}, which {split} excludes"


def _check_frame(
    spec: Spec, split: str, row: Row, frame: str, scene: Scene, origin: Origin
) -> Violations:
    image, mask, objects = row[f"image_{frame}"], row[f"mask_{frame}"], row[f"objects_{frame}"]
    if isinstance(origin, Imported):
        if not row["masks_suspect"]:
            yield from check_boxes(mask, objects)
        return
    yield from check_boxes(mask, objects)
    laid_out = max(len(row["objects_before"]), len(row["objects_after"]))
    plan = spec.plan_of(split)
    gap_only = plan.combines_edits or laid_out > MAX_SPARSE_OBJECTS
    yield from check_layout(spec, scene, mask, objects, gap_only=gap_only, rule=plan.visibility)
    yield from check_passes(scene, mask, {name: row[f"{name}_{frame}"] for name in spec.passes})
    for index, thing in enumerate(scene.objects):
        material = thing.body.material
        # In a crowd, or in a user's dark colours, metal shows mostly its neighbours.
        shows_own_color = material.gloss < 1 or (spec.is_built_in and not gap_only)
        judged = "color" in thing.attributes and shows_own_color
        if judged and not _looks_like(image[mask == index + 1], material):
            yield "pixel colour", f"object {index} does not look {thing.attributes['color']}"


def _looks_like(pixels: NDArray[Any], material: Material) -> bool:
    """Tell whether the hue is near the material's, if that has a clear one and enough is seen."""
    if np.ptp(material.color) < _LEAST_SATURATION or len(pixels) < _LEAST_PIXELS:
        return True
    seen, paint = pixels.mean(axis=0), np.array(material.color)
    seen, paint = seen - seen.mean(), paint - paint.mean()
    return bool(seen @ paint > _LEAST_HUE_COSINE * np.linalg.norm(seen) * np.linalg.norm(paint))
