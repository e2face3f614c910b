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
from editclevr_hf.scenes.world import Attributes

_ORDINALS = ["second", "third", "fourth", "fifth", "sixth"]
_ENDS = {
    "left": ("leftmost", "left"),
    "right": ("rightmost", "right"),
    "front": ("frontmost", "front"),
    "behind": ("rearmost", "back"),
}


@dataclass(frozen=True)
class Reference:
    words: str
    program: tuple[Node, ...]


def name_of(kind: Attributes) -> str:
    """The values in the order in which English names them."""
    return " ".join(kind[f] for f in sorted(kind, key=lambda f: (f != "size", f == "shape")))


def fits(description: Attributes, kind: Attributes) -> bool:
    return description.items() <= kind.items()


class Referrer:
    def __init__(self, kinds: Sequence[Attributes], places: Floats, axes: Floats) -> None:
        self._kinds, self._along = kinds, places @ axes.T
        self.facts = Facts(kinds, relationships_among(places, axes, margin=0))

    def refer(self, rng: Random, index: int, also_not: Sequence[Attributes] = ()) -> Reference:
        """If it can, the description also fits none of `also_not`."""
        kind = self._kinds[index]
        others = [one for i, one in enumerate(self._kinds) if i != index]
        adjectives = [factor for factor in kind if factor != "shape"]
        descriptions = [
            {factor: kind[factor] for factor in (*named, "shape") if factor in kind}
            for size in range(min(1, len(adjectives)), len(adjectives) + 1)
            for named in itertools.combinations(adjectives, size)
        ]
        for rivals in ([*others, *also_not], others):
            if unique := [d for d in descriptions if not any(fits(d, one) for one in rivals)]:
                description = choose(rng, unique)
                return self._proved(index, f"the {name_of(description)}", description)
        relation, rank = self._place_among_twins(index)
        last, side = _ENDS[relation]
        words = (
            f"{_ORDINALS[rank - 1]} {name_of(kind)} from the {side}"
            if rank
            else f"{last} {name_of(kind)}"
        )
        return self._proved(index, f"the {words}", kind, relation, str(rank))

    def _place_among_twins(self, index: int) -> tuple[str, int]:
        """Counted from the nearer end, along the axis that parts it most clearly from them."""
        twins = [i for i, one in enumerate(self._kinds) if one == self._kinds[index] and i != index]
        offsets = self._along[twins] - self._along[index]
        axis = int(np.abs(offsets).min(axis=0).argmax())
        counts = int((offsets[:, axis] < 0).sum()), int((offsets[:, axis] > 0).sum())
        sides = (("left", "right"), ("behind", "front"))[axis]
        return min(zip(sides, counts, strict=True), key=lambda side: side[1])

    def _proved(self, index: int, words: str, description: Attributes, *place: str) -> Reference:
        steps: list[tuple[str, tuple[str, ...]]] = [
            ("filter", entry) for entry in description.items()
        ]
        steps += [*[("nth_from", place)] * bool(place), ("unique", ())]
        program = ("scene", (), ()), *((f, (i,), values) for i, (f, values) in enumerate(steps))
        if (execute(program, self.facts) or [None])[-1] != index:
            raise InputError(f"no words tell object {index} from a twin in the same place")
        return Reference(words, program)
