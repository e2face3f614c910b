"""Edits, and the pair of scenes that they make. An edit names its object by id."""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, ClassVar

from editclevr_hf.errors import InputError
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.studio import Point, Studio

FRAMES = ("before", "after")
NO_EDIT, ATTRIBUTE, SWAP = "none", "attribute", "swap"
MOVE, ADD, REMOVE, VIEWPOINT = SCENE_EDITS = "move", "add", "remove", "viewpoint"

# What an edit touches: an object's id, or -1 for the camera; and a factor, or one of SCENE_EDITS.
Site = tuple[int, str]


@dataclass(frozen=True)
class SetAttribute:
    """Give one object another value for one factor.

    Args:
        object: The object's id, which in a new scene is its place in the list.
        factor: Such as "color".
        value: Such as "red".
    """

    object: int
    factor: str
    value: str

    @property
    def index(self) -> int:
        """The first release's name for `object`."""
        return self.object

    @property
    def site(self) -> Site:
        return self.object, self.factor

    def apply(self, scene: Scene) -> Scene:
        thing = scene.object_with(self.object)
        if self.value not in thing.world.factors.get(self.factor, ()):
            raise InputError(f"{self.value!r} is no {self.factor} of this scene's spec")
        return _changed(scene, thing, attributes={**thing.attributes, self.factor: self.value})


@dataclass(frozen=True)
class Move:
    object: int
    x: float
    y: float

    @property
    def site(self) -> Site:
        return self.object, MOVE

    def apply(self, scene: Scene) -> Scene:
        return _changed(scene, scene.object_with(self.object), x=self.x, y=self.y)


@dataclass(frozen=True)
class Add:
    thing: SceneObject
    place: int  # in the scene's list of objects

    @property
    def site(self) -> Site:
        return self.thing.id, ADD

    def apply(self, scene: Scene) -> Scene:
        first, rest = scene.objects[: self.place], scene.objects[self.place :]
        return replace(scene, objects=(*first, self.thing, *rest))


@dataclass(frozen=True)
class Remove:
    object: int

    @property
    def site(self) -> Site:
        return self.object, REMOVE

    def apply(self, scene: Scene) -> Scene:
        gone = scene.object_with(self.object)
        return replace(scene, objects=tuple(one for one in scene.objects if one is not gone))


@dataclass(frozen=True)
class MoveCamera:
    position: Point
    site: ClassVar[Site] = -1, VIEWPOINT

    def apply(self, scene: Scene) -> Scene:
        return replace(scene, studio=scene.studio.moved(self.position))


Edit = SetAttribute | Move | Add | Remove | MoveCamera


def _changed(scene: Scene, thing: SceneObject, **changes: Any) -> Scene:
    objects = (replace(one, **changes) if one is thing else one for one in scene.objects)
    return replace(scene, objects=tuple(objects))


@dataclass(frozen=True)
class Pair:
    """A scene and its edits. `after` is the scene that they make.

    Args:
        before: A scene, as from `Spec.scene`.
        edits: Applied in order. There may be none.
        seeds: Of each frame's render noise. Equal seeds share it.
        studio_after: A slightly moved camera and lights, which count as no edit.
    """

    before: Scene
    edits: tuple[Edit, ...] = ()
    seeds: tuple[int, int] = (0, 0)
    studio_after: Studio | None = None

    @cached_property
    def after(self) -> Scene:
        scene = reduce(lambda scene, edit: edit.apply(scene), self.edits, self.before)
        return replace(scene, studio=self.studio_after or scene.studio)

    @property
    def edit(self) -> Edit | None:
        """The first edit, if any."""
        return self.edits[0] if self.edits else None
