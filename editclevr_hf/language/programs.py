"""Programs in CLEVR's form, and their interpreter. A set of objects is an int, one bit each."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.relations import MARGIN, sides
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.spec import CLEVRTEX, built_in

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
_FACTORS = built_in(CLEVRTEX).factors


# A function's name, the indices of its input nodes, and its values. It is a plain tuple because
# most drafts of a question are dropped, and a tuple costs least.
Node = tuple[str, tuple[int, ...], tuple[str, ...]]
Program = Sequence[Node]
Relationships = Mapping[str, Sequence[Sequence[int]]]


def relationships_in(scene: Scene) -> dict[str, list[list[int]]]:
    """Return, for each relation and each object, the objects on that side of it."""
    return relationships_among(scene.places, scene.studio.camera.ground_axes)


def relationships_among(
    places: Floats, axes: Floats, margin: float = MARGIN
) -> dict[str, list[list[int]]]:
    """Return what `relationships_in` does, from places on the floor and the camera's axes."""
    side = sides(places, axes, margin)
    rightwards, frontwards = side[..., 0], side[..., 1]
    holds = {
        "left": rightwards < 0,
        "right": rightwards > 0,
        "front": frontwards > 0,
        "behind": frontwards < 0,
    }
    return {
        relation: [np.flatnonzero(row).tolist() for row in holds[relation]]
        for relation in RELATIONS
    }


def _as_set(indices: Iterable[int]) -> int:
    """Return the set of the objects with these indices."""
    return sum(1 << index for index in indices)


@dataclass(frozen=True)
class Facts:
    """All that a program can ask of a scene."""

    objects: Sequence[Attributes]
    relationships: Relationships

    @cached_property
    def everything(self) -> int:
        """Return the set of all objects."""
        return (1 << len(self.objects)) - 1

    @cached_property
    def having(self) -> dict[str, int]:
        """Return the set of objects with each value. No two factors share a value's name."""
        sets = {}
        for factor, values in _FACTORS.items():
            for value in values:
                sets[value] = _filter(self, self.everything, factor, value)
        return sets

    @cached_property
    def beside(self) -> dict[str, list[int]]:
        """Return, for each relation and each object, the set of objects on that side of it."""
        return {
            relation: [_as_set(indices) for indices in by_object]
            for relation, by_object in self.relationships.items()
        }


def _scene(facts: Facts) -> int:
    return facts.everything


def _unique(facts: Facts, objects: int) -> int | None:
    """Return the index of a set's only object, or None if it has more or fewer."""
    return objects.bit_length() - 1 if objects.bit_count() == 1 else None


def _relate(facts: Facts, anchor: int, relation: str) -> int:
    return facts.beside[relation][anchor]


def _filter(facts: Facts, objects: int, factor: str, value: str) -> int:
    matches = (i for i, attributes in enumerate(facts.objects) if attributes[factor] == value)
    return objects & _as_set(matches)


def _nth_from(facts: Facts, objects: int, relation: str, rank: str) -> int:
    """Return those of a set that have exactly `rank` others of it on that side."""
    ranks = [(beyond & objects).bit_count() for beyond in facts.beside[relation]]
    return objects & _as_set(i for i, own_rank in enumerate(ranks) if own_rank == int(rank))


def _on_inputs(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function that needs only its inputs, and not the facts."""
    return lambda facts, *inputs: function(*inputs)


def _factor_functions(factor: str) -> dict[str, Callable[..., Any]]:
    """Return CLEVR's four functions of one factor, by name."""

    def filter_by(facts: Facts, objects: int, value: str) -> int:
        return objects & facts.having[value]

    def same(facts: Facts, index: int) -> int:
        itself = 1 << index
        return facts.having[facts.objects[index][factor]] & ~itself

    def query(facts: Facts, index: int) -> str:
        return facts.objects[index][factor]

    return {
        f"filter_{factor}": filter_by,
        f"same_{factor}": same,
        f"query_{factor}": query,
        f"equal_{factor}": _on_inputs(operator.eq),
    }


# Each takes the facts, its inputs' results, and its values. None makes the question invalid.
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "scene": _scene,
    "unique": _unique,
    "relate": _relate,
    "filter": _filter,  # this and the next serve the texts of edits, in any world
    "nth_from": _nth_from,
    "union": _on_inputs(operator.or_),
    "intersect": _on_inputs(operator.and_),
    "count": _on_inputs(int.bit_count),
    "exist": _on_inputs(bool),
    "equal_integer": _on_inputs(operator.eq),
    "less_than": _on_inputs(operator.lt),
    "greater_than": _on_inputs(operator.gt),
}
for _factor in _FACTORS:
    FUNCTIONS.update(_factor_functions(_factor))


def as_answer(result: Any) -> str:
    """Return a program's result as one of ANSWERS."""
    if isinstance(result, bool):
        return "yes" if result else "no"
    return str(result)


def execute(program: Program, facts: Facts, start: Sequence[Any] = ()) -> list[Any] | None:
    """Run a program, and return every node's result, or None if the question is invalid.

    `start` gives the results of the first few nodes, which are then not run.
    """
    results = list(start)
    for function, inputs, values in program[len(start) :]:
        result = FUNCTIONS[function](facts, *[results[index] for index in inputs], *values)
        if result is None:
            return None
        results.append(result)
    return results


def is_degenerate(program: Program, facts: Facts, results: Sequence[Any]) -> bool:
    """Tell whether some relation is needless: the whole scene in its place answers alike."""
    for index, (function, _, _) in enumerate(program):
        if function == "relate":
            without_relation = execute(program, facts, [*results[:index], facts.everything])
            if without_relation and without_relation[-1] == results[-1]:
                return True
    return False
