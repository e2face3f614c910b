"""The rules of pairs and their splits. Imported rows answer only for what their makers claim."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.builder.validate.frame_rules import (
    Violations,
    check_boxes,
    check_layout,
    check_passes,
    check_pictures,
)
from editclevr_hf.data.manifest import Imported, Origin, Settings
from editclevr_hf.data.pair_rows import (
    describe_edits,
    describe_split,
    occlusion_level,
    scene_of,
    sites_of,
)
from editclevr_hf.data.schema import Row
from editclevr_hf.scenes.edits import FRAMES, NO_EDIT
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
    counts = [len(row[f"objects_{frame}"]) for frame in FRAMES]
    if counts[0] != counts[1] or not -1 <= row["edited_object"] < counts[0]:
        malformed.append(("single edit", f"object {row['edited_object']} of {counts} is edited"))
    yield from malformed
    if malformed:
        return
    yield from _check_edits(spec, split, row, origin)
    if isinstance(origin, Settings):
        yield from _check_rendering(row, origin)
    for frame in FRAMES:
        for rule, found in _check_frame(spec, split, row, frame, origin):
            yield rule, f"{frame}: {found}"


def _check_edits(spec: Spec, split: str, row: Row, origin: Origin) -> Violations:
    plan, sites = spec.splits[split], sites_of(spec, row)
    pairs = list(enumerate(zip(row["objects_before"], row["objects_after"], strict=True)))
    changed = [
        (i, name) for i, (old, new) in pairs for name in spec.factors if old[name] != new[name]
    ]
    rule = "single edit" if plan.edits_per_pair == 1 else "edits"
    if sorted(changed) != sorted(sites):
        yield rule, f"the edits are {sites}, but {changed} changed"
    kinds = [factor for _, factor in sites] or [NO_EDIT]
    if not set(kinds) <= set(spec.edits_of(split)) or len(sites) not in (0, plan.edits_per_pair):
        yield rule, f"a row of {split} has the edits {kinds}"
    for index, (old, new) in pairs:
        if not np.allclose(old["position"][:2], new["position"][:2], atol=1e-4):
            yield "same layout", f"object {index} moved"
        if {old.get("id", index), new.get("id", index)} != {index}:
            yield "object id", f"object {index} has the ids {old['id']} and {new['id']}"
        if (
            plan.target
            and index in dict(sites)
            and not spec.types[split].target_world.allows(spec.vocabulary.attributes_of(new))
        ):
            yield "target", f"the edit makes object {index} none of the split's targets"
    expected: Row = {
        **describe_edits(spec, split, row, sites),
        **describe_split(spec, split),
        "engine": origin.engine,
    }
    if isinstance(origin, Settings):
        expected |= {"occlusion": occlusion_level(row), "samples": origin.samples}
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


def _check_rendering(row: Row, settings: Settings) -> Violations:
    shared = settings.noise == "shared"
    if (row["seed_before"] == row["seed_after"]) != shared:
        yield "render seed", f"the frames' seeds are not those of {settings.noise} noise"
    moved = any(row[f"{part}_before"] != row[f"{part}_after"] for part in ("camera", "lights"))
    repeats = shared and not moved and row["edited_object"] < 0
    if np.array_equal(row["image_before"], row["image_after"]) and not repeats:
        yield "render seed", "both frames have the same pixels"
    if moved and not settings.noop_jitter:
        yield "same layout", "the camera or the lights moved"
    turns = [[thing["rotation"] for thing in row[f"objects_{frame}"]] for frame in FRAMES]
    if turns[0] != turns[1]:
        yield "same layout", "an object turned"


def _check_frame(spec: Spec, split: str, row: Row, frame: str, origin: Origin) -> Violations:
    image, mask, objects = (row[f"{part}_{frame}"] for part in ("image", "mask", "objects"))
    for index, kind in enumerate(map(spec.vocabulary.attributes_of, objects)):
        if not spec.types[split].world.allows(kind):
            rule = "CoGenT" if spec.is_built_in else "excluded type"
            yield rule, f"object {index} is a {' '.join(kind.values())}, which {split} excludes"
    if not (row["masks_suspect"] and isinstance(origin, Imported)):
        yield from check_boxes(mask, objects)
    if isinstance(origin, Settings):
        scene = scene_of(spec, row, frame)
        yield from check_layout(spec, scene, mask, objects)
        yield from check_passes(scene, mask, {name: row[f"{name}_{frame}"] for name in spec.passes})
        for index, thing in enumerate(scene.objects):
            # In a crowd, or in a user's dark colours, metal shows mostly its neighbours.
            judged = spec.is_built_in or thing.body.material.gloss < 1
            if judged and not _looks_like(image[mask == index + 1], thing.body.material):
                yield "pixel colour", f"object {index} does not look {thing.attributes['color']}"


def _looks_like(pixels: NDArray[Any], material: Material) -> bool:
    """Whether the hue is near the material's, if that has a clear one and enough is seen."""
    if np.ptp(material.color) < 0.3 or len(pixels) < 40:
        return True
    seen, paint = (rgb - rgb.mean() for rgb in (pixels.mean(axis=0), np.array(material.color)))
    return bool(seen @ paint > 0.5 * np.linalg.norm(seen) * np.linalg.norm(paint))


def check_balance(spec: Spec, split: str, rows: Sequence[Row]) -> Violations:
    cells = Counter({(edit, n): 0 for edit in spec.edits_of(split) for n in spec.counts_of(split)})
    for row in rows:
        cells[spec.vocabulary.edit_factors[row["edit_factor"]], row["num_objects"]] += 1
        if max(cells.values()) - min(cells.values()) > 1:
            yield "balance", f"edit factors by object counts are uneven up to {row['pair_id']}"
            return
