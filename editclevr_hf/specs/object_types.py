"""Which types of object, or combinations of values, each split of a spec allows."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import error_context
from editclevr_hf.scenes.world import World
from editclevr_hf.specs.tables import Condition, Pattern, Split, one_of
from editclevr_hf.specs.worlds import WorldSpec

Types = NDArray[np.bool_]  # an axis for each factor


class SplitTypes:
    """The types that a split's scenes are drawn from, and the `targets` that its edits may make."""

    def __init__(self, spec: WorldSpec, allowed: Types, targets: Types) -> None:
        self._spec, self.allowed, self.targets = spec, allowed, targets
        self.key = self.allowed.tobytes() + self.targets.tobytes()
        self.editable_world = cache(lambda *factors: self._world(self.editable(*factors)))
        self.swaps = cache(self._swaps)

    def editable(self, *factors: str) -> Types:
        """Those that other values of exactly these factors turn into a target."""
        ways = self.targets.astype(int)
        for axis in map(list(self._spec.factors).index, factors):
            ways = ways.sum(axis, keepdims=True) - ways
        return np.asarray(self.allowed & (ways > 0))

    def _swaps(self, factor: str) -> list[tuple[str, str]]:
        """The values that two objects can exchange, where those also differ in another factor."""
        axis, values = list(self._spec.factors).index(factor), self._spec.factors[factor]
        allowed, targets = (
            np.moveaxis(types, axis, 0).reshape(len(values), -1)
            for types in (self.allowed, self.targets)
        )
        turns = allowed[:, None] & targets  # [old value, new value, the other factors]
        ways, alike = turns.sum(axis=2), (turns & turns.swapaxes(0, 1)).sum(axis=2)
        return [(values[a], values[b]) for a, b in np.argwhere(ways * ways.T > alike) if a != b]

    def values(self) -> set[tuple[str, str]]:
        """Each factor and value that can appear."""
        kinds = *self.world.types, *self.target_world.types
        return {entry for kind in kinds for entry in kind.items()}

    @cached_property
    def world(self) -> World:
        return self._world(self.allowed)

    @cached_property
    def target_world(self) -> World:
        return self._world(self.targets)

    def _world(self, types: Types) -> World:
        flags = iter(types.ravel().tolist())
        return self._spec.full_world.only(lambda _: next(flags))


def resolve(
    spec: WorldSpec, conditions: Mapping[str, Condition], splits: Mapping[str, Split]
) -> dict[str, SplitTypes]:
    named: dict[str, Types] = {}

    def matching(patterns: Sequence[Pattern]) -> Types:
        spec.check_patterns(patterns)
        found = np.zeros([len(values) for values in spec.factors.values()], bool)
        for one in patterns:
            axes = ([v in one.get(f, values) for v in values] for f, values in spec.factors.items())
            found[np.ix_(*axes)] = True
        return found

    def any_of(entries: Sequence[Pattern | str], patterns_within: Types | bool = True) -> Types:
        found = matching([one for one in entries or [{}] if not isinstance(one, str)])
        found &= patterns_within
        for name in (one for one in entries if isinstance(one, str)):
            found |= named[one_of("condition", name, named)]
        return found

    def allowed(rule: Condition) -> Types:
        return any_of(rule.only) & ~matching(rule.exclude)

    for name, condition in conditions.items():
        with error_context(f"conditions.{name}"):
            named[name] = allowed(condition)
    types = {}
    for name, split in splits.items():
        with error_context(f"splits.{name}"):
            own = allowed(split)
            if split.condition:
                own &= named[one_of("condition", split.condition, named)]
            types[name] = SplitTypes(
                spec, own, any_of(split.target, own) & ~matching(split.exclude)
            )
    return types
