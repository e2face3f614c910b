"""The way from a pair of scenes to its row, and back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from editclevr_hf.data.columns import describe_frame, encode_row, restore_scene
from editclevr_hf.data.edit_columns import describe_edits, occlusion_level, records_of
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.old_rows import upgrade_loaded_row
from editclevr_hf.data.plain import plain_row
from editclevr_hf.data.schema import OFFSETS, PairRow, Row
from editclevr_hf.edits.registry import kind_named
from editclevr_hf.errors import InputError
from editclevr_hf.render.frame import Renderer
from editclevr_hf.scenes.edits import FRAMES, Pair
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.specs.pairs import pair_id, plan_pair
from editclevr_hf.specs.spec import EDITCLEVR, Spec, built_in
from editclevr_hf.specs.worlds import WorldSpec, world_from_json


def make_row(
    spec: Spec,
    split: str,
    index: int,
    settings: Settings,
    renderer: Renderer,
    alias: str | None = None,
) -> PairRow:
    """Plan and render row `index` of a split."""
    pair = plan_pair(
        spec,
        split,
        index,
        settings.seed,
        noop_jitter=settings.noop_jitter,
        noise=settings.noise,
        alias=alias,
    )
    id_columns = {"pair_id": pair_id(spec, split, index, settings.seed, alias)}
    id_columns |= describe_split(spec, split)
    return render_row(
        spec, split, pair, id_columns, settings, renderer, with_offsets=spec.stores_offsets
    )


def render_row(
    spec: Spec,
    split: str,
    pair: Pair,
    id_columns: Row,
    settings: Settings,
    renderer: Renderer,
    *,
    with_offsets: bool,
) -> PairRow:
    """Render a pair into a row.

    `id_columns` has its `pair_id`, `suite` and `condition`. `split` is empty for a pair that was
    made by hand.
    """
    floors = {studio.floor: name for name, studio in spec.full_world.studios.items()}
    row = id_columns | {
        "floor": floors[pair.before.studio.floor],
        "world": spec.world_json,
        "masks_suspect": False,
        "engine": settings.engine,
        "samples": settings.samples,
    }
    standard = standard_flag(spec, split)
    scenes = (pair.before, pair.after)
    frames = renderer.render_pair(pair, spec.passes)
    for name, scene, seed, frame in zip(FRAMES, scenes, pair.seeds, frames, strict=True):
        columns = describe_frame(spec, scene, seed, frame)
        for stored, thing in zip(columns["objects"], scene.objects, strict=True):
            stored.update(id=thing.id, standard=standard)
            if with_offsets:
                stored.update({name: float(getattr(thing, name)) for name in OFFSETS})
        row |= {f"{column}_{name}": value for column, value in columns.items()}
    edits = pair.records()
    row |= describe_edits(spec, split, row, edits)
    row["occlusion"] = occlusion_level(row, edits)
    return cast(PairRow, encode_row(row))


def standard_flag(spec: Spec, split: str) -> int:
    """Return the field `standard` of a split's objects: a number, so that it can be padded.

    It is 1 for pairs like the paper's: in EditCLEVR's folder, with at most one attribute edited.
    """
    return int(spec.standard and spec.edits_one_attribute(split))


def describe_split(spec: Spec, split: str) -> Row:
    """Return the columns that are the same in all rows of a split."""
    condition = spec.splits[split].condition or ""
    if len(condition) == 1:  # CoGenT's are capital letters
        condition = condition.upper()
    return {"suite": spec.suite_of(split), "condition": condition}


def scene_of(spec: WorldSpec, row: Mapping[str, Any], frame: str) -> Scene:
    """Make the scene of one frame from that frame's columns."""
    scene = restore_scene(spec, row, f"_{frame}")
    objects = []
    for thing, stored in zip(scene.objects, row[f"objects_{frame}"], strict=True):
        offsets: dict[str, Any] = {name: stored[name] for name in OFFSETS if name in stored}
        objects.append(replace(thing, **offsets))
    shared = bool(row["seed_before"] == row["seed_after"])
    return Scene(tuple(objects), replace(scene.studio, shared_noise=shared))


def restore_pair(spec: WorldSpec, row: Row) -> Pair:
    """Make the pair of a row in the current format: its before frame, and its edits."""
    before, after = scene_of(spec, row, "before"), scene_of(spec, row, "after")
    edits = tuple(kind_named(record.kind).restore(record, after) for record in records_of(row))
    pair = Pair(before, edits, (row["seed_before"], row["seed_after"]))
    if pair.after.studio != after.studio:
        return replace(pair, studio_after=after.studio)
    return pair


def pair_from_row(row: Mapping[str, Any]) -> Pair:
    """The scenes, edits and render seeds of a generated row: all that it takes to render it again.

    Args:
        row: A pair, as `load_dataset` gives it.

    Returns:
        The pair.
    """
    row = plain_row(row)
    if not row["camera_before"]:
        raise InputError(f"{row['pair_id']}: the authors' release stores no camera or lights")
    world = world_from_json(row["world"]) if "world" in row else built_in(EDITCLEVR)
    return restore_pair(world, upgrade_loaded_row(row, world))
