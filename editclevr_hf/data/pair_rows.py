"""The way from a pair of scenes to its row, and back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from editclevr_hf.data.columns import describe_frame, encode_row, restore_scene
from editclevr_hf.data.edit_columns import describe_edits, occlusion_level, sites_of
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.schema import PairRow, Row
from editclevr_hf.errors import InputError
from editclevr_hf.render.frame import Renderer
from editclevr_hf.scenes.edits import (
    ADD,
    FRAMES,
    MOVE,
    REMOVE,
    VIEWPOINT,
    Add,
    Edit,
    Move,
    MoveCamera,
    Pair,
    Remove,
    SetAttribute,
    Site,
)
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.specs.pairs import pair_id, plan_pair
from editclevr_hf.specs.spec import PAIRS, Spec, built_in
from editclevr_hf.specs.worlds import WorldSpec, world_from_json


def make_row(
    spec: Spec,
    split: str,
    index: int,
    settings: Settings,
    renderer: Renderer,
    alias: str | None = None,
) -> PairRow:
    options: dict[str, Any] = {"noop_jitter": settings.noop_jitter, "noise": settings.noise}
    pair = plan_pair(spec, split, index, settings.seed, alias=alias, **options)
    names = {
        "pair_id": pair_id(spec, split, index, settings.seed, alias),
        **describe_split(spec, split),
    }
    return render_row(spec, split, pair, names, settings, renderer)


def render_row(
    spec: Spec, split: str, pair: Pair, names: Row, settings: Settings, renderer: Renderer
) -> PairRow:
    row = names | {"masks_suspect": False, "engine": settings.engine, "samples": settings.samples}
    scenes, frames = (pair.before, pair.after), renderer.render_pair(pair, spec.passes)
    for name, scene, seed, frame in zip(FRAMES, scenes, pair.seeds, frames, strict=True):
        columns = describe_frame(spec, scene, seed, frame)
        row |= {f"{column}_{name}": value for column, value in columns.items()}
    if not spec.first_release_columns:
        floors = {studio.floor: name for name, studio in spec.full_world.studios.items()}
        row |= {"floor": floors[pair.before.studio.floor], "world": spec.world_json}
    sites = [edit.site for edit in pair.edits]
    row |= describe_edits(spec, split, row, sites)
    return cast(PairRow, encode_row(row | {"occlusion": occlusion_level(row, sites)}))


def describe_split(spec: Spec, split: str) -> Row:
    name = spec.splits[split].condition or ""  # CoGenT's are capital letters
    return {"suite": spec.suite_of(split), "condition": name if name[1:] else name.upper()}


def scene_of(spec: WorldSpec, row: Mapping[str, Any], frame: str) -> Scene:
    if not len(row[f"camera_{frame}"]):
        raise InputError(f"{row['pair_id']}: the authors' release stores no camera or lights")
    scene = restore_scene(spec, row, f"_{frame}")
    shared = bool(row["seed_before"] == row["seed_after"])
    return replace(scene, studio=replace(scene.studio, shared_noise=shared))


def pair_from_row(row: Mapping[str, Any]) -> Pair:
    """The scenes, edits and render seeds of a generated row: all that it takes to render it again.

    Args:
        row: A pair, as `load_dataset` gives it.

    Returns:
        The pair.
    """
    spec = world_from_json(row["world"]) if "world" in row else built_in(PAIRS)
    before, after = (scene_of(spec, row, frame) for frame in FRAMES)
    edits = tuple(_edit_towards(after, site) for site in sites_of(spec, row))
    pair = Pair(before, edits, (row["seed_before"], row["seed_after"]))
    return pair if pair.after.studio == after.studio else replace(pair, studio_after=after.studio)


def _edit_towards(after: Scene, site: Site) -> Edit:
    id, what = site
    if what == VIEWPOINT:
        return MoveCamera(after.studio.camera.position)
    if what == REMOVE:
        return Remove(id)
    thing = after.object_with(id)
    if what == ADD:
        return Add(thing, after.objects.index(thing))
    if what == MOVE:
        return Move(id, thing.x, thing.y)
    return SetAttribute(id, what, thing.attributes[what])
