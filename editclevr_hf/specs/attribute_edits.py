"""Draw edits of attributes. Where an object does not suit its part, `kinds` is changed."""

import itertools
from collections.abc import Sequence

import numpy as np

from editclevr_hf.scenes.edits import SetAttribute
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.world import Attributes, shared_values
from editclevr_hf.specs.object_types import SplitTypes

Rng = np.random.RandomState
Edits = tuple[SetAttribute, ...]


def draw_one(
    rng: Rng, types: SplitTypes, kinds: list[Attributes], factor: str, distractor: int
) -> Edits:
    target, *others = rng.permutation(len(kinds)).tolist()
    edits = _edit(rng, types, kinds, target, (factor,))
    if distractor:
        alike = [k for k in types.world.types if shared_values(k, kinds[target]) >= distractor]
        kinds[others[0]] = pick(rng, alike)
    return edits


def draw_several(
    rng: Rng,
    types: SplitTypes,
    kinds: list[Attributes],
    factors: Sequence[str],
    first: str,
    count: int,
    together: bool,
) -> Edits:
    """`count` edits, the first of `first`: on one object if `together` can be, else on several."""

    def extensions(chosen: tuple[str, ...], size: int) -> list[tuple[str, ...]]:
        further = itertools.combinations([f for f in factors if f not in chosen], size)
        return [(*chosen, *more) for more in further if types.editable(*chosen, *more).any()]

    if together and (options := extensions((first,), count - 1)):
        groups = [pick(rng, options)]
    else:
        groups = [(first,), (pick(rng, factors),)]
        for _ in range(count - 2):
            place = pick(rng, range(len(kinds)))
            if place < len(groups) and (options := extensions(groups[place], 1)):
                groups[place] = pick(rng, options)
            else:
                groups.append((pick(rng, factors),))
    targets = zip(rng.permutation(len(kinds)).tolist(), groups, strict=False)
    return tuple(edit for one in targets for edit in _edit(rng, types, kinds, *one))


def draw_swap(rng: Rng, types: SplitTypes, kinds: list[Attributes], factor: str) -> Edits:
    first, second = pick(rng, types.swaps(factor))
    givers, takers = (
        [
            kind
            for kind in types.world.types
            if kind[factor] == old and types.target_world.allows({**kind, factor: new})
        ]
        for old, new in ((first, second), (second, first))
    )
    i, j = rng.permutation(len(kinds)).tolist()[:2]
    while True:  # at least every second draw differs in another factor
        kinds[i], kinds[j] = pick(rng, givers), pick(rng, takers)
        if {**kinds[i], factor: second} != kinds[j]:
            return SetAttribute(i, factor, second), SetAttribute(j, factor, first)


def _edit(
    rng: Rng, types: SplitTypes, kinds: list[Attributes], target: int, factors: tuple[str, ...]
) -> Edits:
    editable, targets = types.editable_world(*factors), types.target_world
    if not editable.allows(kinds[target]):
        kinds[target] = editable.sample(rng)
    old = kinds[target]
    others = ([value for value in targets.factors[f] if value != old[f]] for f in factors)
    changes = (dict(zip(factors, values, strict=True)) for values in itertools.product(*others))
    new = pick(rng, [change for change in changes if targets.allows({**old, **change})])
    return tuple(SetAttribute(target, factor, value) for factor, value in new.items())
