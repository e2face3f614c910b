"""An object appears."""

from dataclasses import dataclass, replace

import numpy as np

from editclevr_hf.edits.draft import Draft, Drawn
from editclevr_hf.edits.kind import EditKind, Records
from editclevr_hf.edits.remove import PRESENCE, Remove
from editclevr_hf.edits.wording import Clause, EditedScene, Refer, where_is, with_article
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import ADD, Edit, EditRecord, Pair
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.world import Attributes, name_of

ADDED = "added"


@dataclass(frozen=True)
class Add(Edit):
    """Put a new object into a scene that has at least one.

    Args:
        object: The new object's id, which no other may have.
        attributes: A value for every factor, such as `{"color": "red", ...}`.
        x: Its place. The floor from -3 to 3 is in view.
        y: Likewise.
        rotation: In radians.
        place: Its index in the scene's list of objects; by default the last.
        hue_offset: Degrees by which its hue differs from that of its `color`.
        size_ratio: Its size, over the one that its `size` stands for.
    """

    object: int
    attributes: Attributes
    x: float
    y: float
    rotation: float = 0.0
    place: int | None = None
    hue_offset: float = 0.0
    size_ratio: float = 1.0

    def apply(self, scene: Scene) -> Scene:
        if not scene.objects:
            raise InputError("an object can be added only to a scene that has one")
        if self.object < 0:
            raise InputError(f"an object's id is 0 or more, not {self.object}")
        world = scene.objects[0].world
        for factor in (*world.factors, *self.attributes):
            value = self.attributes.get(factor)
            if value not in world.factors.get(factor, ()):
                raise InputError(f"{value!r} is no {factor} of this scene's spec")
        attributes = {factor: self.attributes[factor] for factor in world.factors}
        thing = SceneObject(world, attributes, self.x, self.y, self.rotation, self.object)
        thing = replace(thing, hue_offset=self.hue_offset, size_ratio=self.size_ratio)
        objects = list(scene.objects)
        objects.insert(len(objects) if self.place is None else self.place, thing)
        return replace(scene, objects=tuple(objects))

    def record(self, scene: Scene) -> EditRecord:
        name = name_of(self.apply(scene).object_with(self.object).attributes)
        return EditRecord(ADD, self.object, new_value=name)


class AddKind(EditKind):
    name = ADD
    count_change = 1

    def draw(self, draft: Draft, edit: str) -> Drawn:
        return Drawn(target=draft.choose_target())

    def finish(self, draft: Draft, drawn: Drawn, pair: Pair) -> Pair:
        # The layout is that of the fuller frame, from which the object is taken to be put back.
        without = Remove(drawn.target).apply(pair.before)
        return replace(pair, before=without, edits=(adding(drawn.target, pair.before), *pair.edits))

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        return adding(record.object, after)

    def claim(self, record: EditRecord) -> tuple[str, str]:
        return PRESENCE, ADDED

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"add the {object_name}"

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        instructions = ("add {new} {where}", "put {new} {where}")
        captions = ("{new} appeared {where}", "{new} was added {where}")
        clauses = []
        for index in sorted(record.object for record in records):
            landmarks = scene.landmarks or range(scene.count)
            offsets = scene.places_before[list(landmarks)] - scene.places_after[index]
            nearest = landmarks[int(np.linalg.norm(offsets, axis=1).argmin())]
            gaps = {
                "new": with_article(name_of(scene.after[index])),
                "where": where_is(scene, index, [(nearest, 0), (nearest, 1)], refer),
            }
            clauses.append(Clause(instructions, captions, gaps))
        return clauses


def adding(id: int, scene: Scene) -> Add:
    """Return the edit that adds one of a scene's objects to the others."""
    thing = scene.object_with(id)
    place = [other.id for other in scene.objects].index(id)
    offsets = thing.hue_offset, thing.size_ratio
    return Add(id, thing.attributes, thing.x, thing.y, thing.rotation, place, *offsets)
