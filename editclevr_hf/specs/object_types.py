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
    """The types that may appear in a split, and the `targets` that its edits may make."""

    def __init__(self, spec: WorldSpec, allowed: Types, targets: Types) -> None:
        self._spec, self.allowed, self.targets = spec, allowed, allowed & targets
        self.key = self.allowed.tobytes() + self.targets.tobytes()
        self.editable_world = cache(lambda factor: self._world(self.editable(factor)))

    def editable(self, factor: str) -> Types:
        """Those that another value of `factor` turns into a target."""
        axis = list(self._spec.factors).index(factor)
        return np.asarray(self.allowed & (self.targets.sum(axis, keepdims=True) > self.targets))

    def values(self) -> set[tuple[str, str]]:
        """Each factor and value that can appear."""
        return {entry for kind in self.world.types for entry in kind.items()}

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

    def allowed(rule: Condition) -> Types:
        found = matching([one for one in rule.only or [{}] if not isinstance(one, str)])
        for name in (one for one in rule.only if isinstance(one, str)):
            found |= named[one_of("condition", name, named)]
        return found & ~matching(rule.exclude)

    for name, condition in conditions.items():
        with error_context(f"conditions.{name}"):
            named[name] = allowed(condition)
    types = {}
    for name, split in splits.items():
        with error_context(f"splits.{name}"):
            own = allowed(split)
            if split.condition:
                own &= named[one_of("condition", split.condition, named)]
            types[name] = SplitTypes(spec, own, matching(split.target or [{}]))
    return types
