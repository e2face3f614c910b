"""A world: the factors of an object, their values, and the combinations that may appear."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from editclevr_hf.scenes.materials import Material
from editclevr_hf.scenes.seeds import pick
from editclevr_hf.scenes.shapes import Shape
from editclevr_hf.scenes.studio import Studio

Attributes = Mapping[str, str]
Factors = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Body:
    """What an object is made of. `size` scales the shape, and is its footprint's radius."""

    shape: Shape
    size: float
    material: Material


@dataclass(frozen=True)
class World:
    """`meanings` has every value that a factor can take; `make_body` gets them by factor."""

    factors: Factors
    meanings: Mapping[str, Mapping[str, Any]]
    make_body: Callable[..., Body]
    studios: Mapping[str, Studio]  # by the name of their floor
    excluded: frozenset[tuple[str, ...]] = frozenset()
    # Where set, this factor's values are equally likely, however many types each one has.
    balanced_factor: str | None = None

    def body(self, attributes: Attributes) -> Body:
        return self.make_body(**{f: self.meanings[f][attributes[f]] for f in self.factors})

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
        return pick(rng, pick(rng, self._groups) if self.balanced_factor else self.types)

    @cached_property
    def _groups(self) -> list[list[Attributes]]:
        factor = str(self.balanced_factor)
        groups = ([k for k in self.types if k[factor] == value] for value in self.factors[factor])
        return list(filter(None, groups))


def shared_values(first: Attributes, second: Attributes) -> int:
    return sum(second[factor] == value for factor, value in first.items())
