"""Words that pick out exactly one object of a scene, with the program that proves it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from editclevr_hf.errors import InputError
from editclevr_hf.language.programs import Facts, Node, execute, relationships_among
from editclevr_hf.language.wording import choose
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.world import Attributes, name_of

_ORDINALS = ["second", "third", "fourth", "fifth", "sixth"]
# For each relation: the word for the last object on that side, and the side's name.
_ENDS = {
    "left": ("leftmost", "left"),
    "right": ("rightmost", "right"),
    "front": ("frontmost", "front"),
    "behind": ("rearmost", "back"),
}
_RELATIONS_BY_AXIS = (("left", "right"), ("behind", "front"))


@dataclass(frozen=True)
class Reference:
    """A noun phrase, and the program that finds the object that it means."""

    words: str
    program: tuple[Node, ...]


def fits(description: Attributes, kind: Attributes) -> bool:
    """Tell whether a type of object has every value that a description names."""
    return description.items() <= kind.items()


class Referrer:
    """Refers to the objects of one scene, given their types, places and the camera's axes."""

    def __init__(self, kinds: Sequence[Attributes], places: Floats, axes: Floats) -> None:
        self._kinds = kinds
        self._along_axes = places @ axes.T
        self.facts = Facts(kinds, relationships_among(places, axes, margin=0))

    def refer(self, rng: Random, index: int, also_not: Sequence[Attributes] = ()) -> Reference:
        """Describe one object so that no other fits, and if possible none of `also_not` either.

        An object with an identical twin is told from it by its place.
        """
        descriptions = _descriptions_of(self._kinds[index])
        others = [kind for i, kind in enumerate(self._kinds) if i != index]
        for rivals in ([*others, *also_not], others):
            unique = [option for option in descriptions if not _fits_any(option, rivals)]
            if unique:
                description = choose(rng, unique)
                return self._checked(index, f"the {name_of(description)}", description)
        return self._refer_by_place(index)

    def _refer_by_place(self, index: int) -> Reference:
        kind = self._kinds[index]
        relation, rank = self._place_among_twins(index)
        outermost, side = _ENDS[relation]
        if rank == 0:
            words = f"the {outermost} {name_of(kind)}"
        else:
            words = f"the {_ORDINALS[rank - 1]} {name_of(kind)} from the {side}"
        return self._checked(index, words, kind, place=(relation, str(rank)))

    def _place_among_twins(self, index: int) -> tuple[str, int]:
        """Return a side of the object, and how many of its twins are on that side.

        The axis is the one that parts it most clearly from them, and the side has the fewer.
        """
        kind = self._kinds[index]
        twins = [i for i, other in enumerate(self._kinds) if other == kind and i != index]
        offsets = self._along_axes[twins] - self._along_axes[index]
        axis = int(np.abs(offsets).min(axis=0).argmax())
        low_side, high_side = _RELATIONS_BY_AXIS[axis]
        below = int((offsets[:, axis] < 0).sum())
        above = int((offsets[:, axis] > 0).sum())
        return (low_side, below) if below <= above else (high_side, above)

    def _checked(
        self, index: int, words: str, description: Attributes, place: tuple[str, str] | None = None
    ) -> Reference:
        """Write the program for these words, and check that it finds the object."""
        program: list[Node] = [("scene", (), ())]

        def append(function: str, *values: str) -> None:
            previous = len(program) - 1
            program.append((function, (previous,), values))

        for factor, value in description.items():
            append("filter", factor, value)
        if place is not None:
            append("nth_from", *place)
        append("unique")
        results = execute(program, self.facts)
        if results is None or results[-1] != index:
            raise InputError(f"no words tell object {index} from a twin in the same place")
        return Reference(words, tuple(program))


def _descriptions_of(kind: Attributes) -> list[Attributes]:
    """List a type's descriptions: its shape, with at least one adjective if it has any."""
    adjectives = [factor for factor in kind if factor != "shape"]
    noun = ["shape"] if "shape" in kind else []
    fewest = 1 if adjectives else 0
    descriptions: list[Attributes] = []
    for count in range(fewest, len(adjectives) + 1):
        for chosen in itertools.combinations(adjectives, count):
            descriptions.append({factor: kind[factor] for factor in (*chosen, *noun)})
    return descriptions


def _fits_any(description: Attributes, kinds: Sequence[Attributes]) -> bool:
    return any(fits(description, kind) for kind in kinds)
