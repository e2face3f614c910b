"""Scenes, edits and pairs."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.studio import Point, Studio
from editclevr_hf.scenes.world import Attributes, Body, World


@dataclass(frozen=True)
class SceneObject:
    """An object resting on the floor at (x, y), turned by `rotation` radians about the vertical."""

    world: World
    attributes: Attributes
    x: float = 0.0
    y: float = 0.0
    rotation: float = 0.0

    @cached_property
    def body(self) -> Body:
        return self.world.body(self.attributes)

    @property
    def position(self) -> Point:
        return self.x, self.y, self.body.size * self.body.shape.half_height


def yaw_matrix(rotation: float) -> Floats:
    cos, sin = math.cos(rotation), math.sin(rotation)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


@dataclass(frozen=True)
class Scene:
    objects: tuple[SceneObject, ...]
    studio: Studio


@dataclass(frozen=True)
class Edit:
    """Give one object another value for one factor."""

    index: int
    factor: str
    value: str

    def apply(self, scene: Scene) -> Scene:
        objects = list(scene.objects)
        target = objects[self.index]
        attributes = {**target.attributes, self.factor: self.value}
        objects[self.index] = replace(target, attributes=attributes)
        return replace(scene, objects=tuple(objects))


@dataclass(frozen=True)
class Pair:
    before: Scene
    edit: Edit | None
    seeds: tuple[int, int]
    # Set only where a no-edit pair is asked to move its camera and lights.
    studio_after: Studio | None = None

    @cached_property
    def after(self) -> Scene:
        scene = self.edit.apply(self.before) if self.edit else self.before
        return replace(scene, studio=self.studio_after or scene.studio)
