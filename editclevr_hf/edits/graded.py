"""What the graded edits share: one object changes by an amount, from too faint to see to obvious.

One frame alone must not tell which object it is. So every object of the scene draws an amount and
a sign of its own, and starts half of that amount away from its nominal value. The edited one
crosses to the other side, and the rest stay where they are.
"""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

from editclevr_hf.edits.draft import Draft, Drawn, SplitPlan
from editclevr_hf.edits.kind import TOLERANCE, EditKind, Records
from editclevr_hf.edits.wording import Clause, EditedScene, Refer
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import Edit, EditRecord, Pair
from editclevr_hf.scenes.scene import SceneObject
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.world import Attributes, Body


@dataclass(frozen=True)
class Step:
    """How one object changes if it is the edited one."""

    amount: float  # with its sign
    direction: float = 0.0  # of a shift on the floor, in radians


class GradedKind(EditKind):
    """A kind whose edit could show on every object of the scene."""

    unit: str
    largest_amount: float  # that a spec may ask for
    smallest_amount = 0.02  # below which a record's rounded values would not tell the direction
    needs = ""  # what an object must be for the edit to show, if not any will do
    needs_offsets = False  # whether rows must store each object's `hue_offset` and `size_ratio`

    @abstractmethod
    def edit_of(self, thing: SceneObject, step: Step) -> Edit:
        """Return the edit that changes this object by a step."""

    @abstractmethod
    def phrases(self, record: EditRecord) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """Return the ways to ask for the edit and the ways to report it. `{it}` is the object."""

    def limit(self, body: Body) -> float:
        """Return the largest amount that shows on this body as what it is; 0 if none shows."""
        return self.largest_amount

    def half_back(self, step: Step) -> Step:
        """Return the step from an object's nominal value to where it starts."""
        return replace(step, amount=-step.amount / 2)

    def suits(self, plan: SplitPlan, attributes: Attributes) -> bool:
        """Tell whether the split's amounts can show on an object of this type."""
        least, _ = self.amount_range(plan)
        return self.limit(plan.types.world.body(attributes)) >= least

    def require_possible(self, plan: SplitPlan, edit: str) -> None:
        least, most = self.amount_range(plan)
        if least < self.smallest_amount:
            raise InputError(
                f"the amount of a {edit} edit is at least {self.smallest_amount:g} {self.unit}, "
                f"not {least:g}"
            )
        if most > self.largest_amount:
            raise InputError(
                f"the amount of a {edit} edit is at most {self.largest_amount:g} {self.unit}, "
                f"not {most:g}"
            )
        if plan.names_targets:
            raise InputError(
                f"a target would tell from one frame which object gets the {edit} edit; "
                "use only or exclude"
            )
        if not any(self.suits(plan, attributes) for attributes in plan.types.world.types):
            raise InputError(f"a {edit} edit needs {self.needs}, and the split allows none")

    def draw(self, draft: Draft, edit: str) -> Drawn:
        """Choose the object alone. Every object draws its step, whether it is chosen or not."""
        return Drawn(target=draft.choose_target())

    def draw_step(self, draft: Draft, body: Body) -> Step:
        """Draw how an object would change."""
        least, most = self.amount_range(draft.plan)
        amount = draft.log_uniform(least, min(most, self.limit(body)))
        return Step(pick(draft.rng, (-1, 1)) * amount, draft.rng.uniform(0, math.tau))

    def faults(self, pair: Pair, records: Records, plan: SplitPlan) -> Iterator[str]:
        yield from super().faults(pair, records, plan)
        for record in records:
            limit = self.limit(pair.before.object_with(record.object).body)
            if record.amount > limit + TOLERANCE:
                yield f"object {record.object} can show at most {limit:g} {self.unit}"
        for thing in pair.before.objects:
            if not self.suits(plan, thing.attributes):
                yield f"it could not show on object {thing.id}"

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        clauses = []
        for record in sorted(records, key=lambda record: record.object):
            instructions, captions = self.phrases(record)
            clauses.append(Clause(instructions, captions, {"it": refer(record.object)}))
        return clauses


def signed_amount(record: EditRecord) -> float:
    """Return a record's amount, as a negative number if its value falls."""
    try:
        return math.copysign(record.amount, float(record.new_value) - float(record.old_value))
    except ValueError:
        raise InputError(f"a {record.kind} edit has numbers as old_value and new_value") from None


def in_figures(amount: float) -> str:
    """Write the size of an amount as a whole number, or with two digits if it is below 10."""
    size = abs(amount)
    return f"{size:.0f}" if size >= 10 else f"{size:.2g}"


def in_degrees(amount: float) -> str:
    """Write the size of an angle with its unit."""
    figures = in_figures(amount)
    return "1 degree" if figures == "1" else f"{figures} degrees"


def require_finite(name: str, amount: float) -> None:
    """Refuse an amount of an edit that was made by hand, unless it is a number."""
    if not math.isfinite(amount):
        raise InputError(f"{name} must be a finite number, not {amount}")
