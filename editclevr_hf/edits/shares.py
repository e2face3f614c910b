"""Share out the edits of a split that combines them, before anything is drawn or laid out.

So no rejected scene can skew the numbers of edits, their kinds, or the numbers of objects.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations_with_replacement

import numpy as np

from editclevr_hf.edits.draft import RowAddress, SplitPlan
from editclevr_hf.edits.registry import kind_in_spec
from editclevr_hf.edits.viewpoint import VIEWPOINT
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import NO_EDIT
from editclevr_hf.scenes.seeds import pick, stream


@dataclass(frozen=True)
class Share:
    """What one pair gets."""

    edits: tuple[str, ...]  # as the spec names them
    count: int  # of the before frame's objects


def share_of(plan: SplitPlan, row: RowAddress) -> Share:
    """Return a row's edits and its number of objects.

    The numbers of edits are balanced in every prefix of the split. The kinds and the numbers of
    objects are balanced in each block of rows, as far as a scene has room for its edits.
    """
    block, place = divmod(row.index, len(plan.numbers_of_edits) * len(plan.counts))
    return _shares_of_block(plan, row.split, row.seed, block)[place]


def require_room_for_edits(plan: SplitPlan) -> None:
    """Refuse a split in which no scene could have one of its numbers of edits, or of its kinds."""
    edits = [edit for edit in plan.edits if edit != NO_EDIT]
    _, most = plan.edits_per_pair
    if edits and not any(
        _counts_that_fit(plan, chosen) for chosen in combinations_with_replacement(edits, most)
    ):
        raise InputError(
            f"{most} of these edits do not fit into one pair: each needs an object of its own, "
            f"and both frames have {plan.counts[0]} to {plan.counts[-1]} objects"
        )
    for edit in edits:
        if not _counts_that_fit(plan, [edit]):
            raise InputError(f"{edit} needs a range of objects, such as objects = [3, 6]")


@lru_cache(maxsize=2)  # rows are mostly planned in order
def _shares_of_block(plan: SplitPlan, split: str, seed: int, block: int) -> list[Share]:
    rng = stream("shares", seed, split, block)
    numbers = []
    for _ in plan.counts:
        numbers += rng.permutation(plan.numbers_of_edits).tolist()
    # The kinds take turns, and each block goes on where the last one stopped.
    turns = range(block * sum(numbers), (block + 1) * sum(numbers))
    kinds = [plan.edits[turn % len(plan.edits)] for turn in rng.permutation(turns)]
    edits_by_row = []
    for number in numbers:
        edits_by_row.append(_fitting(rng, plan, [kinds.pop() for _ in range(number)]))
    counts = _share_out_counts(rng, plan, edits_by_row)
    return [Share(edits, count) for edits, count in zip(edits_by_row, counts, strict=True)]


def _fitting(rng: np.random.RandomState, plan: SplitPlan, edits: list[str]) -> tuple[str, ...]:
    """Return a pair's edits, with others in the place of any that no scene has room for."""
    # The first draw alone decides on `none`, so that it gets one share of the pairs.
    if not edits or edits[0] == NO_EDIT:
        return ()
    others = [edit for edit in plan.edits if edit != NO_EDIT]
    edits = [pick(rng, others) if edit == NO_EDIT else edit for edit in edits]
    while not _counts_that_fit(plan, edits):
        edits[pick(rng, range(len(edits)))] = pick(rng, others)
    return tuple(edits)


def _share_out_counts(
    rng: np.random.RandomState, plan: SplitPlan, edits_by_row: Sequence[Sequence[str]]
) -> list[int]:
    """Give each row a number of objects. The rows that have the fewest to choose from go first."""
    left = rng.permutation([*plan.counts] * len(plan.numbers_of_edits)).tolist()
    fitting = [_counts_that_fit(plan, edits) for edits in edits_by_row]
    counts = [0] * len(fitting)
    for row in sorted(range(len(fitting)), key=lambda row: len(fitting[row])):
        available = [count for count in left if count in fitting[row]]
        counts[row] = pick(rng, available or fitting[row])
        if available:
            left.remove(counts[row])
    return counts


def _counts_that_fit(plan: SplitPlan, edits: Sequence[str]) -> list[int]:
    """List the numbers of objects that a before frame may have, for a pair with these edits."""
    if edits.count(VIEWPOINT) > 1:
        return []
    kinds = [kind_in_spec(edit, plan.types.factors) for edit in edits]
    added = sum(kind.count_change for kind in kinds if kind.count_change > 0)
    removed = sum(-kind.count_change for kind in kinds if kind.count_change < 0)
    edited = sum(kind.objects_edited for kind in kinds) - added
    least = max(edited, removed + 1)  # some object is in both frames
    return [
        count for count in plan.counts if count >= least and count + added - removed in plan.counts
    ]
