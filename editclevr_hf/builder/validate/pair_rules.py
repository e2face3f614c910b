"""The rules of pairs and their splits. Imported rows answer only for what their makers claim."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.builder.validate.edit_rules import check_edits
from editclevr_hf.builder.validate.frame_rules import (
    Violations,
    check_boxes,
    check_layout,
    check_passes,
    check_pictures,
)
from editclevr_hf.data.edit_columns import describe_edits, objects_by_id, occlusion_level, sites_of
from editclevr_hf.data.manifest import Imported, Origin, Settings
from editclevr_hf.data.pair_rows import describe_split, scene_of
from editclevr_hf.data.schema import Row
from editclevr_hf.scenes.edits import FRAMES, VIEWPOINT, Site
from editclevr_hf.scenes.materials import Material
from editclevr_hf.specs.spec import Spec

_AUTHORS_DISTRACTOR = 2


def check_row(spec: Spec, split: str, row: Row, origin: Origin) -> Violations:
    malformed = [
        (rule, f"{frame}: {found}")
        for frame in FRAMES
        for rule, found in check_pictures(
            spec, split, *(row[f"{part}_{frame}"] for part in ("image", "mask", "objects"))
        )
    ]
    malformed += _check_ids(spec, split, row)
    yield from malformed
    if malformed:
        return
    yield from check_edits(spec, split, row)
    yield from _check_columns(spec, split, row, origin)
    if isinstance(origin, Settings):
        yield from _check_rendering(row, origin, sites_of(spec, row))
    for frame in FRAMES:
        for rule, found in _check_frame(spec, split, row, frame, origin):
            yield rule, f"{frame}: {found}"


def _check_ids(spec: Spec, split: str, row: Row) -> Violations:
    counts = [len(row[f"objects_{frame}"]) for frame in FRAMES]
    before, after = (list(objects_by_id(row, frame)) for frame in FRAMES)
    if spec.changes_counts(split):
        same_order = [id for id in before if id in after] == [id for id in after if id in before]
        sound = same_order and [len(before), len(after)] == counts
    else:
        sound = before == list(range(counts[0])) and after == list(range(counts[1]))
    if not sound:
        yield "object id", f"the frames' objects have the ids {before} and {after}"
    elif (counts[0] != counts[1] and not spec.changes_counts(split)) or not (
        -1 <= row["edited_object"] < counts[0]
    ):
        yield "single edit", f"object {row['edited_object']} of {counts} is edited"


def _check_columns(spec: Spec, split: str, row: Row, origin: Origin) -> Violations:
    plan, sites = spec.splits[split], sites_of(spec, row)
    expected: Row = {
        **describe_edits(spec, split, row, sites),
        **describe_split(spec, split),
        "engine": origin.engine,
    }
    if isinstance(origin, Settings):
        expected |= {"occlusion": occlusion_level(row, sites), "samples": origin.samples}
    if "world" in row:
        expected["world"] = spec.world_json
    for column, value in expected.items():
        if row[column] != value:
            yield "derived column", f"{column} is {row[column]!r}, and should be {value!r}"
    needed = (
        min(plan.distractor, _AUTHORS_DISTRACTOR)
        if isinstance(origin, Imported)
        else plan.distractor
    )
    if sites and expected["distractor_overlap"] < needed:
        yield "hard distractor", f"no other object shares {needed} of the target's attributes"


def _check_rendering(row: Row, settings: Settings, sites: Sequence[Site]) -> Violations:
    shared = settings.noise == "shared"
    if (row["seed_before"] == row["seed_after"]) != shared:
        yield "render seed", f"the frames' seeds are not those of {settings.noise} noise"
    moved = any(row[f"{part}_before"] != row[f"{part}_after"] for part in ("camera", "lights"))
    repeats = shared and not moved and not sites
    if np.array_equal(row["image_before"], row["image_after"]) and not repeats:
        yield "render seed", "both frames have the same pixels"
    lights_moved = row["lights_before"] != row["lights_after"]
    orbits = any(what == VIEWPOINT for _, what in sites)
    if lights_moved if orbits else moved and (bool(sites) or not settings.noop_jitter):
        yield "same layout", "the camera or the lights moved"
    before, after = (objects_by_id(row, frame) for frame in FRAMES)
    if any(one["rotation"] != after.get(id, one)["rotation"] for id, one in before.items()):
        yield "same layout", "an object turned"


def _check_frame(spec: Spec, split: str, row: Row, frame: str, origin: Origin) -> Violations:
    image, mask, objects = (row[f"{part}_{frame}"] for part in ("image", "mask", "objects"))
    types, sites = spec.types[split], sites_of(spec, row)
    # A target may lie outside the split's own types. An object that moves or goes is one all along.
    targets = {id for id, what in sites if frame == "after" or what not in spec.factors}
    for index, (id, stored) in enumerate(objects_by_id(row, frame).items()):
        kind = spec.vocabulary.attributes_of(stored)
        if not (types.world.allows(kind) or (id in targets and types.target_world.allows(kind))):
            rule = "CoGenT" if spec.is_built_in and spec.world == "clevr" else "excluded type"
            yield rule, f"object {index} is a {' '.join(kind.values())}, which {split} excludes"
    if not (row["masks_suspect"] and isinstance(origin, Imported)):
        yield from check_boxes(mask, objects)
    if isinstance(origin, Settings):
        scene = scene_of(spec, row, frame)
        yield from check_layout(
            spec, scene, mask, objects, max(len(row[f"objects_{f}"]) for f in FRAMES)
        )
        yield from check_passes(scene, mask, {name: row[f"{name}_{frame}"] for name in spec.passes})
        for index, thing in enumerate(scene.objects):
            # In a crowd, or in a user's dark colours, metal shows mostly its neighbours.
            judged = spec.is_built_in or thing.body.material.gloss < 1
            if (
                judged
                and "color" in thing.attributes
                and not _looks_like(image[mask == index + 1], thing.body.material)
            ):
                yield "pixel colour", f"object {index} does not look {thing.attributes['color']}"


def _looks_like(pixels: NDArray[Any], material: Material) -> bool:
    """Whether the hue is near the material's, if that has a clear one and enough is seen."""
    if np.ptp(material.color) < 0.3 or len(pixels) < 40:
        return True
    seen, paint = (rgb - rgb.mean() for rgb in (pixels.mean(axis=0), np.array(material.color)))
    return bool(seen @ paint > 0.5 * np.linalg.norm(seen) * np.linalg.norm(paint))
