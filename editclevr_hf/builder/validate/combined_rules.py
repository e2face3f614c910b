"""The rules of a split whose pairs have an orbit, graded edits, or edits of several kinds."""

import itertools
from collections import Counter
from collections.abc import Sequence

from editclevr_hf.builder.validate.frame_rules import Violations
from editclevr_hf.data.edit_columns import records_of
from editclevr_hf.data.schema import Row
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.edits.draft import SplitPlan
from editclevr_hf.edits.kind import Records
from editclevr_hf.edits.registry import grouped_by_kind, kind_named
from editclevr_hf.edits.viewpoint import VIEWPOINT
from editclevr_hf.scenes.edits import NO_EDIT, NO_OBJECT, SWAP, EditRecord, Pair
from editclevr_hf.scenes.world import name_of


def check_combined_edits(plan: SplitPlan, pair: Pair) -> Violations:
    """Check the kinds and the number of a pair's edits, and each kind's own rules."""
    records = pair.records()
    cameras = [record for record in records if record.kind == VIEWPOINT]
    if plan.orbit and len(cameras) != 1:
        yield "edits", f"the camera orbits {len(cameras)} times, and should once"
    if not _could_be_drawn(plan, _without_orbit(plan, records)):
        names = [kind_named(record.kind).name_in_spec([record]) for record in records]
        yield "edits", f"the split has no pair with the edits {names or [NO_EDIT]}"
        return
    edited = Counter(record.object for record in records if record.object != NO_OBJECT)
    for id, count in edited.items():
        if count > 1:
            yield "edits", f"object {id} has {count} edits"
    for kind, own_records in grouped_by_kind(records):
        for fault in kind.faults(pair, own_records, plan):
            yield kind.name, fault
    yield from _check_distinct_types(pair)


def _without_orbit(plan: SplitPlan, records: Records) -> list[EditRecord]:
    return [record for record in records if not (plan.orbit and record.kind == VIEWPOINT)]


def _could_be_drawn(plan: SplitPlan, records: Records) -> bool:
    """Tell whether the records are those of an allowed number of the split's edits."""
    if not records and NO_EDIT in plan.edits:
        return True
    swaps = _swaps_among(records) if SWAP in plan.edits else []
    swapped = [record for swap in swaps for record in swap]
    for record in records:
        name = record.factor if record.kind == ATTRIBUTE else record.kind
        if name not in plan.edits and record not in swapped:
            return False
    # Two edits of a factor may also exchange its values by chance, and then count as two.
    by_chance = sum(first.factor in plan.edits for first, _ in swaps)
    fewest = len(records) - len(swaps)
    return any(number in plan.numbers_of_edits for number in range(fewest, fewest + by_chance + 1))


def _swaps_among(records: Records) -> list[tuple[EditRecord, EditRecord]]:
    swaps: list[tuple[EditRecord, EditRecord]] = []
    for first, second in itertools.combinations(records, 2):
        taken = any(first in swap or second in swap for swap in swaps)
        if not taken and kind_named(SWAP).select([first, second]):
            swaps.append((first, second))
    return swaps


def _check_distinct_types(pair: Pair) -> Violations:
    """Check that each type belongs to one object, over both frames."""
    id_by_name: dict[str, int] = {}
    for thing in (*pair.before.objects, *pair.after.objects):
        name = name_of(thing.attributes)
        first = id_by_name.setdefault(name, thing.id)
        if first != thing.id:
            yield "distinct objects", f"objects {first} and {thing.id} are both a {name}"


def check_combined_balance(plan: SplitPlan, rows: Sequence[Row]) -> Violations:
    """Check that every prefix of a split is balanced over its numbers of edits."""
    if NO_EDIT in plan.edits or SWAP in plan.edits:
        return  # the records then do not tell how many edits were drawn
    numbers = Counter(dict.fromkeys(plan.numbers_of_edits, 0))
    for row in rows:
        number = len(_without_orbit(plan, records_of(row)))
        if number not in numbers:
            return  # `check_combined_edits` reports the row
        numbers[number] += 1
        if max(numbers.values()) - min(numbers.values()) > 1:
            yield "balance", f"the numbers of edits are uneven up to {row['pair_id']}"
            return
