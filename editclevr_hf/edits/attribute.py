"""Edits that give an object another value of a factor. A spec names them by the factor."""

import itertools
from dataclasses import dataclass

from editclevr_hf.edits.draft import Draft, Drawn, SplitPlan
from editclevr_hf.edits.kind import EditKind, Records
from editclevr_hf.edits.wording import Clause, EditedScene, Refer, with_article
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import Edit, EditRecord
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.world import name_of, shared_values

ATTRIBUTE = "attribute"
_ONE_OBJECT, _SEVERAL_OBJECTS = "one object", "several"

FactorGroup = tuple[str, ...]  # the factors that change on one object


@dataclass(frozen=True)
class SetAttribute(Edit):
    """Give one object another value for one factor.

    Args:
        object: The object's id, which in a new scene is its place in the list.
        factor: Such as "color".
        value: Such as "red".
    """

    object: int
    factor: str
    value: str

    def apply(self, scene: Scene) -> Scene:
        thing = scene.object_with(self.object)
        if self.value not in thing.world.factors.get(self.factor, ()):
            raise InputError(f"{self.value!r} is no {self.factor} of this scene's spec")
        return scene.changed(self.object, attributes={**thing.attributes, self.factor: self.value})

    def record(self, scene: Scene) -> EditRecord:
        old_value = scene.object_with(self.object).attributes[self.factor]
        return EditRecord(ATTRIBUTE, self.object, self.factor, old_value, self.value)


class AttributeKind(EditKind):
    name = ATTRIBUTE

    def require_possible(self, plan: SplitPlan, edit: str) -> None:
        if not plan.types.editable(edit).any():
            target = ", one of them a target" if plan.names_targets else ""
            raise InputError(
                f"no edit of {edit} is allowed: it needs two allowed types that differ in "
                f"{edit} alone{target}"
            )

    def draw(self, draft: Draft, edit: str) -> Drawn:
        if draft.plan.combines_edits:
            return Drawn(_in_either_direction(draft, _draw_one(draft, edit)))
        least, most = draft.plan.edits_per_pair
        if most > 1:
            spreads = (_ONE_OBJECT, _SEVERAL_OBJECTS)
            spread, count = draft.row.balanced(spreads, range(least, most + 1), "spread")
            if count > 1:
                return Drawn(_draw_several(draft, edit, count, spread))
        return Drawn((_draw_one(draft, edit),))

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        value = after.object_with(record.object).attributes[record.factor]
        return SetAttribute(record.object, record.factor, value)

    def name_in_spec(self, records: Records) -> str:
        return records[0].factor

    def accepts(self, records: Records, plan: SplitPlan) -> bool:
        least, most = plan.edits_per_pair
        return least <= len(records) <= most and all(
            record.kind == ATTRIBUTE and record.factor in plan.edits for record in records
        )

    def claim(self, record: EditRecord) -> tuple[str, str]:
        return record.factor, record.new_value

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"{record.factor} of the {object_name}: {record.old_value} to {record.new_value}"

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        clauses = []
        for index in sorted({record.object for record in records}):
            own = [record for record in records if record.object == index]
            if len(own) > 1:
                new_type = with_article(name_of(scene.after[index]))
                clauses.append(_into_a_noun(refer(index), new_type))
            elif own[0].factor == "shape":
                clauses.append(_into_a_noun(refer(index), with_article(own[0].new_value)))
            else:
                clauses.append(_to_an_adjective(refer(index), own[0]))
        return clauses


def _into_a_noun(it: str, new: str) -> Clause:
    return Clause(
        ("turn {it} into {new}", "make {it} {new}", "change {it} into {new}"),
        ("{it} became {new}", "{it} turned into {new}", "{it} is now {new}"),
        {"it": it, "new": new},
    )


