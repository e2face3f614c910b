"""Plan each pair of a spec: its objects, its edits and its layout."""

from dataclasses import replace

import numpy as np

from editclevr_hf.edits.draft import Draft, Drawn, RowAddress, SplitPlan
from editclevr_hf.edits.kind import EditKind
from editclevr_hf.edits.none import with_jitter
from editclevr_hf.edits.registry import kind_in_spec
from editclevr_hf.scenes.edits import NO_EDIT, Pair
from editclevr_hf.scenes.layout import CAMERA_JITTER, LIGHT_JITTER, LayoutError, arrange
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import digest_of, pick, stream
from editclevr_hf.scenes.studio import Studio
from editclevr_hf.scenes.world import World
from editclevr_hf.specs.combined_pairs import plan_combined_pair
from editclevr_hf.specs.spec import Spec

_MAX_LAYOUTS_PER_EDIT = 100
_RANDOM_IDS = 1000
_SEED_LIMIT = 2**31 - 1


def pair_id(spec: Spec, split: str, index: int, seed: int, alias: str | None = None) -> str:
    """Return the id of the row that `plan_pair` plans from the same arguments."""
    name = alias or split
    parts = ["pair id", seed, name, index]
    if spec.digest_of(split):
        parts.append(spec.digest_of(split))
    return f"{name}-{digest_of(*parts)[:16]}"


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
    """Plan row `index` of a split. It depends on the arguments alone.

    An `alias` seeds the draws in place of the split's name, which gives other rows by the same
    rules. Stored datasets grow with these rows, so the order of the draws must not change.
    """
    plan = spec.plan_of(split)
    row = RowAddress(alias or split, index, seed)
    rng = stream("pair", seed, row.split, index)
    shared_noise = noise == "shared" and not spec.has_own_noise(split)
    if plan.combines_edits:
        studio, seeds = _draw_studio_and_seeds(rng, plan.types.world, shared_noise=shared_noise)
        pair = plan_combined_pair(plan, row, rng, studio, noop_jitter=noop_jitter)
        pair = replace(pair, seeds=seeds)
    else:
        pair = _plan_one_kind(plan, row, rng, shared_noise=shared_noise, noop_jitter=noop_jitter)
    return _with_random_ids(rng, pair) if spec.changes_counts(split) else pair


def _plan_one_kind(
    plan: SplitPlan,
    row: RowAddress,
    rng: np.random.RandomState,
    *,
    shared_noise: bool,
    noop_jitter: bool,
) -> Pair:
    """Plan a pair whose edits are all of one kind."""
    world = plan.types.world
    edit, count = row.balanced(plan.edits, plan.counts)
    objects = [world.sample(rng) for _ in range(count)]
    studio, seeds = _draw_studio_and_seeds(rng, world, shared_noise=shared_noise)

    kind = kind_in_spec(edit, world.factors)
    draft = Draft(plan, row, rng, objects, studio)
    drawn = kind.draw(draft, edit)
    unplaced = Pair(Scene.unplaced(world, draft.objects, studio), drawn.edits, seeds)
    if plan.jitter or (edit == NO_EDIT and noop_jitter):
        unplaced = with_jitter(unplaced, stream("no-edit jitter", row.seed, row.split, row.index))
    return _lay_out_and_finish(kind, draft, drawn, unplaced)


def _draw_studio_and_seeds(
    rng: np.random.RandomState, world: World, *, shared_noise: bool
) -> tuple[Studio, tuple[int, int]]:
    """Draw the before frame's studio, and both frames' render seeds."""
    studios = list(world.studios.values())
    studio = pick(rng, studios) if len(studios) > 1 else studios[0]
    studio = studio.jittered(rng, CAMERA_JITTER, LIGHT_JITTER)
    first = int(rng.randint(_SEED_LIMIT))
    second = (first + int(rng.randint(1, _SEED_LIMIT))) % _SEED_LIMIT
    if shared_noise:
        return replace(studio, shared_noise=True), (first, first)
    return studio, (first, second)


def _lay_out_and_finish(kind: EditKind, draft: Draft, drawn: Drawn, unplaced: Pair) -> Pair:
    """Try layouts until `kind.finish` accepts one. A move, for example, needs a free place."""
    for _ in range(_MAX_LAYOUTS_PER_EDIT):
        pair = kind.finish(draft, drawn, _lay_out(draft, unplaced))
        if pair is not None:
            return pair
    raise LayoutError(f"{len(draft.objects)} objects leave no room for a {kind.name}")


def _lay_out(draft: Draft, pair: Pair) -> Pair:
    """Place the objects so that the rules hold in both frames."""

    def frames_of(scene: Scene) -> list[Scene]:
        return [scene, replace(pair, before=scene).after]

    edited_camera = replace(pair, studio_after=None).after.studio.camera
    # An edit may move the camera, and the spacing rules must then hold in both views.
    views = [] if edited_camera == pair.before.studio.camera else [edited_camera]
    before = arrange(draft.rng, pair.before, draft.plan.visibility, frames_of, other_views=views)
    return replace(pair, before=before)


def _with_random_ids(rng: np.random.RandomState, pair: Pair) -> Pair:
    """Give the objects random ids. With ids from 0, one frame's would betray an add or a remove."""
    ids = rng.permutation(_RANDOM_IDS).tolist()
    objects = tuple(replace(thing, id=ids[thing.id]) for thing in pair.before.objects)
    edits = tuple(edit.with_ids(ids) for edit in pair.edits)
    return replace(pair, before=replace(pair.before, objects=objects), edits=edits)
