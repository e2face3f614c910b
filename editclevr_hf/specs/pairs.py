"""The plan of each pair of a spec."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from editclevr_hf.scenes.edits import NO_EDIT, Pair, SetAttribute
from editclevr_hf.scenes.layout import CAMERA_JITTER, LIGHT_JITTER, VisibilityRule, arrange
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import digest_of, pick, stream
from editclevr_hf.scenes.world import Attributes, shared_values
from editclevr_hf.specs.spec import Spec

NOOP_CAMERA_JITTER, NOOP_LIGHT_JITTER = 0.075, 0.15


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
    world, name = spec.types[split].world, alias or split
    rng = stream("pair", seed, name, index)
    factor, count = _cell(spec.edits_of(split), spec.counts_of(split), name, index, seed)
    kinds = [world.sample(rng) for _ in range(count)]
    studios = list(world.studios.values())
    studio = pick(rng, studios) if studios[1:] else studios[0]
    studio = studio.jittered(rng, CAMERA_JITTER, LIGHT_JITTER)
    seeds = _two_seeds(rng)
    if noise == "shared":
        seeds, studio = (seeds[0], seeds[0]), replace(studio, shared_noise=True)

    edits, studio_after = tuple[SetAttribute, ...](), None
    if factor != NO_EDIT:
        edits = _draw_edits(rng, spec, split, factor, kinds)
    elif noop_jitter:
        nudges = stream("no-edit jitter", seed, name, index)
        studio_after = studio.jittered(nudges, NOOP_CAMERA_JITTER, NOOP_LIGHT_JITTER)

    def frames_of(scene: Scene) -> list[Scene]:
        return [scene, Pair(scene, edits, seeds, studio_after).after]

    unplaced = Scene.unplaced(world, kinds, studio)
    scene = arrange(rng, unplaced, VisibilityRule(spec.min_pixels), frames_of)
    return Pair(scene, edits, seeds, studio_after)


def _draw_edits(
    rng: np.random.RandomState, spec: Spec, name: str, factor: str, kinds: list[Attributes]
) -> tuple[SetAttribute, ...]:
    """The first edit is of `factor`. Where an object does not suit its part, `kinds` is changed."""
    split, types = spec.splits[name], spec.types[name]
    unedited, edits = rng.permutation(len(kinds)).tolist(), list[SetAttribute]()
    edited: dict[int, Attributes] = {}
    for _ in range(split.edits_per_pair):
        target = None
        if edits:
            factor = pick(rng, [one for one in spec.edits_of(name) if one != NO_EDIT])
            target = pick(rng, range(len(kinds)))
        editable = types.editable_world(factor)
        if not (
            target in edited
            and edited[target][factor] == kinds[target][factor]
            and editable.allows(edited[target])
        ):
            target = unedited.pop(0)
            if not editable.allows(kinds[target]):
                kinds[target] = editable.sample(rng)
        kind = edited.get(target, kinds[target])
        edits.append(
            SetAttribute(target, factor, pick(rng, types.target_world.alternatives(kind, factor)))
        )
        edited[target] = {**kind, factor: edits[-1].value}
    if split.distractor:
        original = kinds[edits[0].object]
        alike = [k for k in types.world.types if shared_values(k, original) >= split.distractor]
        kinds[unedited[0]] = pick(rng, alike)
    return tuple(edits)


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


@lru_cache(maxsize=1)  # rows are mostly planned in order, and seeding a stream is slow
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
