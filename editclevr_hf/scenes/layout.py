"""Place objects so that the spacing and visibility rules hold in every frame."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.scenes.mesh import Floats, Integers
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.scenes.studio import Camera

MAX_OBJECTS = 12
EXTENT = 3.0  # x and y of an object's centre lie in -EXTENT..EXTENT
MIN_GAP = 0.25  # between two footprints
# Two centres differ by at least this along both of the camera's axes, which keeps left, right,
# front and behind clear. A denser scene has no room for that rule.
MIN_AXIS_OFFSET = 0.4
MAX_SPARSE_OBJECTS = 6  # as in EditCLEVR's own scenes
CAMERA_JITTER = 0.5
LIGHT_JITTER = 1.0

PLAINLY_VISIBLE = 0.6  # the share of each object that shows, in a split that combines edits

MAX_LAYOUTS = 1000
_TRIES_PER_OBJECT = 40
_MAX_PUSHES = 60
_PUSH_GAP = 1.1 * MIN_GAP  # pushes aim beyond the rule, since they only approach their aim
_PUSH_SHARE = 0.7  # of an overlap, by which each of the two objects moves in one push
# Renderers disagree with the planner on a few edge pixels, and the rules bind the rendered masks.
_SPARE_PIXELS = 6


class LayoutError(InputError):
    """No layout met the rules within the bounded number of tries."""


@dataclass(frozen=True)
class VisibilityRule:
    """How much of each object must show: a number of pixels, and a share of its silhouette."""

    min_pixels: float  # at a camera zoom of 1
    min_share: float = 0.25

    def needed(self, alone: Integers, camera: Camera) -> Floats:
        """Return the pixels that each object must show, given those it would cover `alone`."""
        return np.maximum(max(1, self.min_pixels * camera.zoom**2), self.min_share * alone)

    def needed_in_a_plan(self, alone: Integers, camera: Camera) -> Floats:
        """Return the same with some pixels to spare, so that the rendered masks have enough."""
        return self.needed(alone, camera) + max(1, _SPARE_PIXELS * min(1, camera.zoom))

    def hidden(self, scene: Scene) -> list[int]:
        """Return the indices of the objects that show too little.

        The scene is checked at a zoom of 1 first, so that most layouts are the same at any
        resolution.
        """
        own_camera = scene.studio.camera
        cameras = [own_camera] if own_camera.zoom == 1 else [own_camera.unzoomed(), own_camera]
        for camera in cameras:
            masks = predict_masks(replace(scene, studio=replace(scene.studio, camera=camera)))
            too_little = masks.visible < self.needed_in_a_plan(masks.alone, camera)
            if too_little.any():
                return list(np.flatnonzero(too_little))
        return []


def too_close(first: SceneObject, second: SceneObject, axes: Sequence[Sequence[float]]) -> bool:
    """Tell whether two objects break MIN_GAP, or MIN_AXIS_OFFSET along any of `axes`."""
    dx, dy = first.x - second.x, first.y - second.y
    if math.hypot(dx, dy) - first.body.size - second.body.size < MIN_GAP:
        return True
    return any(abs(dx * x + dy * y) < MIN_AXIS_OFFSET for x, y in axes)


def crowded_pairs(scene: Scene, *, gap_only: bool = False) -> Iterator[tuple[int, int]]:
    """Yield the indices of every two objects that break the spacing rules.

    `gap_only` is for a scene that was laid out without MIN_AXIS_OFFSET, however sparse it is.
    """
    has_axis_rule = not gap_only and len(scene.objects) <= MAX_SPARSE_OBJECTS
    axes = scene.studio.camera.ground_axes.tolist() if has_axis_rule else []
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
    """Draw positions and rotations until every frame made from the scene obeys the rules.

    Nothing else is drawn again, so rejection cannot skew the attributes or the edits.
    """
    # Each object is given the room, and the range of rotations, that suit it in every frame.
    frames = frames_of(unplaced)
    count = len(unplaced.objects)
    largest, yaw_ranges = [], []
    for index in range(count):
        versions = [frame.objects[index] for frame in frames]
        largest.append(max(versions, key=lambda thing: thing.body.size))
        # A limited range starts later than the full turn, and so is the greater tuple.
        yaw_ranges.append(max(thing.body.shape.yaws for thing in versions))
    axes = []
    for camera in (unplaced.studio.camera, *other_views):
        axes += camera.ground_axes.tolist()

    placed = largest
    misplaced: Sequence[int] = range(count)
    for _ in range(tries):
        if count > MAX_SPARSE_OBJECTS:
            placed = _push_apart(rng, placed, misplaced)
        else:
            placed = _scatter(rng, largest, axes)
            if len(placed) < count:
                continue
        objects = tuple(
            replace(thing, x=spot.x, y=spot.y, rotation=rng.uniform(*yaws))
            for thing, spot, yaws in zip(unplaced.objects, placed, yaw_ranges, strict=True)
        )
        scene = replace(unplaced, objects=objects)
        misplaced = _first_misplaced(frames_of(scene), rule)
        if not misplaced:
            return scene
    raise LayoutError(
        f"{count} objects do not fit: no layout met the spacing and visibility rules "
        f"in {tries} tries"
    )


def _first_misplaced(frames: Sequence[Scene], rule: VisibilityRule) -> Sequence[int]:
    """Return the objects of the first broken rule: two that are too close, or the hidden ones."""
    # An edit of colour or material moves no outline, so one check serves both its frames.
    frames_by_geometry = {_geometry(frame): frame for frame in frames}
    for frame in frames_by_geometry.values():
        misplaced = next(crowded_pairs(frame), None) or rule.hidden(frame)
        if misplaced:
            return misplaced
    return ()


def _geometry(scene: Scene) -> Hashable:
    """Return all that the scene's masks depend on."""
    outlines = tuple(
        (thing.body.shape, thing.body.size, thing.position, thing.rotation)
        for thing in scene.objects
    )
    return scene.studio.camera, outlines


