"""An object moves, so that one of its relations to the others flips. The amount is the distance."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import MappingProxyType

import numpy as np

from editclevr_hf.edits.draft import Draft, Drawn, SplitPlan
from editclevr_hf.edits.kind import EditKind, Records, band, require_two_objects
from editclevr_hf.edits.wording import Clause, EditedScene, Refer, where_is
from editclevr_hf.scenes.edits import MOVE, Edit, EditRecord, Pair
from editclevr_hf.scenes.joint_layout import MIN_MOVE_DISTANCE
from editclevr_hf.scenes.layout import EXTENT, crowded_pairs
from editclevr_hf.scenes.relations import flipped
from editclevr_hf.scenes.scene import Scene

POSITION, MOVED = "position", "moved"
_TRIES = 400
_DISTANCE_BAND = 2


@dataclass(frozen=True)
class Move(Edit):
    """Put an object at another place on the floor.

    Args:
        object: The object's id.
        x: Its new place. The floor from -3 to 3 is in view.
        y: Likewise.
    """

    object: int
    x: float
    y: float

    def apply(self, scene: Scene) -> Scene:
        return scene.changed(self.object, x=self.x, y=self.y)

    def record(self, scene: Scene) -> EditRecord:
        thing = scene.object_with(self.object)
        old_value, new_value = f"{thing.x:.3f}, {thing.y:.3f}", f"{self.x:.3f}, {self.y:.3f}"
        distance = math.dist((thing.x, thing.y), (self.x, self.y))
        return EditRecord(MOVE, self.object, POSITION, old_value, new_value, distance)


class MoveKind(EditKind):
    name = MOVE
    tag_titles = MappingProxyType({"distance": "distance moved"})

    def require_possible(self, plan: SplitPlan, edit: str) -> None:
        require_two_objects(plan, edit)
        super().require_possible(plan, edit)

    def draw(self, draft: Draft, edit: str) -> Drawn:
        return Drawn(target=draft.choose_target())

    def finish(self, draft: Draft, drawn: Drawn, pair: Pair) -> Pair | None:
        for x, y in draft.rng.uniform(-EXTENT, EXTENT, (_TRIES, 2)).tolist():
            moved = replace(pair, edits=(*pair.edits, Move(drawn.target, x, y)))
            if (
                not any(crowded_pairs(moved.after))
                and not stays_on_the_same_sides(moved, drawn.target)
                and not draft.plan.visibility.hidden(moved.after)
            ):
                return moved
        return None

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        thing = after.object_with(record.object)
        return Move(record.object, thing.x, thing.y)

    def faults(self, pair: Pair, records: Records, plan: SplitPlan) -> Iterator[str]:
        for record in records:
            if stays_on_the_same_sides(pair, record.object):
                yield "no relation flips"
            if plan.combines_edits and record.amount < MIN_MOVE_DISTANCE:
                yield f"object {record.object} moves by less than {MIN_MOVE_DISTANCE}"

    def tags(self, records: Records) -> dict[str, str]:
        distance = max(record.amount for record in records)
        return {"distance": band(distance, _DISTANCE_BAND)} if distance else {}

    def claim(self, record: EditRecord) -> tuple[str, str]:
        return POSITION, MOVED

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"move the {object_name}"

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        flips = flipped(scene.places_before, scene.places_after, scene.axes)
        clauses = []
        for record in records:
            it = refer(record.object)
            flipped_relations = np.argwhere(flips[record.object]).tolist()
            anchors = [(other, axis) for other, axis in flipped_relations if other < scene.count]
            where = where_is(scene, record.object, anchors, refer) if anchors else "elsewhere"
            instructions = ("move {it} so that it is {where}", "put {it} {where}")
            captions = ("{it} moved, and is now {where}", "{it} was moved {where}")
            clauses.append(Clause(instructions, captions, {"it": it, "where": where}))
        return clauses


def stays_on_the_same_sides(pair: Pair, id: int) -> bool:
    """Tell whether other objects are in both frames, and none of an object's relations flips."""
    ids_after = {thing.id for thing in pair.after.objects}
    kept = [thing.id for thing in pair.before.objects if thing.id in ids_after]
    if len(kept) < 2 or id not in kept:
        return False
    before, after = (
        replace(scene, objects=tuple(map(scene.object_with, kept)))
        for scene in (pair.before, pair.after)
    )
    flips = flipped(before.places, after.places, before.studio.camera.ground_axes)
    return not flips[kept.index(id)].any()
