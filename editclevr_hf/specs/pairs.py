"""The EditCLEVR splits, and the plan of each pair in them."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from editclevr_hf.scenes.clevr import CLEVR, CONDITIONS
from editclevr_hf.scenes.layout import (
    CAMERA_JITTER,
    LIGHT_JITTER,
    OBJECT_COUNTS,
    VisibilityRule,
    arrange,
)
from editclevr_hf.scenes.scene import Edit, Pair, Scene, SceneObject
from editclevr_hf.scenes.seeds import digest_of, pick, stream
from editclevr_hf.scenes.studio import CLEVR_STUDIO
from editclevr_hf.scenes.world import World, shared_values

FRAMES = ("before", "after")
NO_EDIT = "none"
EDIT_FACTORS = (*CLEVR.factors, NO_EDIT)
VISIBILITY = VisibilityRule(min_pixels=50, min_share=0.25)
NOOP_CAMERA_JITTER, NOOP_LIGHT_JITTER = 0.075, 0.15


@dataclass(frozen=True)
class Split:
    name: str
    size: int
    suite: str
    condition: str


SPLITS = {
    split.name: split
    for split in (
        Split("train", 10_000, "atomic_id", "A"),
        Split("val", 1_000, "atomic_id", "A"),
        Split("test_id", 3_000, "atomic_id", "A"),
        Split("test_noop", 2_000, "no_edit", "A"),
        Split("test_hard", 2_000, "hard_distractor", "A"),
        Split("test_cogent", 2_000, "cogent_ood", "B"),
    )
}


def pair_id(split: Split, index: int, seed: int) -> str:
    return f"{split.name}-{digest_of('pair id', seed, split.name, index)[:16]}"


def plan_pair(
    split: Split, index: int, seed: int = 0, *, noop_jitter: bool = False, noise: str = "fresh"
) -> Pair:
    """Row `index` of a split. It depends on the arguments alone."""
    world = CONDITIONS[split.condition]
    rng = stream("pair", seed, split.name, index)
    factor, count = _cell(world, split, index, seed)
    kinds = [world.sample(rng) for _ in range(count)]
    studio = CLEVR_STUDIO.jittered(rng, CAMERA_JITTER, LIGHT_JITTER)
    seeds = _two_seeds(rng)
    if noise == "shared":
        seeds, studio = (seeds[0], seeds[0]), replace(studio, shared_noise=True)

    edit = studio_after = None
    if split.suite != "no_edit":
        target, other = rng.permutation(count)[:2].tolist()
        edit = Edit(target, factor, pick(rng, world.alternatives(kinds[target], factor)))
        if split.suite == "hard_distractor":
            needed = len(world.factors) - 1
            alike = [kind for kind in world.types if shared_values(kind, kinds[target]) >= needed]
            kinds[other] = pick(rng, alike)
    elif noop_jitter:
        nudges = stream("no-edit jitter", seed, split.name, index)
        studio_after = studio.jittered(nudges, NOOP_CAMERA_JITTER, NOOP_LIGHT_JITTER)

    def frames_of(scene: Scene) -> list[Scene]:
        return [scene, Pair(scene, edit, seeds, studio_after).after]

    unplaced = Scene(tuple(SceneObject(world, kind) for kind in kinds), studio)
    return Pair(arrange(rng, unplaced, VISIBILITY, frames_of), edit, seeds, studio_after)


def _cell(world: World, split: Split, index: int, seed: int) -> tuple[str, int]:
    """The edit factor and the object count of a row.

    Each block of rows visits every cell once, along the shuffled diagonals of the table of
    factors by counts. So any prefix is balanced, and a row's number does not tell its cell.
    """
    factors = list(world.factors)
    block, place = divmod(index, len(factors) * len(OBJECT_COUNTS))
    diagonal, step = divmod(place, len(factors))
    counts, orders = _shuffled_block(seed, split.name, block, len(factors))
    factor = orders[diagonal][step]
    return factors[factor], counts[(factor + diagonal) % len(counts)]


@lru_cache(maxsize=1)  # rows are mostly planned in order, and seeding a stream is slow
def _shuffled_block(
    seed: int, split: str, block: int, factors: int
) -> tuple[list[int], list[list[int]]]:
    rng = stream("cells", seed, split, block)
    counts = rng.permutation(OBJECT_COUNTS).tolist()
    return counts, rng.random_sample((len(counts), factors)).argsort().tolist()


def _two_seeds(rng: np.random.RandomState) -> tuple[int, int]:
    """Two different render seeds."""
    limit = 2**31 - 1
    first = int(rng.randint(limit))
    return first, (first + int(rng.randint(1, limit))) % limit
