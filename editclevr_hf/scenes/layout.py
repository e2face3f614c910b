"""Place objects so that the spacing and visibility rules hold in every frame."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from editclevr_hf.errors import EditCLEVRError
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.silhouettes import predict_masks
from editclevr_hf.scenes.studio import Camera

OBJECT_COUNTS = (3, 4, 5, 6)
EXTENT = 3.0
MIN_GAP = 0.25
MIN_AXIS_OFFSET = 0.4
CAMERA_JITTER, LIGHT_JITTER = 0.5, 1.0

MAX_LAYOUTS = 1000
_TRIES_PER_OBJECT = 40
# Renderers disagree with the planner on a few edge pixels, and the rules bind the rendered masks.
_SPARE_PIXELS = 6


class LayoutError(EditCLEVRError):
    """No layout met the rules within the bounded number of tries."""


@dataclass(frozen=True)
class VisibilityRule:
    min_pixels: int
    min_share: float

    def holds(self, scene: Scene) -> bool:
        predicted = predict_masks(scene)
        needed = np.maximum(self.min_pixels, self.min_share * predicted.alone)
        return bool((predicted.visible >= needed + _SPARE_PIXELS).all())


def too_close(first: SceneObject, second: SceneObject, camera: Camera) -> bool:
    dx, dy = first.x - second.x, first.y - second.y
    if math.hypot(dx, dy) - first.body.size - second.body.size < MIN_GAP:
        return True
    return any(abs(dx * x + dy * y) < MIN_AXIS_OFFSET for x, y in camera.ground_axes.tolist())


def crowded_pairs(scene: Scene) -> Iterator[tuple[int, int]]:
    for (i, first), (j, second) in itertools.combinations(enumerate(scene.objects), 2):
        if too_close(first, second, scene.studio.camera):
            yield i, j


def arrange(
    rng: np.random.RandomState,
    unplaced: Scene,
    rule: VisibilityRule,
    frames_of: Callable[[Scene], Sequence[Scene]] = lambda scene: [scene],
) -> Scene:
    """Draw positions until every frame made from the scene obeys the rules.

    Only positions are drawn again, so rejection cannot skew the attributes or the edits.
    """
    # Each object is given the room that it needs in the frame where it is largest.
    versions = zip(*(frame.objects for frame in frames_of(unplaced)), strict=True)
    largest = [max(version, key=lambda thing: thing.body.size) for version in versions]
    for _ in range(MAX_LAYOUTS):
        spots = _scatter(rng, largest, unplaced.studio.camera)
        if len(spots) < len(largest):
            continue
        objects = tuple(
            replace(thing, x=spot.x, y=spot.y, rotation=rng.uniform(*thing.body.shape.yaws))
            for thing, spot in zip(unplaced.objects, spots, strict=True)
        )
        scene = replace(unplaced, objects=objects)
        # An edit of colour or material moves no outline, so one check serves both its frames.
        frames = {_geometry(frame): frame for frame in frames_of(scene)}.values()
        if all(not any(crowded_pairs(frame)) and rule.holds(frame) for frame in frames):
            return scene
    raise LayoutError(
        f"no layout of {len(largest)} objects met the spacing and visibility rules "
        f"in {MAX_LAYOUTS} tries"
    )


def _geometry(scene: Scene) -> Hashable:
    return scene.studio.camera, *((thing.body.shape, thing.body.size) for thing in scene.objects)


def _scatter(
    rng: np.random.RandomState, objects: Sequence[SceneObject], camera: Camera
) -> list[SceneObject]:
    """Place objects one by one, stopping at the first that finds no room."""
    placed: list[SceneObject] = []
    for thing in objects:
        for x, y in rng.uniform(-EXTENT, EXTENT, (_TRIES_PER_OBJECT, 2)).tolist():
            candidate = replace(thing, x=x, y=y)
            if not any(too_close(candidate, other, camera) for other in placed):
                placed.append(candidate)
                break
        else:
            break
    return placed
