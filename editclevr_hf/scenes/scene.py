"""A scene: objects in a studio."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from editclevr_hf.errors import InputError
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
    id: int = 0  # holds across a pair's frames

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

    def __post_init__(self) -> None:
        if len({thing.id for thing in self.objects}) < len(self.objects):
            raise InputError("two objects of a scene have the same id")

    @classmethod
    def unplaced(cls, world: World, kinds: Sequence[Attributes], studio: Studio) -> "Scene":
        return cls(tuple(SceneObject(world, kind, id=i) for i, kind in enumerate(kinds)), studio)

    @property
    def places(self) -> Floats:
        return np.array([(thing.x, thing.y) for thing in self.objects])

    def object_with(self, id: int) -> SceneObject:
        for thing in self.objects:
            if thing.id == id:
                return thing
        raise InputError(f"the scene has no object {id}")
