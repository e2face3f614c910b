"""The types of object that a split's scenes hold, and those that its edits may make."""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.world import World

Types = NDArray[np.bool_]  # a flag for each combination of values, with an axis for each factor


class SplitTypes:
    """The `allowed` types, which scenes are drawn from, and the `targets` that edits may make."""

    def __init__(self, full_world: World, allowed: Types, targets: Types) -> None:
        self._full_world = full_world
        self.factors = full_world.factors
        self.allowed = allowed
        self.targets = targets
        self.key = allowed.tobytes() + targets.tobytes()  # equal for equal types
        self.editable_world = cache(self._editable_world)
        self.swaps = cache(self._swaps)

    @cached_property
    def world(self) -> World:
        return self._world_of(self.allowed)

    @cached_property
    def target_world(self) -> World:
        return self._world_of(self.targets)

    def editable(self, *factors: str) -> Types:
        """Flag the allowed types that new values of exactly these factors turn into a target."""
        ways = self.targets.astype(int)
        for factor in factors:
            ways = ways.sum(self._axis_of(factor), keepdims=True) - ways
        return np.asarray(self.allowed & (ways > 0))

    def values(self) -> set[tuple[str, str]]:
        """Return each (factor, value) that can appear."""
        kinds = *self.world.types, *self.target_world.types
        return {entry for kind in kinds for entry in kind.items()}

    def _editable_world(self, *factors: str) -> World:
        return self._world_of(self.editable(*factors))

    def _swaps(self, factor: str) -> list[tuple[str, str]]:
        """List the values that two objects can exchange, if they also differ in another factor."""
        values = self.factors[factor]
        allowed = np.moveaxis(self.allowed, self._axis_of(factor), 0).reshape(len(values), -1)
        targets = np.moveaxis(self.targets, self._axis_of(factor), 0).reshape(len(values), -1)
        can_change = allowed[:, None] & targets  # [old value, new value, the other factors]
        ways = can_change.sum(axis=2)
        otherwise_alike = (can_change & can_change.swapaxes(0, 1)).sum(axis=2)
        possible = np.argwhere(ways * ways.T > otherwise_alike)
        return [(values[old], values[new]) for old, new in possible if old != new]

    def _axis_of(self, factor: str) -> int:
        return list(self.factors).index(factor)

    def _world_of(self, types: Types) -> World:
        world = self._full_world
        flags = zip(world.types, types.ravel().tolist(), strict=True)
        excluded = frozenset(world.values_of(kind) for kind, kept in flags if not kept)
        return replace(world, excluded=excluded)
