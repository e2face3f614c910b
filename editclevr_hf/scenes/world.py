"""A world: the factors of an object, their values, and the combinations that may appear."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from editclevr_hf.scenes.materials import Material
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.shapes import Shape

Attributes = Mapping[str, str]


@dataclass(frozen=True)
class Body:
    """What an object is made of. `size` scales the shape, and is its footprint's radius."""

    shape: Shape
    size: float
    material: Material


@dataclass(frozen=True)
class World:
    factors: Mapping[str, tuple[str, ...]]
    body: Callable[[Attributes], Body]
    excluded: frozenset[tuple[str, ...]] = frozenset()
    # Where set, this factor's values are equally likely, however many types each one has.
    balanced_factor: str | None = None

    @cached_property
    def types(self) -> tuple[Attributes, ...]:
        """Every allowed combination of values."""
        return tuple(
            dict(zip(self.factors, values, strict=True))
            for values in itertools.product(*self.factors.values())
            if values not in self.excluded
        )

    def values_of(self, attributes: Attributes) -> tuple[str, ...]:
        return tuple(attributes[factor] for factor in self.factors)

    def allows(self, attributes: Attributes) -> bool:
        return self.values_of(attributes) not in self.excluded

    def only(self, keep: Callable[[Attributes], bool]) -> "World":
        dropped = {self.values_of(kind) for kind in self.types if not keep(kind)}
        return replace(self, excluded=self.excluded | dropped)

    def sample(self, rng: np.random.RandomState) -> Attributes:
        factor = self.balanced_factor
        if factor is None:
            return pick(rng, self.types)
        value = pick(rng, self.factors[factor])
        return pick(rng, [kind for kind in self.types if kind[factor] == value])

    def alternatives(self, attributes: Attributes, factor: str) -> list[str]:
        """The other values that this object may take for one factor."""
        return [
            value
            for value in self.factors[factor]
            if value != attributes[factor] and self.allows({**attributes, factor: value})
        ]


def shared_values(first: Attributes, second: Attributes) -> int:
    return sum(second[factor] == value for factor, value in first.items())
