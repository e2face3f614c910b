"""Two objects exchange their values of one factor. A row records two edits of attributes."""

from editclevr_hf.edits.attribute import AttributeKind, SetAttribute
from editclevr_hf.edits.draft import Draft, Drawn, SplitPlan
from editclevr_hf.edits.kind import Records, require_two_objects
from editclevr_hf.edits.wording import Clause, EditedScene, Refer, value_in_words
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import SWAP, EditRecord
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.split_types import SplitTypes
from editclevr_hf.scenes.world import Attributes


class SwapKind(AttributeKind):
    name = SWAP
    objects_edited = 2

    def require_possible(self, plan: SplitPlan, edit: str) -> None:
        require_two_objects(plan, edit)
        if not _swappable(plan.types):
            raise InputError(
                "no swap is allowed: it needs two types that differ in two factors, and that "
                "are allowed, and targets, with one of those exchanged"
            )

    def draw(self, draft: Draft, edit: str) -> Drawn:
        types, objects = draft.plan.types, draft.objects
        factor, _ = draft.row.balanced(_swappable(types), range(1), SWAP)
        value, other_value = pick(draft.rng, types.swaps(factor))
        first_types = _types_that_change(types, factor, value, other_value)
        second_types = _types_that_change(types, factor, other_value, value)
        first, second = draft.unedited_objects()[:2]
        draft.targets += [first, second]
        # Objects that differ in nothing else would only seem to change places.
        # At least every second draw differs in another factor.
        while True:
            objects[first] = pick(draft.rng, first_types)
            objects[second] = pick(draft.rng, second_types)
            if {**objects[first], factor: other_value} != objects[second]:
                break
        edits = SetAttribute(first, factor, other_value), SetAttribute(second, factor, value)
        return Drawn(edits)

    def select(self, records: Records) -> list[EditRecord]:
        of_attributes = [record for record in records if record.kind == AttributeKind.name]
        if len(of_attributes) != 2:
            return []
        first, second = of_attributes
        exchanged = (first.old_value, first.new_value) == (second.new_value, second.old_value)
        return of_attributes if first.factor == second.factor and exchanged else []

    def name_in_spec(self, records: Records) -> str:
        return SWAP

    def accepts(self, records: Records, plan: SplitPlan) -> bool:
        return len(records) == 2 and bool(self.select(records))

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        first, second = sorted(records, key=lambda record: record.object)
        gaps = {
            "it": refer(first.object),
            "other": refer(second.object),
            "factor": first.factor,
            "new": value_in_words(first.factor, first.new_value),
            "old": value_in_words(first.factor, first.old_value),
        }
        instructions = (
            "swap the {factor}s of {it} and {other}",
            "let {it} and {other} exchange {factor}s",
        )
        captions = (
            "{it} became {new}, and {other} became {old}",
            "{it} is now {new}, while {other} is now {old}",
        )
        return [Clause(instructions, captions, gaps)]


def _swappable(types: SplitTypes) -> tuple[str, ...]:
    return tuple(factor for factor in types.factors if types.swaps(factor))


def _types_that_change(types: SplitTypes, factor: str, old: str, new: str) -> list[Attributes]:
    """List the allowed types with the value `old` that the value `new` makes a target."""
    return [
        kind
        for kind in types.world.types
        if kind[factor] == old and types.target_world.allows({**kind, factor: new})
    ]
