"""The rules of a pair's edits: that they are what changed, and of a kind that the split has."""

import math
from collections import Counter
from collections.abc import Sequence

from editclevr_hf.builder.validate.combined_rules import (
    check_combined_balance,
    check_combined_edits,
)
from editclevr_hf.builder.validate.frame_rules import Violations
from editclevr_hf.data.edit_columns import records_of
from editclevr_hf.data.schema import OFFSETS, Row
from editclevr_hf.edits.draft import SplitPlan
from editclevr_hf.edits.kind import TOLERANCE, EditKind, Records
from editclevr_hf.edits.registry import EDIT_KINDS, kind_in_spec, kind_named
from editclevr_hf.scenes.edits import NO_EDIT, NO_OBJECT, Pair
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.specs.spec import Spec


def check_after_frame(pair: Pair, stored_after: Scene, *, has_rotations: bool) -> Violations:
    """Check that the edits, applied to the before frame, give the stored after frame's objects."""
    made_ids = [thing.id for thing in pair.after.objects]
    stored_ids = [thing.id for thing in stored_after.objects]
    if made_ids != stored_ids:
        yield "edits", f"they leave the objects {made_ids}, but the after frame has {stored_ids}"
        return
    for made, stored in zip(pair.after.objects, stored_after.objects, strict=True):
        for factor, value in made.attributes.items():
            if stored.attributes[factor] != value:
                yield "edits", f"the {factor} of object {made.id} changes, and no edit says so"
        if math.dist((made.x, made.y), (stored.x, stored.y)) > TOLERANCE:
            yield "same layout", f"object {made.id} moved"
        if has_rotations and abs(made.rotation - stored.rotation) > TOLERANCE:
            yield "same layout", f"object {made.id} turned"
        for name in OFFSETS:
            if abs(getattr(made, name) - getattr(stored, name)) > TOLERANCE:
                yield "edits", f"the {name} of object {made.id} is not what they leave"


def check_edits(spec: Spec, split: str, pair: Pair) -> Violations:
    """Check that each edit changes something, and that the split could have drawn them."""
    plan, records = spec.plan_of(split), pair.records()
    idle = pair.first_idle_edit()
    if idle is not None:
        yield "edits", f"{idle} changes nothing"
        return
    if plan.combines_edits:
        yield from check_combined_edits(plan, pair)
    else:
        yield from _check_one_kind(plan, split, pair)
    if plan.names_targets:
        objects = {thing.id: thing for thing in (*pair.before.objects, *pair.after.objects)}
        for id in sorted({record.object for record in records} - {NO_OBJECT}):
            if not plan.types.target_world.allows(objects[id].attributes):
                yield "target", f"the edit makes object {id} none of the split's targets"


def _check_one_kind(plan: SplitPlan, split: str, pair: Pair) -> Violations:
    records = pair.records()
    kind = _kind_drawn(plan, records)
    if kind is None:
        names = [kind_named(record.kind).name_in_spec([record]) for record in records]
        yield "edits", f"a row of {split} has the edits {names or [NO_EDIT]}"
        return
    for fault in kind.faults(pair, records, plan):
        yield kind.name, fault


def _kind_drawn(plan: SplitPlan, records: Records) -> EditKind | None:
    """Return the one of the split's kinds of edit that could have given these records."""
    names = {kind_in_spec(edit, plan.types.factors).name for edit in plan.edits}
    for kind in EDIT_KINDS.values():
        if kind.name in names and kind.accepts(records, plan):
            return kind
    return None


def check_balance(spec: Spec, split: str, rows: Sequence[Row]) -> Violations:
    """Check that every prefix of a split is balanced over its edits and its numbers of objects."""
    plan = spec.plan_of(split)
    if plan.combines_edits:
        yield from check_combined_balance(plan, rows)
        return
    only_factors = len(plan.edited_factors) == len(plan.edits)
    cells = Counter({(edit, count): 0 for edit in plan.edits for count in plan.counts})
    numbers_of_edits = Counter(dict.fromkeys(plan.numbers_of_edits, 0))
    for row in rows:
        records = records_of(row)
        kind = _kind_drawn(plan, records)
        if kind is None:
            return  # `check_edits` reports the row, and nothing after it can be counted
        in_fuller_frame = row["num_objects"] + max(kind.count_change, 0)
        cells[kind.name_in_spec(records), in_fuller_frame] += 1
        if max(cells.values()) - min(cells.values()) > 1:
            yield "balance", f"edit factors by object counts are uneven up to {row['pair_id']}"
            return
        numbers_of_edits[len(records)] += 1
        if only_factors and max(numbers_of_edits.values()) - min(numbers_of_edits.values()) > 2:
            yield "balance", f"the numbers of edits are uneven up to {row['pair_id']}"
            return
