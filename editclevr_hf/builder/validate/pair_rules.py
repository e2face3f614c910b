"""The rules of EditCLEVR rows and splits. Imported rows answer only for what their makers claim."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.builder.validate.frame_rules import (
    Violations,
    check_boxes,
    check_layout,
    check_pictures,
)
from editclevr_hf.data.columns import Row, attributes_of
from editclevr_hf.data.manifest import AUTHORS, Settings
from editclevr_hf.data.pair_rows import describe_edit, occlusion_level, scene_of
from editclevr_hf.scenes.clevr import CLEVR, COLORS, CONDITIONS
from editclevr_hf.scenes.layout import OBJECT_COUNTS
from editclevr_hf.specs.pairs import EDIT_FACTORS, FRAMES, NO_EDIT, SPLITS, VISIBILITY


def check_row(split: str, row: Row, settings: Settings) -> Violations:
    malformed = [
        (rule, f"{frame}: {found}")
        for frame in FRAMES
        for rule, found in check_pictures(
            row[f"image_{frame}"], row[f"mask_{frame}"], row[f"objects_{frame}"]
        )
    ]
    counts = [len(row[f"objects_{frame}"]) for frame in FRAMES]
    if counts[0] != counts[1] or not -1 <= row["edited_object"] < counts[0]:
        malformed.append(("single edit", f"object {row['edited_object']} of {counts} is edited"))
    yield from malformed
    if malformed:
        return
    yield from _check_edit(split, row, settings)
    if settings.engine != AUTHORS:
        yield from _check_rendering(row, settings)
    for frame in FRAMES:
        for rule, found in _check_frame(split, row, frame, settings):
            yield rule, f"{frame}: {found}"


def _check_edit(split: str, row: Row, settings: Settings) -> Violations:
    plan, target, factor = SPLITS[split], row["edited_object"], EDIT_FACTORS[row["edit_factor"]]
    pairs = list(enumerate(zip(row["objects_before"], row["objects_after"], strict=True)))
    changed = [
        (i, name) for i, (old, new) in pairs for name in CLEVR.factors if old[name] != new[name]
    ]
    if changed != ([] if factor == NO_EDIT else [(target, factor)]):
        yield "single edit", f"the edit is {factor} of object {target}, but {changed} changed"
    if (factor == NO_EDIT) != (plan.suite == "no_edit") or (factor == NO_EDIT) != (target == -1):
        yield "single edit", f"a {plan.suite} row edits {factor} of object {target}"
    for index, (old, new) in pairs:
        if not np.allclose(old["position"][:2], new["position"][:2], atol=1e-4):
            yield "same layout", f"object {index} moved"
    expected = describe_edit(row, target, factor)
    expected |= {"suite": plan.suite, "condition": plan.condition, "engine": settings.engine}
    if settings.engine != AUTHORS:
        expected |= {"occlusion": occlusion_level(row), "samples": settings.samples}
    for column, value in expected.items():
        if row[column] != value:
            yield "derived column", f"{column} is {row[column]!r}, and should be {value!r}"
    shared, needed = expected["distractor_overlap"], 2 if settings.engine == AUTHORS else 3
    if plan.suite == "hard_distractor" and shared < needed:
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


def _check_frame(split: str, row: Row, frame: str, settings: Settings) -> Violations:
    image, mask, objects = (row[f"{part}_{frame}"] for part in ("image", "mask", "objects"))
    condition = SPLITS[split].condition
    for index, thing in enumerate(objects):
        kind = attributes_of(CLEVR, thing)
        if not CONDITIONS[condition].allows(kind):
            yield "CoGenT", f"condition {condition} has no {kind['color']} {kind['shape']}"
        if settings.engine != AUTHORS and not _looks(image[mask == index + 1], kind["color"]):
            yield "pixel colour", f"object {index} does not look {kind['color']}"
    if row["masks_suspect"] and settings.engine == AUTHORS:
        return
    yield from check_boxes(mask, objects)
    if settings.engine != AUTHORS:
        yield from check_layout(scene_of(row, frame), mask, objects, VISIBILITY)


def _looks(pixels: NDArray[Any], color: str) -> bool:
    """Whether the hue is near the colour's. Loose, since metal mirrors its neighbours."""
    if color == "gray" or not len(pixels):
        return True
    seen, paint = (rgb - rgb.mean() for rgb in (pixels.mean(axis=0), np.array(COLORS[color])))
    return bool(seen @ paint > 0.5 * np.linalg.norm(seen) * np.linalg.norm(paint))


def check_split(split: str, rows: Sequence[Row], settings: Settings) -> Violations:
    if settings.engine == AUTHORS:
        return
    edits = [NO_EDIT] if SPLITS[split].suite == "no_edit" else list(CLEVR.factors)
    cells = Counter({(factor, count): 0 for factor in edits for count in OBJECT_COUNTS})
    for row in rows:
        cells[EDIT_FACTORS[row["edit_factor"]], row["num_objects"]] += 1
        if max(cells.values()) - min(cells.values()) > 1:
            yield "balance", f"edit factors by object counts are uneven up to {row['pair_id']}"
            return
