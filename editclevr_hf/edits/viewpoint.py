"""The camera orbits the scene. The amount is in degrees."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from types import MappingProxyType

from editclevr_hf.edits.draft import Draft, Drawn, SplitPlan
from editclevr_hf.edits.kind import TOLERANCE, EditKind, Records, band
from editclevr_hf.edits.wording import Clause, EditedScene, Refer
from editclevr_hf.scenes.edits import NO_EDIT, NO_OBJECT, Edit, EditRecord, Pair
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.studio import Camera, Point

VIEWPOINT = "viewpoint"
ORBIT_DEGREES = 10, 60
_ANGLE_BAND = 10


@dataclass(frozen=True)
class MoveCamera(Edit):
    """Put the camera at another place, from which it looks at the same point.

    Args:
        position: Its x, y and z, such as `scene.studio.camera.orbited(30).position`.
    """

    position: Point
    object = NO_OBJECT

    def apply(self, scene: Scene) -> Scene:
        return replace(scene, studio=scene.studio.moved(self.position))

    def record(self, scene: Scene) -> EditRecord:
        old, new = scene.studio.camera, Camera(self.position)
        old_value, new_value = f"{old.azimuth:.2f}", f"{new.azimuth:.2f}"
        amount = abs(orbit(old, new))
        return EditRecord(VIEWPOINT, NO_OBJECT, "azimuth", old_value, new_value, amount)


def orbit(old: Camera, new: Camera) -> float:
    """Return the degrees by which the camera goes round the scene to its right, the shorter way."""
    return math.remainder(new.azimuth - old.azimuth, 360)


class ViewpointKind(EditKind):
    name = VIEWPOINT
    objects_edited = 0
    tag_titles = MappingProxyType({"angle": "degrees of orbit"})

    def require_possible(self, plan: SplitPlan, edit: str) -> None:
        """Allow any split, since no object changes."""

    def draw(self, draft: Draft, edit: str) -> Drawn:
        degrees = pick(draft.rng, (-1, 1)) * draft.rng.uniform(*ORBIT_DEGREES)
        return Drawn((MoveCamera(draft.studio.camera.orbited(degrees).position),))

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        return MoveCamera(after.studio.camera.position)

    def faults(self, pair: Pair, records: Records, plan: SplitPlan) -> Iterator[str]:
        old, new = pair.before.studio.camera, pair.after.studio.camera
        degrees = orbit(old, new)
        least, most = plan.orbit or ORBIT_DEGREES
        if math.dist(old.orbited(degrees).position, new.position) > TOLERANCE:
            yield "the camera changes its height or distance"
        if not least - TOLERANCE <= abs(degrees) <= most + TOLERANCE:
            yield f"the camera orbits by {abs(degrees):.1f} degrees, not {least:g} to {most:g}"

    def tags(self, records: Records) -> dict[str, str]:
        return {"angle": band(abs(_total(records)), _ANGLE_BAND)}

    def claim(self, record: EditRecord) -> None:
        """Claim nothing: the prompt tells a model to ignore the camera."""

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"the camera orbits by {_to_the_right(record):+.0f} degrees"

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        degrees = _total(records)
        side = "right" if degrees > 0 else "left"
        instructions = ("orbit the camera {turn}", "look at the scene from {turn}")
        captions = (
            "the camera orbited {turn}, and nothing in the scene changed",
            "the viewpoint moved {turn}, but nothing changed in the scene",
        )
        if scene.has_edited_objects:
            captions = ("the camera orbited {turn}", "the viewpoint moved {turn}")
        return [
            Clause(instructions, captions, {"turn": f"{abs(degrees):.0f} degrees to the {side}"})
        ]


def _total(records: Records) -> float:
    return sum(map(_to_the_right, records))


def _to_the_right(record: EditRecord) -> float:
    """Return a record's degrees, as a negative number if the camera goes to its left."""
    if NO_EDIT in (record.old_value, record.new_value):  # a user's reference may leave them out
        return record.amount
    turn = math.remainder(float(record.new_value) - float(record.old_value), 360)
    return math.copysign(record.amount, turn)
