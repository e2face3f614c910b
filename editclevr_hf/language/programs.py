"""Programs in CLEVR's form, and their interpreter. A set of objects is an int, one bit each."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.relations import MARGIN, sides
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.spec import QUESTIONS, built_in

# Stored rows and checkpoints hold these as class ids, so the list may never change. Counts come
# first, so that the number 2 means "2" whether it is read as a count or a class id.
ANSWERS = (
    *("0", "1", "2", "3", "4", "5", "6", "yes", "no"),
    *("green tiled", "blue denim", "red fabric", "green forest"),
    *("red leather", "rocky gravel", "rusty metal", "white sandstone"),
    *("cube", "cylinder", "monkey head", "icosahedron", "teapot", "sphere", "cone", "torus"),
    *("small", "medium", "large"),
)
RELATIONS = ("left", "right", "front", "behind")
_FACTORS = built_in(QUESTIONS).factors


# A function, its inputs and its values. Most drafts are dropped, and a plain tuple costs least.
Node = tuple[str, tuple[int, ...], tuple[str, ...]]
Program = Sequence[Node]
Relationships = Mapping[str, Sequence[Sequence[int]]]


def relationships_in(scene: Scene) -> dict[str, list[list[int]]]:
    """For each relation and each object, the objects on that side of it."""
    return relationships_among(scene.places, scene.studio.camera.ground_axes)


def relationships_among(
    places: Floats, axes: Floats, margin: float = MARGIN
) -> dict[str, list[list[int]]]:
    right, front = sides(places, axes, margin).transpose(2, 0, 1)
    return {
        relation: [np.flatnonzero(row > 0).tolist() for row in side]
        for relation, side in zip(RELATIONS, (-right, right, front, -front), strict=True)
    }


@dataclass(frozen=True)
class Facts:
    """All that a program can ask of a scene."""

    objects: Sequence[Attributes]
    relationships: Relationships

    @cached_property
    def everything(self) -> int:
        return (1 << len(self.objects)) - 1

    @cached_property
    def having(self) -> dict[str, int]:
        """The set of objects with each value. No two factors share a value's name."""
        return {
            value: sum(1 << i for i, kind in enumerate(self.objects) if kind[factor] == value)
            for factor, values in _FACTORS.items()
            for value in values
        }

    @cached_property
    def beside(self) -> dict[str, list[int]]:
        sides = self.relationships.items()
        return {name: [sum(1 << i for i in side) for side in lists] for name, lists in sides}


def _factor_functions(factor: str) -> dict[str, Callable[..., Any]]:
    return {
        f"filter_{factor}": lambda facts, things, value: things & facts.having[value],
        f"same_{factor}": lambda facts, one: facts.having[facts.objects[one][factor]] ^ 1 << one,
        f"query_{factor}": lambda facts, one: facts.objects[one][factor],
        f"equal_{factor}": _on_inputs(operator.eq),
    }


def _on_inputs(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda facts, *inputs: function(*inputs)


def _having(facts: Facts, things: int, factor: str, value: str) -> int:
    return things & sum(1 << i for i, kind in enumerate(facts.objects) if kind[factor] == value)


def _nth_from(facts: Facts, things: int, relation: str, rank: str) -> int:
    """Those of a set that have exactly `rank` others of it on that side."""
    beyond = enumerate(facts.beside[relation])
    return things & sum(1 << i for i, side in beyond if (side & things).bit_count() == int(rank))


# Each takes the facts, its inputs' results, and its values. None makes the question invalid.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "scene": lambda facts: facts.everything,
    "unique": lambda facts, things: things.bit_length() - 1 if things.bit_count() == 1 else None,
    "relate": lambda facts, one, relation: facts.beside[relation][one],
    "filter": _having,  # this and the next serve the texts of edits, in any world
    "nth_from": _nth_from,
    "union": _on_inputs(operator.or_),
    "intersect": _on_inputs(operator.and_),
    "count": _on_inputs(int.bit_count),
    "exist": _on_inputs(bool),
    "equal_integer": _on_inputs(operator.eq),
    "less_than": _on_inputs(operator.lt),
    "greater_than": _on_inputs(operator.gt),
    **{name: f for factor in _FACTORS for name, f in _factor_functions(factor).items()},
}


def as_answer(result: Any) -> str:
    return ("yes" if result else "no") if isinstance(result, bool) else str(result)


def execute(program: Program, facts: Facts, start: Sequence[Any] = ()) -> list[Any] | None:
    """Every node's result, or None if the question is invalid. `start` gives the first few."""
    results = list(start)
    for function, inputs, values in program[len(start) :]:
        result = FUNCTIONS[function](facts, *[results[index] for index in inputs], *values)
        if result is None:
            return None
        results.append(result)
    return results


def is_degenerate(program: Program, facts: Facts, results: Sequence[Any]) -> bool:
    """Whether some relation is idle: the whole scene in its place gives the same answer."""
    for index, (function, _, _) in enumerate(program):
        if function == "relate":
            without = execute(program, facts, [*results[:index], facts.everything])
            if without and without[-1] == results[-1]:
                return True
    return False
