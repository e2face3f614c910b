"""What a kind of edit works with when it puts itself into words."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.world import Attributes

# For each of the camera's axes on the floor: towards its low end, and towards its high end.
_SIDES = (("to the left of", "to the right of"), ("behind", "in front of"))


@dataclass(frozen=True)
class Clause:
    """Ways to ask for an edit and ways to report it, with the words for their `{gaps}`."""

    instructions: tuple[str, ...]
    captions: tuple[str, ...]
    gaps: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class EditedScene:
    """Both frames of a pair, over its objects: those of the before frame, then any added."""

    before: Sequence[Attributes]
    after: Sequence[Attributes]
    places_before: Floats
    places_after: Floats
    axes: Floats  # the before frame's camera's, on the floor
    count: int  # of the before frame's objects
    has_edited_objects: bool
    # The objects that are in both frames and do not move, by which a place can be told.
    landmarks: Sequence[int] = ()
    orbits: bool = False  # whether the camera turns, so that the frames' sides differ


Refer = Callable[[int], str]  # from an object of the before frame, to words that pick it out


def where_is(
    scene: EditedScene, index: int, anchors: Sequence[tuple[int, int]], refer: Refer
) -> str:
    """Say where an object ends up, by the (object, axis) of `anchors` that is the clearest."""
    offsets = (scene.places_after[index] - scene.places_after) @ scene.axes.T

    def clarity(candidate: tuple[int, int]) -> tuple[bool, bool, float]:
        other, axis = candidate
        # A side that is the nearer to the true direction holds after an orbit of up to 45 degrees.
        survives_orbit = not scene.orbits or abs(offsets[other]).argmax() == axis
        return other in scene.landmarks, survives_orbit, abs(offsets[other, axis])

    anchor, axis = max(anchors, key=clarity)
    low_side, high_side = _SIDES[axis]
    return f"{high_side if offsets[anchor, axis] > 0 else low_side} {refer(anchor)}"


def with_article(noun: str) -> str:
    return f"an {noun}" if noun[0] in "aeiou" else f"a {noun}"


def value_in_words(factor: str, value: str) -> str:
    """Return "red" for a colour, but "a cube" for a shape."""
    return with_article(value) if factor == "shape" else value
