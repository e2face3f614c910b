"""An object slides along the floor, perhaps very little. The amount is the distance."""

import math
from dataclasses import dataclass, replace

from editclevr_hf.edits.graded import GradedKind, Step, in_figures
from editclevr_hf.edits.kind import Records
from editclevr_hf.edits.move import MOVED, POSITION, Move
from editclevr_hf.edits.wording import Clause, EditedScene, Refer
from editclevr_hf.scenes.edits import Edit, EditRecord
from editclevr_hf.scenes.scene import Scene, SceneObject

SHIFT = "shift"
# For each of the camera's axes on the floor: towards its low end, and towards its high end.
_DIRECTIONS = (("to the left", "to the right"), ("towards the back", "towards the front"))


@dataclass(frozen=True)
class Shift(Move):
    """Put an object at a nearby place. Unlike a `Move`, it is scored as a graded edit.

    Args:
        object: The object's id.
        x: Its new place. The floor from -3 to 3 is in view.
        y: Likewise.
    """

    def record(self, scene: Scene) -> EditRecord:
        return replace(super().record(scene), kind=SHIFT)


class ShiftKind(GradedKind):
    name = SHIFT
    unit = "floor units"
    default_amount = (0.01, 1.5)
    largest_amount = 2.0
    smallest_amount = 0.0  # its direction is read from the after frame
    displaces = True
    prompt_line = (
        f'An object that moved at all, however slightly, has "attribute" "{POSITION}" and '
        f'"new_value" "{MOVED}".'
    )

    def edit_of(self, thing: SceneObject, step: Step) -> Edit:
        # Rounded, since the last bit of a cosine differs between machines.
        x = round(thing.x + step.amount * math.cos(step.direction), 6)
        y = round(thing.y + step.amount * math.sin(step.direction), 6)
        return Shift(thing.id, x, y)

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        thing = after.object_with(record.object)
        return Shift(record.object, thing.x, thing.y)

    def claim(self, record: EditRecord) -> tuple[str, str]:
        return POSITION, MOVED

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"shift the {object_name} by {in_figures(record.amount)}"

    def phrases(self, record: EditRecord) -> tuple[tuple[str, ...], tuple[str, ...]]:
        how = f"by {in_figures(record.amount)} floor units, mainly {{direction}}"
        instructions = (f"shift {{it}} {how}", f"slide {{it}} {how}")
        captions = (f"{{it}} shifted {how}", f"{{it}} slid {how}")
        return instructions, captions

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        clauses = []
        for index in sorted({record.object for record in records}):
            along_axes = scene.axes @ (scene.places_after[index] - scene.places_before[index])
            axis = int(abs(along_axes).argmax())
            to_low_end, to_high_end = _DIRECTIONS[axis]
            direction = to_high_end if along_axes[axis] > 0 else to_low_end
            own = [record for record in records if record.object == index]
            for clause in super().clauses(own, scene, refer):
                clauses.append(replace(clause, gaps={**clause.gaps, "direction": direction}))
        return clauses
