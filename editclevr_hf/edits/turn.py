"""An object turns on the spot. The amount is in degrees."""

import math
from dataclasses import dataclass

from editclevr_hf.edits.graded import GradedKind, Step, in_degrees, require_finite, signed_amount
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import Edit, EditRecord
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.shapes import ROUND
from editclevr_hf.scenes.world import Body

TURN, ROTATION, TURNED = "turn", "rotation", "turned"


@dataclass(frozen=True)
class Turn(Edit):
    """Turn an object that is not round about its vertical axis.

    Args:
        object: The object's id.
        degrees: Counterclockwise, as seen from above.
    """

    object: int
    degrees: float

    def apply(self, scene: Scene) -> Scene:
        require_finite("degrees", self.degrees)
        thing = scene.object_with(self.object)
        if thing.body.shape.symmetry == ROUND:
            raise InputError(f"object {self.object} is round, so a turn would not show")
        rotation = round(thing.rotation + math.radians(self.degrees), 6)
        return scene.changed(self.object, rotation=rotation)

    def record(self, scene: Scene) -> EditRecord:
        old = math.degrees(scene.object_with(self.object).rotation)
        old_value, new_value = f"{old:.2f}", f"{old + self.degrees:.2f}"
        return EditRecord(
            TURN, self.object, ROTATION, old_value, new_value, math.fabs(self.degrees)
        )


class TurnKind(GradedKind):
    name = TURN
    unit = "degrees of yaw"
    default_amount = (0.5, 45.0)
    largest_amount = 180.0
    needs = "an object that is not round, and whose symmetry allows the least amount"
    prompt_line = (
        f'For an object that turned on the spot, however slightly, "attribute" is "{ROTATION}" and '
        f'"new_value" is "{TURNED}".'
    )

    def limit(self, body: Body) -> float:
        # Beyond half of its symmetry, a turn looks like a smaller one the other way. And a shape
        # that must face the camera turns no further than its range of rotations is wide.
        least_yaw, most_yaw = body.shape.yaws
        return min(body.shape.symmetry / 2, round(math.degrees(most_yaw - least_yaw), 6))

    def edit_of(self, thing: SceneObject, step: Step) -> Edit:
        return Turn(thing.id, step.amount)

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        return Turn(record.object, signed_amount(record))

    def claim(self, record: EditRecord) -> tuple[str, str]:
        return ROTATION, TURNED

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"turn the {object_name} by {in_degrees(record.amount)}"

    def phrases(self, record: EditRecord) -> tuple[tuple[str, ...], tuple[str, ...]]:
        way = "counterclockwise" if signed_amount(record) > 0 else "clockwise"
        how = f"{way} by {in_degrees(record.amount)}"
        instructions = (f"turn {{it}} {how}", f"rotate {{it}} {how}")
        captions = (f"{{it}} turned {how}", f"{{it}} was rotated {how}")
        return instructions, captions
