"""An object's hue changes. The amount is in degrees."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from editclevr_hf.edits.draft import SplitPlan
from editclevr_hf.edits.graded import GradedKind, Step, in_degrees, require_finite, signed_amount
from editclevr_hf.edits.kind import TOLERANCE, Records
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import Edit, EditRecord, Pair
from editclevr_hf.scenes.hues import has_hue
from editclevr_hf.scenes.scene import Scene, SceneObject
from editclevr_hf.scenes.world import Body

HUE, CHANGED = "hue", "changed"


@dataclass(frozen=True)
class ShiftHue(Edit):
    """Change the hue of an object that has a plain colour other than gray.

    Its `color` keeps its name.

    Args:
        object: The object's id.
        degrees: Around the hue circle of Oklab. Positive ones lead from red towards yellow.
    """

    object: int
    degrees: float

    def apply(self, scene: Scene) -> Scene:
        require_finite("degrees", self.degrees)
        thing = scene.object_with(self.object)
        if not has_hue(thing.world.body(thing.attributes).material):
            raise InputError(f"object {self.object} is gray or textured, so it has no hue to shift")
        return scene.changed(self.object, hue_offset=round(thing.hue_offset + self.degrees, 6))

    def record(self, scene: Scene) -> EditRecord:
        old = scene.object_with(self.object).hue_offset
        old_value, new_value = f"{old:.3f}", f"{old + self.degrees:.3f}"
        return EditRecord(HUE, self.object, HUE, old_value, new_value, math.fabs(self.degrees))


class HueKind(GradedKind):
    name = HUE
    unit = "degrees of hue"
    default_amount = (0.5, 90.0)
    largest_amount = 180.0
    needs = "an object of a plain colour other than gray"
    needs_offsets = True
    blurred_factor = "color"
    name_fits_up_to = 30.0
    prompt_line = (
        f'For an object whose hue changed, however slightly, "attribute" is "{HUE}" and '
        f'"new_value" is "{CHANGED}".'
    )

    def limit(self, body: Body) -> float:
        return self.largest_amount if has_hue(body.material) else 0.0

    def edit_of(self, thing: SceneObject, step: Step) -> Edit:
        return ShiftHue(thing.id, step.amount)

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        return ShiftHue(record.object, signed_amount(record))

    def faults(self, pair: Pair, records: Records, plan: SplitPlan) -> Iterator[str]:
        yield from super().faults(pair, records, plan)
        for record in records:
            before = pair.before.object_with(record.object)
            if abs(before.hue_offset + signed_amount(record) / 2) > TOLERANCE:
                yield f"object {record.object} does not cross its colour's own hue halfway"

    def claim(self, record: EditRecord) -> tuple[str, str]:
        return HUE, CHANGED

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"shift the hue of the {object_name} by {in_degrees(record.amount)}"

    def phrases(self, record: EditRecord) -> tuple[tuple[str, ...], tuple[str, ...]]:
        by = f"by {'+' if signed_amount(record) > 0 else '-'}{in_degrees(record.amount)}"
        instructions = (f"shift the hue of {{it}} {by}", f"change the hue of {{it}} {by}")
        captions = (f"the hue of {{it}} shifted {by}", f"{{it}} changed its hue {by}")
        return instructions, captions