def _scatter(
    rng: np.random.RandomState, objects: Sequence[SceneObject], axes: Sequence[Sequence[float]]
) -> list[SceneObject]:
    """Place objects one by one, stopping at the first that finds no room."""
    placed: list[SceneObject] = []

    def with_room(thing: SceneObject) -> SceneObject | None:
        for x, y in rng.uniform(-EXTENT, EXTENT, (_TRIES_PER_OBJECT, 2)).tolist():
            candidate = replace(thing, x=x, y=y)
            if not any(too_close(candidate, other, axes) for other in placed):
                return candidate
        return None

    for thing in objects:
        candidate = with_room(thing)
        if candidate is None:
            break
        placed.append(candidate)
    return placed


def _push_apart(
    rng: np.random.RandomState, objects: Sequence[SceneObject], redrawn: Sequence[int]
) -> list[SceneObject]:
    """Draw new places for the `redrawn` objects, then push overlapping objects apart.

    This is for crowded scenes, where a whole new draw would hardly ever obey the rules.
    """
    places = np.array([(thing.x, thing.y) for thing in objects])
    places[list(redrawn)] = rng.uniform(-EXTENT, EXTENT, (len(redrawn), 2))
    sizes = np.array([thing.body.size for thing in objects])
    for _ in range(_MAX_PUSHES):
        offsets = places[:, None] - places
        distances = np.sqrt((offsets**2).sum(axis=2)) + 1e-9  # never 0, even to the object itself
        overlaps = (sizes[:, None] + sizes + _PUSH_GAP - distances).clip(0)
        pushes = (offsets * (overlaps / distances)[..., None]).sum(axis=1)
        if not pushes.any():
            break
        places = (places + _PUSH_SHARE * pushes).clip(-EXTENT, EXTENT).round(6)
    return [
        replace(thing, x=x, y=y) for thing, (x, y) in zip(objects, places.tolist(), strict=True)
    ]
