"""What can be said of a pair's frames beyond doubt.

A relation with a narrow margin, or an object that can hardly be seen, is open to two readings. So a
program is run on both, and has an answer only if they agree.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.language.programs import RELATIONS, Facts, Program, as_answer, execute
from editclevr_hf.scenes.layout import MIN_AXIS_OFFSET
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.scenes.world import Attributes, Factors

OPPOSITES = {"left": "right", "right": "left", "front": "behind", "behind": "front"}
_MIN_PICTURE_OFFSET = 0.3  # in the units of the floor, as they appear at the scene's centre

# (object, relation, anchor): the object is on that side of the anchor.
Relation = tuple[int, str, int]


def clear_relations(places: Floats, camera: Camera, camera_error: float = 0) -> set[Relation]:
    """Return the relations that hold by a clear margin.

    Left and right must hold in the picture too, where perspective can reverse the floor's order.
    `camera_error` is the angle, in radians, by which the camera's true direction may differ.
    """
    rightwards, frontwards = (places @ camera.ground_axes.T).T
    distance = np.linalg.norm(camera.position)
    depths = distance - places @ camera.axes[2, :2]
    in_picture = rightwards * distance / depths
    apart = np.linalg.norm(places[:, None] - places, axis=-1)
    allowance = camera_error * apart

    def exceeds(values: Floats, margin: float) -> NDArray[np.bool_]:
        return np.asarray(values[:, None] - values >= margin + allowance)

    holds = {
        "right": exceeds(rightwards, MIN_AXIS_OFFSET) & exceeds(in_picture, _MIN_PICTURE_OFFSET),
        "front": exceeds(frontwards, MIN_AXIS_OFFSET),
    }
    relations = set()
    for relation, table in holds.items():
        for index, anchor in np.argwhere(table).tolist():
            relations.add((index, relation, anchor))
            relations.add((anchor, OPPOSITES[relation], index))
    return relations


@dataclass(frozen=True)
class FrameFacts:
    """One frame's objects, their clear relations, and the indices of those that are hardly seen."""

    objects: Sequence[Attributes]
    relations: set[Relation]
    hardly_seen: frozenset[int] = frozenset()

    @cached_property
    def certain(self) -> Facts:
        """The strictest reading: only the objects that are well seen, and the clear relations."""
        seen = [index for index in range(len(self.objects)) if index not in self.hardly_seen]
        relationships: dict[str, list[list[int]]] = {
            relation: [[] for _ in seen] for relation in RELATIONS
        }
        for index, relation, anchor in self.relations:
            if index in seen and anchor in seen:
                relationships[relation][seen.index(anchor)].append(seen.index(index))
        return Facts([self.objects[index] for index in seen], relationships)

    @cached_property
    def possible(self) -> Facts:
        """The loosest reading: all objects, and each relation whose opposite is not clear."""
        relationships: dict[str, list[list[int]]] = {
            relation: [[] for _ in self.objects] for relation in RELATIONS
        }
        for index, anchor in itertools.permutations(range(len(self.objects)), 2):
            for relation in RELATIONS:
                if (index, OPPOSITES[relation], anchor) not in self.relations:
                    relationships[relation][anchor].append(index)
        return Facts(self.objects, relationships)

    def answer(self, program: Program) -> str | None:
        """Return a program's answer, or None if it is ill posed or open to doubt.

        Its sets can only grow from the strictest reading to the loosest. So if those two agree,
        every reading between them does. That would not hold for a comparison of two counts.
        """
        strictly = execute(program, self.certain)
        if strictly is None or _names_an_object_twice(program, strictly):
            return None
        loosely = execute(program, self.possible)
        if loosely is None or loosely[-1] != strictly[-1]:
            return None
        return as_answer(strictly[-1])


def _names_an_object_twice(program: Program, results: Sequence[object]) -> bool:
    """Tell whether two descriptions, such as "the red thing" and "the cube", mean one object."""
    named = [results[index] for index, node in enumerate(program) if node[0] == "unique"]
    return len(set(named)) < len(named)


@dataclass(frozen=True)
class PairFacts:
    """Both frames of a pair, and the types of the objects that its edits touch.

    Attributes:
        factors: Those that words may name. The objects' types have no others.
        changed: The old and the new type of each object whose labels change.
        is_swap: Whether the edit is just two objects exchanging their values of one factor.
        is_rearranged: Whether an object or the camera moves, so that a relation may flip.
    """

    factors: Factors
    before: FrameFacts
    after: FrameFacts
    changed: Sequence[tuple[Attributes, Attributes]]
    moved: Sequence[Attributes]
    removed: Sequence[Attributes]
    added: Sequence[Attributes]
    is_swap: bool
    is_rearranged: bool

    @property
    def objects_differ(self) -> bool:
        """Whether an object changes its labels, comes or goes."""
        return bool(self.changed or self.added or self.removed)
