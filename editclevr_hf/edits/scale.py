"""An object grows or shrinks. The amount is the per cent by which the larger size is larger."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from editclevr_hf.edits.draft import SplitPlan
from editclevr_hf.edits.graded import GradedKind, Step, in_figures, require_finite, signed_amount
from editclevr_hf.edits.hue import CHANGED
from editclevr_hf.edits.kind import TOLERANCE, Records
from editclevr_hf.scenes.edits import Edit, EditRecord, Pair
from editclevr_hf.scenes.scene import Scene, SceneObject

SCALE = "scale"


@dataclass(frozen=True)
class Scale(Edit):
    """Make an object larger or smaller. It stays on the floor, and its `size` keeps its name.

    Args:
        object: The object's id.
        percent: 25 multiplies its lengths by 1.25, and -25 undoes that: it divides them by 1.25.
    """

    object: int
    percent: float

    def apply(self, scene: Scene) -> Scene:
        require_finite("percent", self.percent)
        ratio = scene.object_with(self.object).size_ratio * _factor(self.percent)
        return scene.changed(self.object, size_ratio=round(ratio, 6))

    def record(self, scene: Scene) -> EditRecord:
        old = scene.object_with(self.object).size_ratio
        old_value, new_value = f"{old:.4f}", f"{old * _factor(self.percent):.4f}"
        return EditRecord(SCALE, self.object, SCALE, old_value, new_value, math.fabs(self.percent))


def _factor(percent: float) -> float:
    larger_over_smaller = 1 + abs(percent) / 100
    return larger_over_smaller if percent > 0 else 1 / larger_over_smaller


class ScaleKind(GradedKind):
    name = SCALE
    unit = "per cent of size"
    default_amount = (0.3, 60.0)
    largest_amount = 100.0
    needs_offsets = True
    blurred_factor = "size"
    name_fits_up_to = 40.0
    prompt_line = (
        f'For an object that grew or shrank, however slightly, "attribute" is "{SCALE}" and '
        f'"new_value" is "{CHANGED}".'
    )

    def half_back(self, step: Step) -> Step:
        # Sizes multiply, so half of a step is the root of its factor.
        percent = 100 * (math.sqrt(_factor(abs(step.amount))) - 1)
        return Step(math.copysign(percent, -step.amount))

    def edit_of(self, thing: SceneObject, step: Step) -> Edit:
        return Scale(thing.id, step.amount)

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        return Scale(record.object, signed_amount(record))

    def faults(self, pair: Pair, records: Records, plan: SplitPlan) -> Iterator[str]:
        yield from super().faults(pair, records, plan)
        for record in records:
            before = pair.before.object_with(record.object)
            if abs(before.size_ratio**2 * _factor(signed_amount(record)) - 1) > TOLERANCE:
                yield f"object {record.object} does not cross its nominal size halfway"

    def claim(self, record: EditRecord) -> tuple[str, str]:
        return SCALE, CHANGED

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"scale the {object_name} by {_signed(signed_amount(record))}"

    def phrases(self, record: EditRecord) -> tuple[tuple[str, ...], tuple[str, ...]]:
        # In words, a per cent is always of the size before.
        percent = f"{in_figures(100 * (_factor(signed_amount(record)) - 1))}%"
        if signed_amount(record) > 0:
            instructions = (f"enlarge {{it}} by {percent}", f"make {{it}} {percent} larger")
            captions = (f"{{it}} grew by {percent}", f"{{it}} is now {percent} larger")
        else:
            instructions = (f"shrink {{it}} by {percent}", f"make {{it}} {percent} smaller")
            captions = (f"{{it}} shrank by {percent}", f"{{it}} is now {percent} smaller")
        return instructions, captions


def _signed(percent: float) -> str:
    return f"{'+' if percent > 0 else '-'}{in_figures(percent)}%"
