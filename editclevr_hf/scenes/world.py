"""A world: the factors of an object, their values, and the combinations that may appear."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from editclevr_hf.scenes.materials import Material
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.shapes import Shape
from editclevr_hf.scenes.studio import Studio

Attributes = Mapping[str, str]  # an object's type: its value of each factor
Factors = Mapping[str, tuple[str, ...]]  # each factor's values


@dataclass(frozen=True)
class Body:
    """What an object is made of. `size` scales the shape, and is its footprint's radius."""

    shape: Shape
    size: float
    material: Material


@dataclass(frozen=True)
class World:
    """The objects that may appear, how they look, and the studios that they stand in.

    `meanings[factor][value]` is what a value stands for, such as a colour's RGB. `make_body`
    takes one meaning for each factor, as keyword arguments.
    """

    factors: Factors
    meanings: Mapping[str, Mapping[str, Any]]
    make_body: Callable[..., Body]
    studios: Mapping[str, Studio]  # by the name of their floor
    excluded: frozenset[tuple[str, ...]] = frozenset()  # types, as `values_of` gives them
    # Where set, this factor's values are equally likely, however many types each one has.
    balanced_factor: str | None = None

    def body(self, attributes: Attributes) -> Body:
        """Return what an object of this type is made of."""
        meanings = {factor: self.meanings[factor][attributes[factor]] for factor in self.factors}
        return self.make_body(**meanings)

    @cached_property
    def types(self) -> tuple[Attributes, ...]:
        """Return every allowed combination of values."""
        return tuple(
            dict(zip(self.factors, values, strict=True))
            for values in itertools.product(*self.factors.values())
            if values not in self.excluded
        )

    def values_of(self, attributes: Attributes) -> tuple[str, ...]:
        """Return a type's values, in the order of the factors."""
        return tuple(attributes[factor] for factor in self.factors)

    def allows(self, attributes: Attributes) -> bool:
        """Tell whether objects of this type may appear."""
        return self.values_of(attributes) not in self.excluded

    def sample(self, rng: np.random.RandomState) -> Attributes:
        """Draw an allowed type."""
        if self.balanced_factor is None:
            return pick(rng, self.types)
        types_with_value = pick(rng, self._types_by_balanced_value)
        return pick(rng, types_with_value)

    @cached_property
    def _types_by_balanced_value(self) -> list[list[Attributes]]:
        """Group the types by their value of `balanced_factor`. No group is empty."""
        factor = str(self.balanced_factor)
        groups: dict[str, list[Attributes]] = {value: [] for value in self.factors[factor]}
        for attributes in self.types:
            groups[attributes[factor]].append(attributes)
        return [group for group in groups.values() if group]


def name_of(kind: Attributes) -> str:
    """Name a type of object in English word order: the size first, and the shape last."""
    position = {"size": 0, "shape": 2}
    factors = sorted(kind, key=lambda factor: position.get(factor, 1))
    return " ".join(kind[factor] for factor in factors)


def shared_values(first: Attributes, second: Attributes) -> int:
    """Count the factors in which two types agree."""
    return sum(second[factor] == value for factor, value in first.items())
