"""A scene: objects in a studio."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.scenes.hues import with_hue_shifted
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
    id: int = 0  # the same in both frames of a pair
    # What edits of a user's own kinds do to its body, such as making it darker.
    adjustments: tuple[Callable[[Body], Body], ...] = ()
    # How it differs from what its attributes stand for. Rows store these two for each frame.
    hue_offset: float = 0.0  # in degrees
    size_ratio: float = 1.0

    @cached_property
    def body(self) -> Body:
        """Return the shape, size and material that its attributes stand for, as adjusted."""
        body = self.world.body(self.attributes)
        if self.hue_offset:
            body = replace(body, material=with_hue_shifted(body.material, self.hue_offset))
        if self.size_ratio != 1:
            body = replace(body, size=body.size * self.size_ratio)
        for adjust in self.adjustments:
            body = adjust(body)
        return body

    @property
    def position(self) -> Point:
        """Return its centre."""
        return self.x, self.y, self.body.size * self.body.shape.half_height


def yaw_matrix(rotation: float) -> Floats:
    """Return the matrix that rotates about the vertical by `rotation` radians."""
    cos, sin = math.cos(rotation), math.sin(rotation)
    return np.array([[cos, -sin, 0.0], [sin, cos, 0.0], [0.0, 0.0, 1.0]])


@dataclass(frozen=True)
class Scene:
    """All that one frame shows. In its label map, `objects[i]` has the label i + 1."""

    objects: tuple[SceneObject, ...]
    studio: Studio

    def __post_init__(self) -> None:
        if len({thing.id for thing in self.objects}) < len(self.objects):
            raise InputError("two objects of a scene have the same id")

    @classmethod
    def unplaced(cls, world: World, kinds: Sequence[Attributes], studio: Studio) -> "Scene":
        """Return a scene whose objects have these attributes, and all stand at the origin."""
        objects = (SceneObject(world, attributes, id=i) for i, attributes in enumerate(kinds))
        return cls(tuple(objects), studio)

    @property
    def places(self) -> Floats:
        """Return the objects' (x, y) on the floor, as rows."""
        return np.array([(thing.x, thing.y) for thing in self.objects])

    def object_with(self, id: int) -> SceneObject:
        """Return the object that has this id."""
        for thing in self.objects:
            if thing.id == id:
                return thing
        raise InputError(f"the scene has no object {id}")

    def changed(self, id: int, **fields: Any) -> "Scene":
        """Return the scene with other values for some fields of one object."""
        edited = replace(self.object_with(id), **fields)
        objects = tuple(edited if thing.id == id else thing for thing in self.objects)
        return replace(self, objects=objects)

    def adjusted(self, id: int, adjust: Callable[[Body], Body]) -> "Scene":
        """Return the scene with one object's body passed through a function."""
        return self.changed(id, adjustments=(*self.object_with(id).adjustments, adjust))
