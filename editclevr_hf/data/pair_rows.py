"""The EditCLEVR row: its schema, and the way from a planned pair to a row and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from datasets import ClassLabel, Features, Image, List, Value

from editclevr_hf.data.columns import (
    POINT,
    Row,
    attributes_of,
    describe_objects,
    describe_studio,
    encode_row,
    objects_feature,
    restore_objects,
)
from editclevr_hf.data.manifest import Settings
from editclevr_hf.errors import InputError
from editclevr_hf.render.frame import Renderer
from editclevr_hf.scenes.clevr import CLEVR, is_core_edit
from editclevr_hf.scenes.scene import Edit, Pair, Scene
from editclevr_hf.scenes.studio import CLEVR_STUDIO
from editclevr_hf.scenes.world import shared_values
from editclevr_hf.specs.pairs import EDIT_FACTORS, FRAMES, NO_EDIT, Split, pair_id, plan_pair


def _per_frame(name: str, feature: Any) -> dict[str, Any]:
    return {f"{name}_{frame}": feature for frame in FRAMES}


FEATURES = Features(
    {
        "pair_id": Value("string"),
        "suite": Value("string"),
        **_per_frame("image", Image()),
        **_per_frame("mask", Image()),
        **_per_frame("objects", objects_feature(CLEVR)),
        "edited_object": Value("int32"),
        "edit_factor": ClassLabel(names=list(EDIT_FACTORS)),
        "old_value": Value("string"),
        "new_value": Value("string"),
        "condition": Value("string"),
        "ood_core": Value("bool"),
        "num_objects": Value("int32"),
        "occlusion": Value("string"),
        "distractor_overlap": Value("int32"),
        "masks_suspect": Value("bool"),
        "engine": Value("string"),
        "samples": Value("int32"),
        **_per_frame("camera", POINT),
        **_per_frame("lights", List(POINT)),
        **_per_frame("seed", Value("int64")),
        "checksum": Value("string"),
    }
)


def make_row(split: Split, index: int, settings: Settings, renderer: Renderer) -> Row:
    pair = plan_pair(
        split, index, settings.seed, noop_jitter=settings.noop_jitter, noise=settings.noise
    )
    row: Row = {
        "pair_id": pair_id(split, index, settings.seed),
        "suite": split.suite,
        "condition": split.condition,
        "masks_suspect": False,
        "engine": settings.engine,
        "samples": settings.samples,
    }
    for name, scene, seed in zip(FRAMES, (pair.before, pair.after), pair.seeds, strict=True):
        frame = renderer.render(scene, seed)
        row[f"image_{name}"], row[f"mask_{name}"] = frame.image, frame.labels
        row[f"objects_{name}"] = describe_objects(scene, frame.labels)
        row[f"camera_{name}"], row[f"lights_{name}"] = describe_studio(scene.studio)
        row[f"seed_{name}"] = seed
    target, factor = (pair.edit.index, pair.edit.factor) if pair.edit else (-1, NO_EDIT)
    row |= describe_edit(row, target, factor)
    return encode_row(row | {"occlusion": occlusion_level(row)})


def describe_edit(row: Row, target: int, factor: str) -> Row:
    """The columns that follow from a row's objects and the site of its edit."""
    before, after = ([attributes_of(CLEVR, o) for o in row[f"objects_{f}"]] for f in FRAMES)
    edited = factor != NO_EDIT
    others = before[:target] + before[target + 1 :] if edited else []
    return {
        "edited_object": target,
        "edit_factor": EDIT_FACTORS.index(factor),
        "old_value": before[target][factor] if edited else NO_EDIT,
        "new_value": after[target][factor] if edited else NO_EDIT,
        "ood_core": row["condition"] == "B" and is_core_edit(factor, before[target], after[target]),
        "num_objects": len(before),
        "distractor_overlap": max((shared_values(before[target], o) for o in others), default=0),
    }


def occlusion_level(row: Row) -> str:
    """How hidden the edited object is in its worse frame; without an edit, the most hidden one."""
    target = row["edited_object"]
    seen = min(
        thing["visibility"]
        for frame in FRAMES
        for index, thing in enumerate(row[f"objects_{frame}"])
        if target in (index, -1)
    )
    return "low" if seen >= 0.95 else "medium" if seen >= 0.7 else "high"


def scene_of(row: Mapping[str, Any], frame: str) -> Scene:
    if not len(row[f"camera_{frame}"]):
        raise InputError(f"{row['pair_id']}: the authors' release stores no camera or lights")
    lights: Sequence[Any] = row[f"lights_{frame}"]
    studio = CLEVR_STUDIO.moved(tuple(row[f"camera_{frame}"]), [tuple(one) for one in lights])
    studio = replace(studio, shared_noise=bool(row["seed_before"] == row["seed_after"]))
    return Scene(restore_objects(CLEVR, row[f"objects_{frame}"]), studio)


def pair_from_row(row: Mapping[str, Any]) -> Pair:
    """The scenes and render seeds of a generated row: all that it takes to render it again."""
    factor = EDIT_FACTORS[row["edit_factor"]]
    edit = None if factor == NO_EDIT else Edit(row["edited_object"], factor, row["new_value"])
    before, after = (scene_of(row, frame) for frame in FRAMES)
    moved = None if after.studio == before.studio else after.studio
    return Pair(before, edit, (row["seed_before"], row["seed_after"]), moved)
