"""The way from a pair of scenes to its row, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from editclevr_hf.data.columns import describe_frame, encode_row, restore_scene
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.schema import EditColumns, EditRecord, PairRow, Row
from editclevr_hf.errors import InputError
from editclevr_hf.render.frame import Renderer
from editclevr_hf.scenes.edits import FRAMES, NO_EDIT, Pair, SetAttribute
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.world import shared_values
from editclevr_hf.specs.pairs import pair_id, plan_pair
from editclevr_hf.specs.spec import PAIRS, Spec, built_in
from editclevr_hf.specs.worlds import WorldSpec, world_from_json

Site = tuple[int, str]  # an edited object, and its factor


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
    for name, scene, seed in zip(FRAMES, (pair.before, pair.after), pair.seeds, strict=True):
        columns = describe_frame(spec, scene, seed, renderer.render(scene, seed, spec.passes))
        row |= {f"{column}_{name}": value for column, value in columns.items()}
    if not spec.first_release_columns:
        floors = {studio.floor: name for name, studio in spec.full_world.studios.items()}
        row |= {"floor": floors[pair.before.studio.floor], "world": spec.world_json}
    sites = [(one.object, one.factor) for one in pair.edits if isinstance(one, SetAttribute)]
    row |= describe_edits(spec, split, row, sites)
    return cast(PairRow, encode_row(row | {"occlusion": occlusion_level(row)}))


def describe_split(spec: Spec, split: str) -> Row:
    return {
        "suite": spec.suite_of(split),
        "condition": (spec.splits[split].condition or "").upper(),
    }


def describe_edits(spec: Spec, split: str, row: Row, sites: Sequence[Site]) -> EditColumns:
    vocabulary = spec.vocabulary
    before, after = (list(map(vocabulary.attributes_of, row[f"objects_{f}"])) for f in FRAMES)
    edits = [
        EditRecord(
            kind="attribute", object=i, factor=f, old_value=before[i][f], new_value=after[i][f]
        )
        for i, f in sites
    ]
    target, factor = sites[0] if sites else (-1, NO_EDIT)
    others = before[:target] + before[target + 1 :] if sites else []
    columns = EditColumns(
        edited_object=target,
        edit_factor=vocabulary.edit_factors.index(factor),
        old_value=edits[0]["old_value"] if edits else NO_EDIT,
        new_value=edits[0]["new_value"] if edits else NO_EDIT,
        ood_core=split in spec.subsets and vocabulary.is_core(before, after),
        num_objects=len(before),
        distractor_overlap=max((shared_values(before[target], o) for o in others), default=0),
    )
    if not spec.first_release_columns:
        columns["edits"] = edits
    return columns


def sites_of(spec: WorldSpec, row: Mapping[str, Any]) -> list[Site]:
    if "edits" in row:
        return [(int(edit["object"]), str(edit["factor"])) for edit in row["edits"]]
    factor = spec.vocabulary.edit_factors[row["edit_factor"]]
    return [] if factor == NO_EDIT else [(row["edited_object"], factor)]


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
    """
    spec = world_from_json(row["world"]) if "world" in row else built_in(PAIRS)
    before, after = (scene_of(spec, row, frame) for frame in FRAMES)
    edits = (SetAttribute(i, f, after.objects[i].attributes[f]) for i, f in sites_of(spec, row))
    moved = None if after.studio == before.studio else after.studio
    return Pair(before, tuple(edits), (row["seed_before"], row["seed_after"]), moved)