def _to_an_adjective(it: str, record: EditRecord) -> Clause:
    return Clause(
        ("make {it} {new}", "change the {factor} of {it} to {new}"),
        ("{it} became {new}", "{it} is now {new}", "the {factor} of {it} changed to {new}"),
        {"it": it, "factor": record.factor, "new": record.new_value},
    )


def _draw_one(draft: Draft, factor: str) -> SetAttribute:
    """Draw one edit of a factor. If the split asks for a distractor, another object becomes it."""
    target, *others = draft.unedited_objects()
    draft.targets.append(target)
    [edit] = _draw_values(draft, target, (factor,))
    if draft.plan.distractor:
        alike = [
            attributes
            for attributes in draft.plan.types.world.types
            if shared_values(attributes, draft.objects[target]) >= draft.plan.distractor
        ]
        draft.objects[others[0]] = pick(draft.rng, alike)
    return edit


def _in_either_direction(draft: Draft, edit: SetAttribute) -> tuple[Edit, ...]:
    """Return the edit, or half of the time its reverse, if the split allows that.

    Where few types can become others, such as cubes that can only become spheres, the results of
    edits would otherwise be typical of the after frame.
    """
    old = draft.objects[edit.object]
    if draft.plan.names_targets or draft.rng.random_sample() < 0.5:
        return (edit,)
    draft.objects[edit.object] = {**old, edit.factor: edit.value}
    return (SetAttribute(edit.object, edit.factor, old[edit.factor]),)


def _draw_several(draft: Draft, first: str, count: int, spread: str) -> tuple[Edit, ...]:
    """Draw `count` edits, the first of the factor `first`.

    They are all of one object if `spread` asks for that, and if some type can change in so many
    factors. Otherwise they are spread over several objects.
    """
    on_one_object = _extended(draft.plan, (first,), count - 1) if spread == _ONE_OBJECT else []
    if on_one_object:
        groups = [pick(draft.rng, on_one_object)]
    else:
        groups = _spread_over_objects(draft, first, count)
    targets = draft.rng.permutation(len(draft.objects)).tolist()
    edits: list[Edit] = []
    for target, factors in zip(targets, groups, strict=False):
        edits += _draw_values(draft, target, factors)
    return tuple(edits)


def _spread_over_objects(draft: Draft, first: str, count: int) -> list[FactorGroup]:
    """Choose `count` factors, in groups for two objects or more."""
    factors = draft.plan.edited_factors
    groups: list[FactorGroup] = [(first,), (pick(draft.rng, factors),)]
    for _ in range(count - 2):
        place = pick(draft.rng, range(len(draft.objects)))
        larger = _extended(draft.plan, groups[place], 1) if place < len(groups) else []
        if larger:
            groups[place] = pick(draft.rng, larger)
        else:
            groups.append((pick(draft.rng, factors),))
    return groups


def _extended(plan: SplitPlan, group: FactorGroup, count: int) -> list[FactorGroup]:
    """List the ways to add `count` factors to a group, so that some type can change in all."""
    others = [factor for factor in plan.edited_factors if factor not in group]
    groups = [(*group, *more) for more in itertools.combinations(others, count)]
    return [larger for larger in groups if plan.types.editable(*larger).any()]


def _draw_values(draft: Draft, target: int, factors: FactorGroup) -> list[SetAttribute]:
    """Draw new values of these factors that make the object one of the split's targets."""
    editable = draft.plan.types.editable_world(*factors)
    if not editable.allows(draft.objects[target]):
        draft.objects[target] = editable.sample(draft.rng)
    old, targets = draft.objects[target], draft.plan.types.target_world
    other_values = [
        [value for value in targets.factors[factor] if value != old[factor]] for factor in factors
    ]
    changes = [
        dict(zip(factors, values, strict=True)) for values in itertools.product(*other_values)
    ]
    chosen = pick(draft.rng, [change for change in changes if targets.allows({**old, **change})])
    return [SetAttribute(target, factor, value) for factor, value in chosen.items()]
