"""Plan a pair with any number of edits of any kinds, each on an object of its own.

Neither frame alone may tell which objects are edited. So types, amounts and room are drawn in the
same way for every object. No two objects have the same type, so that words can pick out each.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from editclevr_hf.edits.add import adding
from editclevr_hf.edits.attribute import SetAttribute
from editclevr_hf.edits.draft import Draft, Drawn, RowAddress, SplitPlan
from editclevr_hf.edits.graded import GradedKind, Step
from editclevr_hf.edits.kind import EditKind
from editclevr_hf.edits.move import Move, stays_on_the_same_sides
from editclevr_hf.edits.none import with_jitter
from editclevr_hf.edits.registry import graded_kinds, kind_in_spec
from editclevr_hf.edits.remove import Remove
from editclevr_hf.edits.shares import Share, share_of
from editclevr_hf.edits.viewpoint import MoveCamera
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import ADD, MOVE, NO_OBJECT, REMOVE, SWAP, Edit, Pair
from editclevr_hf.scenes.joint_layout import Pose, Slot, arrange_slots
from editclevr_hf.scenes.layout import LayoutError
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.studio import Studio
from editclevr_hf.scenes.world import Attributes, World

_MAX_DRAWS = 2000  # of types and edits, until no two objects are alike
_MAX_LAYOUTS = 20  # for one draw, until its moves flip a relation
_MAX_FAILED_DRAWS = 8  # for which there was no layout

Steps = dict[GradedKind, Step]  # how one object would change, by each kind that can show on it


@dataclass(frozen=True)
class _Choice:
    """One edit of a pair, as its kind has drawn it."""

    kind: EditKind
    drawn: Drawn


def plan_combined_pair(
    plan: SplitPlan,
    row: RowAddress,
    rng: np.random.RandomState,
    studio: Studio,
    *,
    noop_jitter: bool,
) -> Pair:
    """Plan a row. Its edits and its number of objects stay, however many scenes are rejected."""
    share = share_of(plan, row)
    orbit: tuple[Edit, ...] = ()
    if plan.orbit:
        degrees = pick(rng, (-1, 1)) * rng.uniform(*plan.orbit)
        orbit = (MoveCamera(studio.camera.orbited(degrees).position),)
    jitter = plan.jitter or (noop_jitter and not share.edits and not orbit)
    for _ in range(_MAX_FAILED_DRAWS):
        draft, choices = _draw_types_and_edits(plan, row, rng, studio, share)
        pair = _lay_out(draft, choices, orbit, jitter=jitter)
        if pair is not None:
            return pair
    raise LayoutError(
        f"{share.count} objects do not fit so that each is plainly seen, with the edits "
        f"{list(share.edits)}. Ask for fewer objects, a smaller amount, a higher resolution or a "
        "lower min_pixels"
    )


# Types and edits


def _draw_types_and_edits(
    plan: SplitPlan, row: RowAddress, rng: np.random.RandomState, studio: Studio, share: Share
) -> tuple[Draft, list[_Choice]]:
    """Draw the objects of both frames and their edits, so that no type occurs twice."""
    kinds = [kind_in_spec(edit, plan.types.factors) for edit in share.edits]
    count = share.count + sum(max(kind.count_change, 0) for kind in kinds)
    # An edit of a factor may need other types than a graded edit does, as `shape` and `turn` do.
    # Only the pairs that have the graded edit are then held to its types.
    world = suitable_world(plan, share.edits if plan.changing_factors else plan.edits)
    to_suit = _graded_among(plan, share.edits)
    for _ in range(_MAX_DRAWS):
        draft = Draft(plan, row, rng, _distinct_types(rng, world, count), studio)
        choices = [
            _Choice(kind, kind.draw(draft, edit))
            for kind, edit in zip(kinds, share.edits, strict=True)
        ]
        new_types = [
            {**draft.objects[edit.object], edit.factor: edit.value}
            for edit in _drawn_edits(choices)
            if isinstance(edit, SetAttribute)
        ]
        types = [*draft.objects, *new_types]
        all_differ = len(set(map(world.values_of, types))) == len(types)
        if all_differ and all(_suits(plan, to_suit, kind) for kind in draft.objects):
            return draft, choices
    raise InputError(
        f"the split allows too few types for {share.count} objects with the edits "
        f"{list(share.edits)}: no two objects may be alike, before or after"
    )


def suitable_world(plan: SplitPlan, edits: Sequence[str] | None = None) -> World:
    """Return the split's world, without the types on which one of the edits cannot show.

    By default the edits are all of the split's.
    """
    return _world_that_suits(plan, _graded_among(plan, plan.edits if edits is None else edits))


def _graded_among(plan: SplitPlan, edits: Sequence[str]) -> tuple[GradedKind, ...]:
    return tuple(kind for kind in graded_kinds(plan) if kind.name in edits)


@lru_cache(maxsize=32)
def _world_that_suits(plan: SplitPlan, graded: tuple[GradedKind, ...]) -> World:
    world = plan.types.world
    unsuitable = {world.values_of(kind) for kind in world.types if not _suits(plan, graded, kind)}
    return replace(world, excluded=world.excluded | unsuitable)


def most_types_needed(plan: SplitPlan) -> int:
    """Count the types of a pair with the most objects, and the most edits that make a new one."""
    _, most_edits = plan.edits_per_pair
    new_types_per_edit = 0
    if SWAP in plan.edits:
        new_types_per_edit = 2
    elif plan.edited_factors:
        new_types_per_edit = 1
    new_types = min(new_types_per_edit * most_edits, plan.counts[-1])
    if ADD in plan.edits and REMOVE in plan.edits:
        new_types = max(new_types, most_edits // 2)
    return plan.counts[-1] + new_types


def _suits(plan: SplitPlan, graded: Sequence[GradedKind], attributes: Attributes) -> bool:
    return all(kind.suits(plan, attributes) for kind in graded)


def _distinct_types(rng: np.random.RandomState, world: World, count: int) -> list[Attributes]:
    if count > len(world.types):
        raise InputError(
            f"a pair may have {count} objects, no two of them alike, but only "
            f"{len(world.types)} of the split's types suit its edits"
        )
    types: list[Attributes] = []
    while len(types) < count:
        attributes = world.sample(rng)
        if attributes not in types:
            types.append(attributes)
    return [types[index] for index in rng.permutation(count)]  # rare types tend to come last


def _drawn_edits(choices: Sequence[_Choice]) -> tuple[Edit, ...]:
    return tuple(edit for choice in choices for edit in choice.drawn.edits)


def _targets(choices: Sequence[_Choice], kind: str) -> list[int]:
    return sorted(choice.drawn.target for choice in choices if choice.kind.name == kind)


# Layout


def _lay_out(
    draft: Draft, choices: Sequence[_Choice], orbit: tuple[Edit, ...], *, jitter: bool
) -> Pair | None:
    """Place the objects, and add the edits that depend on their places. None if they do not fit."""
    scene = Scene.unplaced(draft.plan.types.world, draft.objects, draft.studio)
    steps = [_draw_steps(draft, thing) for thing in scene.objects]
    for index, own_steps in enumerate(steps):
        for kind, step in own_steps.items():
            scene = kind.edit_of(scene.objects[index], kind.half_back(step)).apply(scene)
    unplaced = Pair(scene, (*_drawn_edits(choices), *orbit))
    if jitter:
        unplaced = with_jitter(unplaced, draft.rng)

    slots = _slots(draft, choices, unplaced, steps)
    cameras = unplaced.before.studio.camera, unplaced.after.studio.camera
    for _ in range(_MAX_LAYOUTS):
        try:
            poses = arrange_slots(draft.rng, slots, cameras)
        except LayoutError:
            return None
        pair = _finish(draft, choices, _placed(unplaced, choices, steps, poses))
        if pair is not None:
            return pair
    return None


def _draw_steps(draft: Draft, thing: SceneObject) -> Steps:
    kinds = [kind for kind in graded_kinds(draft.plan) if kind.suits(draft.plan, thing.attributes)]
    return {kind: kind.draw_step(draft, thing.body) for kind in kinds}


def _slots(
    draft: Draft, choices: Sequence[_Choice], unplaced: Pair, steps: Sequence[Steps]
) -> list[Slot]:
    """Return a slot for each object, and then one for the new place of each that moves."""
    added, removed, moved = (_targets(choices, kind) for kind in (ADD, REMOVE, MOVE))
    slots, destinations = [], []
    for index, thing in enumerate(unplaced.before.objects):
        before = _versions(thing, steps[index], draft.studio)
        after = _versions(unplaced.after.objects[index], steps[index], draft.studio)
        radius = _radius(draft.plan, [*before, *after])
        rule = draft.plan.visibility
        if index in moved:
            destinations.append(Slot(([], after), radius, rule, moved_from=index))
        if index in added:
            before = []
        if index in removed or index in moved:
            after = []
        slots.append(Slot((before, after), radius, rule))
    return slots + destinations


def _versions(thing: SceneObject, steps: Steps, studio: Studio) -> list[SceneObject]:
    """List an object on either side of each of its steps, once for each outline."""
    versions = [thing]
    for kind, step in steps.items():
        if not kind.limit(thing.world.body(thing.attributes)):
            continue  # another edit has made it gray, say, or round
        for version in list(versions):
            versions += kind.edit_of(version, step).apply(Scene((version,), studio)).objects
    by_outline = {(version.position, version.rotation): version for version in versions}
    return list(by_outline.values())


def _radius(plan: SplitPlan, versions: Sequence[SceneObject]) -> float:
    """Return the largest footprint that the split's edits could give an object.

    A small object gets the room of a large one where sizes change, or that room would betray it.
    """
    largest_ratio = max(thing.size_ratio for thing in versions)
    attributes = versions[0].attributes
    sizes = [
        plan.types.world.body({**attributes, factor: value}).size
        for factor in plan.changing_factors
        for value in plan.types.factors[factor]
    ]
    own_size = max(thing.body.size for thing in versions)
    return max(own_size, largest_ratio * max(sizes, default=0))


def _placed(
    unplaced: Pair,
    choices: Sequence[_Choice],
    steps: Sequence[Steps],
    poses: Sequence[Pose],
) -> Pair:
    """Put the objects in their slots, and make the graded edits, moves, removals and additions."""
    things = unplaced.before.objects
    objects = [pose.holding(thing) for pose, thing in zip(poses, things, strict=False)]
    everything = replace(unplaced.before, objects=tuple(objects))
    edits = [edit for edit in unplaced.edits if edit.object != NO_OBJECT]
    for choice in choices:
        if isinstance(choice.kind, GradedKind):
            index = choice.drawn.target
            edits.append(choice.kind.edit_of(objects[index], steps[index][choice.kind]))
    for index, pose in zip(_targets(choices, MOVE), poses[len(things) :], strict=True):
        x, y, _ = pose.of(things[index])
        edits.append(Move(index, x, y))
    edits += [Remove(index) for index in _targets(choices, REMOVE)]

    added = _targets(choices, ADD)
    after = Pair(everything, tuple(edits)).after
    edits += [adding(index, after) for index in added]
    edits += [edit for edit in unplaced.edits if edit.object == NO_OBJECT]
    before = replace(everything, objects=tuple(thing for thing in objects if thing.id not in added))
    return replace(unplaced, before=before, edits=tuple(edits))


def _finish(draft: Draft, choices: Sequence[_Choice], pair: Pair) -> Pair | None:
    """Check the moves, and let any other kind finish its edit. None asks for another layout."""
    if any(stays_on_the_same_sides(pair, index) for index in _targets(choices, MOVE)):
        return None
    for choice in choices:
        if choice.kind.name not in (MOVE, ADD, REMOVE):
            finished = choice.kind.finish(draft, choice.drawn, pair)
            if finished is None:
                return None
            pair = finished
    return pair
