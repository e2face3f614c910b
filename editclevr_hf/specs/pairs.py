"""The plan of each pair of a spec."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from editclevr_hf.scenes.edits import (
    ADD,
    MOVE,
    NO_EDIT,
    REMOVE,
    SWAP,
    VIEWPOINT,
    Add,
    Edit,
    MoveCamera,
    Pair,
    Remove,
)
from editclevr_hf.scenes.layout import (
    CAMERA_JITTER,
    LIGHT_JITTER,
    ORBIT_DEGREES,
    LayoutError,
    VisibilityRule,
    arrange,
    draw_move,
)
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import digest_of, pick, stream
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.attribute_edits import Edits, Rng, draw_one, draw_several, draw_swap
from editclevr_hf.specs.spec import Spec

NOOP_CAMERA_JITTER, NOOP_LIGHT_JITTER = 0.075, 0.15
_LAYOUTS_PER_MOVE = 100
_IDS = 1000
_SPREADS = ("one object", "several")


def pair_id(spec: Spec, split: str, index: int, seed: int, alias: str | None = None) -> str:
    name, own = alias or split, filter(None, [spec.digest_of(split)])
    return f"{name}-{digest_of('pair id', seed, name, index, *own)[:16]}"


def plan_pair(
    spec: Spec,
    split: str,
    index: int,
    seed: int = 0,
    *,
    noop_jitter: bool = False,
    noise: str = "fresh",
    alias: str | None = None,
) -> Pair:
    """Row `index` of a split. It depends on the arguments alone; an `alias` gives other rows."""
    types, name = spec.types[split], alias or split
    world, rng = types.world, stream("pair", seed, name, index)
    edit, count = _cell(spec.edits_of(split), spec.planned_counts(split), name, index, seed)
    kinds = [world.sample(rng) for _ in range(count)]
    studios = list(world.studios.values())
    studio = pick(rng, studios) if studios[1:] else studios[0]
    studio = studio.jittered(rng, CAMERA_JITTER, LIGHT_JITTER)
    seeds = _two_seeds(rng)
    if noise == "shared":
        seeds, studio = (seeds[0], seeds[0]), replace(studio, shared_noise=True)

    rule, target = VisibilityRule(spec.min_pixels), -1
    if edit in (MOVE, ADD, REMOVE):
        target = pick(rng, range(count))
        kinds[target] = types.target_world.sample(rng)
    edits = _attribute_edits(rng, spec, split, edit, kinds, (name, index, seed))
    pair = Pair(Scene.unplaced(world, kinds, studio), edits, seeds)
    if edit == NO_EDIT and noop_jitter:
        pair = with_jitter(pair, stream("no-edit jitter", seed, name, index))
    elif edit == VIEWPOINT:
        camera = studio.camera.orbited(pick(rng, (-1, 1)) * rng.uniform(*ORBIT_DEGREES))
        pair = replace(pair, edits=(MoveCamera(camera.position),))
    pair = _with_move(rng, pair, target, rule) if edit == MOVE else _arranged(rng, pair, rule)
    if edit == REMOVE:
        pair = replace(pair, edits=(Remove(target),))
    elif edit == ADD:
        smaller, thing = Remove(target).apply(pair.before), pair.before.objects[target]
        pair = replace(pair, before=smaller, edits=(Add(thing, target),))
    return _with_random_ids(rng, pair) if spec.changes_counts(split) else pair


def with_jitter(pair: Pair, rng: Rng) -> Pair:
    """Move the camera and the lights a little in the after frame."""
    moved = pair.before.studio.jittered(rng, NOOP_CAMERA_JITTER, NOOP_LIGHT_JITTER)
    return replace(pair, studio_after=moved)


def _attribute_edits(
    rng: Rng, spec: Spec, split: str, edit: str, kinds: list[Attributes], row: tuple[str, int, int]
) -> Edits:
    """What else varies is balanced as the edit and the count are, and apart from them."""
    types, plan, (name, index, seed) = spec.types[split], spec.splits[split], row
    if edit == SWAP:
        swappable = tuple(factor for factor in spec.factors if types.swaps(factor))
        factor, _ = _cell(swappable, range(1), f"{name} swap", index, seed)
        return draw_swap(rng, types, kinds, factor)
    if edit not in spec.factors:
        return ()
    least, most = plan.edits_per_pair
    if most > 1:
        spread, count = _cell(_SPREADS, range(least, most + 1), f"{name} spread", index, seed)
        if count > 1:
            factors = [one for one in spec.edits_of(split) if one in spec.factors]
            return draw_several(rng, types, kinds, factors, edit, count, spread == _SPREADS[0])
    return draw_one(rng, types, kinds, edit, plan.distractor)


def _arranged(rng: Rng, pair: Pair, rule: VisibilityRule) -> Pair:
    def frames_of(scene: Scene) -> list[Scene]:
        return [scene, replace(pair, before=scene).after]

    views = [pair.after.studio.camera] if isinstance(pair.edit, MoveCamera) else []
    return replace(pair, before=arrange(rng, pair.before, rule, frames_of, other_views=views))


def _with_move(rng: Rng, unplaced: Pair, target: int, rule: VisibilityRule) -> Pair:
    for _ in range(_LAYOUTS_PER_MOVE):
        pair = _arranged(rng, unplaced, rule)
        if move := draw_move(rng, pair.before, target, rule):
            return replace(pair, edits=(move,))
    raise LayoutError(f"{len(unplaced.before.objects)} objects leave no room for a move")


def _with_random_ids(rng: Rng, pair: Pair) -> Pair:
    """Counted from 0, the ids of one frame would show by a gap which object the other has."""
    ids = rng.permutation(_IDS).tolist()
    objects = tuple(replace(thing, id=ids[thing.id]) for thing in pair.before.objects)

    def renamed(edit: Edit) -> Edit:
        if isinstance(edit, Add):
            return replace(edit, thing=replace(edit.thing, id=ids[edit.thing.id]))
        return edit if isinstance(edit, MoveCamera) else replace(edit, object=ids[edit.object])

    edits = tuple(map(renamed, pair.edits))
    return replace(pair, before=replace(pair.before, objects=objects), edits=edits)


def _cell(
    edits: tuple[str, ...], counts: range, split: str, index: int, seed: int
) -> tuple[str, int]:
    """The kind of edit and the object count of a row.

    Each block of rows visits every cell once, along the shuffled diagonals of the table of
    edits by counts. So any prefix is balanced, and a row's number does not tell its cell.
    """
    edits = edits if edits[1:] else edits * len(counts)
    block, place = divmod(index, len(edits) * len(counts))
    diagonal, step = divmod(place, len(edits))
    shuffled, orders = _shuffled_block(seed, split, block, len(edits), counts)
    edit = orders[diagonal][step]
    return edits[edit], shuffled[(edit + diagonal) % len(counts)]


@lru_cache(maxsize=2)  # rows are mostly planned in order, and seeding a stream is slow
def _shuffled_block(
    seed: int, split: str, block: int, edits: int, counts: range
) -> tuple[list[int], list[list[int]]]:
    rng = stream("cells", seed, split, block)
    return rng.permutation(counts).tolist(), rng.random_sample(
        (len(counts), edits)
    ).argsort().tolist()


def _two_seeds(rng: np.random.RandomState) -> tuple[int, int]:
    """Two different render seeds."""
    limit = 2**31 - 1
    first = int(rng.randint(limit))
    return first, (first + int(rng.randint(1, limit))) % limit
