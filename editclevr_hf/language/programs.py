"""Programs in CLEVR's form, and their interpreter. A set of objects is an int, one bit each."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from editclevr_hf.scenes.layout import MAX_OBJECTS, MIN_AXIS_OFFSET
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.relations import MARGIN, sides
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.world import Attributes, Factors
from editclevr_hf.specs.spec import Spec

# CLEVRTex's. Stored rows and checkpoints hold these as class ids, so the list may never change.
# Counts come first, so that the number 2 means "2" whether it is read as a count or a class id.
ANSWERS = (
    *("0", "1", "2", "3", "4", "5", "6", "yes", "no"),
    *("green tiled", "blue denim", "red fabric", "green forest"),
    *("red leather", "rocky gravel", "rusty metal", "white sandstone"),
    *("cube", "cylinder", "monkey head", "icosahedron", "teapot", "sphere", "cone", "torus"),
    *("small", "medium", "large"),
)
RELATIONS = ("left", "right", "front", "behind")
CHOICE_SEPARATOR = ", "  # in the field `choices` of a question


# A function's name, the indices of its input nodes, and its values. It is a plain tuple because
# most drafts of a question are dropped, and a tuple costs least.
Node = tuple[str, tuple[int, ...], tuple[str, ...]]
Program = Sequence[Node]
Relationships = Mapping[str, Sequence[Sequence[int]]]


def answers_of(spec: Spec) -> tuple[str, ...]:
    """Return the answers to the questions of a spec of images, in the order of their class ids."""
    return ANSWERS if spec.standard else answers_about(spec.factors)


def answers_about(factors: Factors) -> tuple[str, ...]:
    """Return the answers of a user's own spec with these factors."""
    # Counts go as high as in any scene, so that a more crowded split can be added to a dataset.
    counts = [str(count) for count in range(MAX_OBJECTS + 1)]
    values = [value for names in factors.values() for value in names]
    return (*counts, "yes", "no", *values)


def choices_of(question: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the answers that a stored question's class id picks from. CLEVRTex's name none."""
    choices = question.get("choices")
    return tuple(str(choices).split(CHOICE_SEPARATOR)) if choices else ANSWERS


def as_stored(program: Program) -> list[dict[str, Any]]:
    """Convert a program to CLEVR's list of dicts."""
    return [
        {"function": function, "inputs": list(inputs), "value_inputs": list(values)}
        for function, inputs, values in program
    ]


def from_stored(nodes: Iterable[Mapping[str, Any]]) -> tuple[Node, ...]:
    """Convert CLEVR's list of dicts to a program."""
    return tuple(
        (node["function"], tuple(node["inputs"]), tuple(node["value_inputs"])) for node in nodes
    )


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
    def having(self) -> Mapping[tuple[str, str], int]:
        """Return the set of objects with each (factor, value). It is empty for an absent one."""
        sets: defaultdict[tuple[str, str], int] = defaultdict(int)
        for index, attributes in enumerate(self.objects):
            for factor, value in attributes.items():
                sets[factor, value] |= 1 << index
        return sets

    @cached_property
    def beside(self) -> dict[str, list[int]]:
        """Return, for each relation and each object, the set of objects on that side of it."""
        return {
            relation: [_as_set(indices) for indices in by_object]
            for relation, by_object in self.relationships.items()
        }


def borderline_readings(objects: Sequence[Attributes], places: Floats, axes: Floats) -> list[Facts]:
    """Return a scene's facts as two viewers see them, who differ on objects that nearly line up.

    To the first, any offset puts an object on one side of another. The second needs a clear one.
    """
    return [
        Facts(objects, relationships_among(places, axes, margin))
        for margin in (0.0, MIN_AXIS_OFFSET)
    ]


def _scene(facts: Facts) -> int:
    return facts.everything


def _unique(facts: Facts, objects: int) -> int | None:
    """Return the index of a set's only object, or None if it has more or fewer."""
    return objects.bit_length() - 1 if objects.bit_count() == 1 else None


def _relate(facts: Facts, anchor: int, relation: str) -> int:
    return facts.beside[relation][anchor]


def _filter(facts: Facts, objects: int, factor: str, value: str) -> int:
    return objects & facts.having[factor, value]


def _nth_from(facts: Facts, objects: int, relation: str, rank: str) -> int:
    """Return those of a set that have exactly `rank` others of it on that side."""
    ranks = [(beyond & objects).bit_count() for beyond in facts.beside[relation]]
    return objects & _as_set(i for i, own_rank in enumerate(ranks) if own_rank == int(rank))


def _on_inputs(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function that needs only its inputs, and not the facts."""
    return lambda facts, *inputs: function(*inputs)


def _filter_by(factor: str, facts: Facts, objects: int, value: str) -> int:
    return objects & facts.having[factor, value]


def _same(factor: str, facts: Facts, index: int) -> int:
    itself = 1 << index
    return facts.having[factor, facts.objects[index][factor]] & ~itself


def _query(factor: str, facts: Facts, index: int) -> str:
    return facts.objects[index][factor]


def _equal(factor: str, facts: Facts, first: str, second: str) -> bool:
    return first == second


# CLEVR has these four for each factor, as in `filter_color`.
_FUNCTIONS_OF_A_FACTOR: dict[str, Callable[..., Any]] = {
    "filter": _filter_by,
    "same": _same,
    "query": _query,
    "equal": _equal,
}
# Each takes the facts, its inputs' results, and its values. None makes the question invalid.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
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


@cache
def function_named(name: str) -> Callable[..., Any]:
    """Return one of CLEVR's functions, such as `count`, or `same_X` for any factor X."""
    if name in _FUNCTIONS:
        return _FUNCTIONS[name]
    prefix, _, factor = name.partition("_")
    return partial(_FUNCTIONS_OF_A_FACTOR[prefix], factor)


def as_answer(result: Any) -> str:
    """Return a program's result as the name of an answer."""
    if isinstance(result, bool):
        return "yes" if result else "no"
    return str(result)


def execute(program: Program, facts: Facts, start: Sequence[Any] = ()) -> list[Any] | None:
    """Run a program, and return every node's result, or None if the question is invalid.

    `start` gives the results of the first few nodes, which are then not run.
    """
    results = list(start)
    for function, inputs, values in program[len(start) :]:
        result = function_named(function)(facts, *[results[index] for index in inputs], *values)
        if result is None:
            return None
        results.append(result)
    return results


def holds_in(program: Program, result: Any, readings: Iterable[Facts]) -> bool:
    """Tell whether a program is valid, and ends in this result, in each reading of a scene."""
    for facts in readings:
        results = execute(program, facts)
        if results is None or results[-1] != result:
            return False
    return True


def is_degenerate(program: Program, facts: Facts, results: Sequence[Any]) -> bool:
    """Tell whether some relation is needless: the whole scene in its place answers alike."""
    for index, (function, _, _) in enumerate(program):
        if function == "relate":
            without_relation = execute(program, facts, [*results[:index], facts.everything])
            if without_relation and without_relation[-1] == results[-1]:
                return True
    return False
