"""Place objects so that the spacing and visibility rules hold in every frame."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import Move
from editclevr_hf.scenes.mesh import Floats, Integers
from editclevr_hf.scenes.relations import flipped
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.scenes.studio import Camera

MAX_OBJECTS = 12
EXTENT = 3.0
MIN_GAP = 0.25
# Keeps left, right, front and behind plain. More objects than a usual scene's leave it no room.
MIN_AXIS_OFFSET, USUAL_OBJECTS = 0.4, 6
CAMERA_JITTER, LIGHT_JITTER = 0.5, 1.0
ORBIT_DEGREES = 10, 60  # of an edit of the viewpoint

MAX_LAYOUTS = 1000
_TRIES_PER_OBJECT, _TRIES_PER_MOVE, _PUSHES = 40, 400, 60
# Renderers disagree with the planner on a few edge pixels, and the rules bind the rendered masks.
_SPARE_PIXELS = 6


class LayoutError(InputError):
    """No layout met the rules within the bounded number of tries."""


@dataclass(frozen=True)
class VisibilityRule:
    min_pixels: float  # at a camera zoom of 1
    min_share: float = 0.25

    def needed(self, alone: Integers, camera: Camera) -> Floats:
        return np.maximum(max(1, self.min_pixels * camera.zoom**2), self.min_share * alone)

    def hidden(self, scene: Scene) -> list[int]:
        """The objects that show too little. A zoom of 1 is asked too, so most layouts suit any."""
        camera = scene.studio.camera
        for one in dict.fromkeys([camera.unzoomed(), camera]):
            masks = predict_masks(replace(scene, studio=replace(scene.studio, camera=one)))
            spare = max(1, _SPARE_PIXELS * min(1, one.zoom))
            if len(found := np.flatnonzero(masks.visible < self.needed(masks.alone, one) + spare)):
                return list(found)
        return []


def too_close(first: SceneObject, second: SceneObject, axes: Sequence[Sequence[float]]) -> bool:
    dx, dy = first.x - second.x, first.y - second.y
    if math.hypot(dx, dy) - first.body.size - second.body.size < MIN_GAP:
        return True
    return any(abs(dx * x + dy * y) < MIN_AXIS_OFFSET for x, y in axes)


def crowded_pairs(scene: Scene, count: int = 0) -> Iterator[tuple[int, int]]:
    """`count` is the number of objects that were laid out, if the scene lacks some of them."""
    usual = max(count, len(scene.objects)) <= USUAL_OBJECTS
    axes = scene.studio.camera.ground_axes.tolist() if usual else []
    for (i, first), (j, second) in itertools.combinations(enumerate(scene.objects), 2):
        if too_close(first, second, axes):
            yield i, j


def arrange(
    rng: np.random.RandomState,
    unplaced: Scene,
    rule: VisibilityRule,
    frames_of: Callable[[Scene], Sequence[Scene]] = lambda scene: [scene],
    tries: int = MAX_LAYOUTS,
    other_views: Sequence[Camera] = (),
) -> Scene:
    """Draw positions until every frame made from the scene obeys the rules.

    Only positions are drawn again, so rejection cannot skew the attributes or the edits.
    """
    # Each object is given the room, and the turns, that suit it in every frame.
    versions = list(zip(*(frame.objects for frame in frames_of(unplaced)), strict=True))
    largest = [max(version, key=lambda thing: thing.body.size) for version in versions]
    yaws = [max(thing.body.shape.yaws for thing in version) for version in versions]
    axes = [a for one in (unplaced.studio.camera, *other_views) for a in one.ground_axes.tolist()]
    spots: list[SceneObject] = largest
    faulty: Sequence[int] = range(len(largest))
    for _ in range(tries):
        if len(largest) > USUAL_OBJECTS:
            spots = _push_apart(rng, spots, faulty)
        elif len(spots := _scatter(rng, largest, axes)) < len(largest):
            continue
        objects = tuple(
            replace(thing, x=spot.x, y=spot.y, rotation=rng.uniform(*turns))
            for thing, spot, turns in zip(unplaced.objects, spots, yaws, strict=True)
        )
        scene = replace(unplaced, objects=objects)
        # An edit of colour or material moves no outline, so one check serves both its frames.
        frames = {_geometry(frame): frame for frame in frames_of(scene)}.values()
        faults = (next(crowded_pairs(frame), None) or rule.hidden(frame) for frame in frames)
        if not (faulty := next(filter(None, faults), ())):
            return scene
    raise LayoutError(
        f"{len(largest)} objects do not fit: no layout met the spacing and visibility rules "
        f"in {tries} tries"
    )


def draw_move(
    rng: np.random.RandomState, scene: Scene, id: int, rule: VisibilityRule
) -> Move | None:
    """A move that flips a relation and keeps the rules, if the scene has room for one."""
    for x, y in rng.uniform(-EXTENT, EXTENT, (_TRIES_PER_MOVE, 2)).tolist():
        after = (move := Move(id, x, y)).apply(scene)
        if (
            not any(crowded_pairs(after))
            and flipped(scene.places, after.places, scene.studio.camera.ground_axes).any()
            and not rule.hidden(after)
        ):
            return move
    return None


def _geometry(scene: Scene) -> Hashable:
    outlines = ((o.body.shape, o.body.size, o.position, o.rotation) for o in scene.objects)
    return scene.studio.camera, *outlines


def _scatter(
    rng: np.random.RandomState, objects: Sequence[SceneObject], axes: Sequence[Sequence[float]]
) -> list[SceneObject]:
    """Place objects one by one, stopping at the first that finds no room."""
    placed = list[SceneObject]()
    for thing in objects:
        for x, y in rng.uniform(-EXTENT, EXTENT, (_TRIES_PER_OBJECT, 2)).tolist():
            candidate = replace(thing, x=x, y=y)
            if not any(too_close(candidate, other, axes) for other in placed):
                placed.append(candidate)
                break
        else:
            break
    return placed


def _push_apart(
    rng: np.random.RandomState, objects: Sequence[SceneObject], redrawn: Sequence[int]
) -> list[SceneObject]:
    """For a crowd, which a whole new draw would hardly ever suit: move some, and make room."""
    places = np.array([(thing.x, thing.y) for thing in objects])
    places[list(redrawn)] = rng.uniform(-EXTENT, EXTENT, (len(redrawn), 2))
    sizes = np.array([thing.body.size for thing in objects])
    for _ in range(_PUSHES):
        offsets = places[:, None] - places
        distances = np.sqrt((offsets**2).sum(axis=2)) + 1e-9
        overlaps = (sizes[:, None] + sizes + 1.1 * MIN_GAP - distances).clip(0)
        pushes = (offsets * (overlaps / distances)[..., None]).sum(axis=1)
        if not pushes.any():
            break
        places = (places + 0.7 * pushes).clip(-EXTENT, EXTENT).round(6)
    return [replace(o, x=x, y=y) for o, (x, y) in zip(objects, places.tolist(), strict=True)]
