"""An instruction and a caption for a pair, from its scenes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from random import Random

import numpy as np

from editclevr_hf.language.referring import Referrer, name_of
from editclevr_hf.language.wording import choose
from editclevr_hf.scenes.edits import ADD, MOVE, NO_EDIT, REMOVE, SWAP, VIEWPOINT
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.relations import flipped
from editclevr_hf.scenes.world import Attributes

# The wordings of each kind of edit: as an instruction, and as a caption.
_WORDINGS = {
    "adjective": (
        ("make {it} {new}", "change the {factor} of {it} to {new}"),
        ("{it} became {new}", "{it} is now {new}", "the {factor} of {it} changed to {new}"),
    ),
    "noun": (
        ("turn {it} into {new}", "make {it} {new}", "change {it} into {new}"),
        ("{it} became {new}", "{it} turned into {new}", "{it} is now {new}"),
    ),
    SWAP: (
        ("swap the {factor}s of {it} and {other}", "let {it} and {other} exchange {factor}s"),
        (
            "{it} became {new}, and {other} became {old}",
            "{it} is now {new}, while {other} is now {old}",
        ),
    ),
    MOVE: (
        ("move {it} so that it is {where}", "put {it} {where}"),
        ("{it} moved, and is now {where}", "{it} was moved {where}"),
    ),
    ADD: (
        ("add {new} {where}", "put {new} {where}"),
        ("{new} appeared {where}", "{new} was added {where}"),
    ),
    REMOVE: (
        ("remove {it}", "take {it} away", "delete {it}"),
        ("{it} is gone", "{it} was removed", "{it} disappeared"),
    ),
    VIEWPOINT: (
        ("orbit the camera {turn}", "look at the scene from {turn}"),
        (
            "the camera orbited {turn}, and nothing in the scene changed",
            "the viewpoint moved {turn}, but nothing changed in the scene",
        ),
    ),
    NO_EDIT: (
        ("leave the scene as it is", "change nothing", "keep every object as it is"),
        ("nothing changed", "there is no change", "the scenes are the same"),
    ),
}
_SIDES = (("to the left of", "to the right of"), ("behind", "in front of"))

_Clause = tuple[str, dict[str, str]]  # a key of _WORDINGS, and what fills its gaps


@dataclass(frozen=True)
class EditedScene:
    """Everything runs over the pair's objects: those of the before frame, then any added."""

    kinds: tuple[Sequence[Attributes], Sequence[Attributes]]
    places: tuple[Floats, Floats]
    axes: Floats
    count: int  # of the before frame
    removed: Sequence[int] = ()
    moved: Sequence[int] = ()
    orbit: float | None = None  # degrees, to the camera's right

    @cached_property
    def referrer(self) -> Referrer:
        return Referrer(self.kinds[0][: self.count], self.places[0][: self.count], self.axes)


def edit_text(scene: EditedScene, rng: Random) -> tuple[str, str]:
    """The instruction and the caption. Objects are named as they are before the edit."""
    clauses = list(_clauses(scene, rng)) or [(NO_EDIT, {})]

    def sentence(form: int) -> str:
        parts = [choose(rng, _WORDINGS[kind][form]).format(**gaps) for kind, gaps in clauses]
        text = ", and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        return text[0].upper() + text[1:]

    return sentence(0), f"{sentence(1)}."


def _clauses(scene: EditedScene, rng: Random) -> Iterator[_Clause]:
    before, after = scene.kinds
    names: dict[int, str] = {}

    def it(index: int) -> str:
        # A later clause should not seem to mean an object that an earlier one has changed.
        made = [kind for other, kind in enumerate(after) if other != index]
        return names.get(index) or names.setdefault(
            index, scene.referrer.refer(rng, index, made).words
        )

    def value(kind: Attributes, factor: str) -> str:
        return _with_article(kind[factor]) if factor == "shape" else kind[factor]

    def where(index: int, anchors: Sequence[tuple[int, int]]) -> str:
        offsets = (scene.places[1][index] - scene.places[1]) @ scene.axes.T
        anchor, axis = max(anchors, key=lambda one: abs(offsets[one]))
        return f"{_SIDES[axis][int(offsets[anchor, axis] > 0)]} {it(anchor)}"

    sites = [(i, f) for i, old in enumerate(before) for f in old if old[f] != after[i][f]]
    if len(sites) == 2 and _is_swap(scene, *sites):
        (i, factor), (j, _) = sites
        values = {"new": value(after[i], factor), "old": value(after[j], factor)}
        yield SWAP, {"it": it(i), "other": it(j), "factor": factor, **values}
    else:
        for i in dict(sites):
            factor, *more = [factor for owner, factor in sites if owner == i]
            new = _with_article(name_of(after[i])) if more else value(after[i], factor)
            gaps = {"it": it(i), "factor": factor, "new": new}
            yield "noun" if more or factor == "shape" else "adjective", gaps
    for i in scene.moved:
        flips = np.argwhere(flipped(*scene.places, scene.axes)[i]).tolist()
        anchors = [(anchor, axis) for anchor, axis in flips]
        yield MOVE, {"it": it(i), "where": where(i, anchors) if anchors else "elsewhere"}
    for i in range(scene.count, len(after)):
        distances = np.linalg.norm(scene.places[0][: scene.count] - scene.places[1][i], axis=1)
        nearest = [(int(distances.argmin()), axis) for axis in (0, 1)]
        yield ADD, {"new": _with_article(name_of(after[i])), "where": where(i, nearest)}
    yield from ((REMOVE, {"it": it(i)}) for i in scene.removed)
    if scene.orbit is not None:
        side = "right" if scene.orbit > 0 else "left"
        yield VIEWPOINT, {"turn": f"{abs(scene.orbit):.0f} degrees to the {side}"}


def _is_swap(scene: EditedScene, first: tuple[int, str], second: tuple[int, str]) -> bool:
    (before, after), (i, factor), (j, other) = scene.kinds, first, second
    return factor == other and all(
        before[a][factor] == after[b][factor] for a, b in ((i, j), (j, i))
    )


def _with_article(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
