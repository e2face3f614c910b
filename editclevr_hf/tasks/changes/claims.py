"""What a reply says has changed."""

from dataclasses import dataclass

from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.move import MOVED, POSITION
from editclevr_hf.edits.remove import PRESENCE, REMOVED

Description = tuple[tuple[str, str], ...]  # of an object: some factors and their values, sorted

UNSTATED = ""  # the value in "the cube changed colour", and the attribute in "the cube changed"
HEDGED = "?"  # the value in "the cube turned blue or green"
COLOR, SIZE, SHAPE = "color", "size", "shape"
ROTATION, TURNED = "rotation", "turned"
LARGER, SMALLER = "larger", "smaller"
MAX_CLAIMS = 200  # claims are compared in pairs, and no scene has so many changes

# The words for an attribute, beside the names of the world's own factors.
_WORDS_OF_ATTRIBUTE = {
    POSITION: "position positions location locations place places placement spot",
    ROTATION: "rotation orientation yaw pose",
    PRESENCE: "presence existence",
    COLOR: "color colour hue shade tint tone",
    SIZE: "size scale",
}
ATTRIBUTES = {
    word: attribute for attribute, words in _WORDS_OF_ATTRIBUTE.items() for word in words.split()
}
# Any change of these has this value.
ONLY_VALUE = {POSITION: MOVED, ROTATION: TURNED}

# The words that name both an attribute and its new value.
_WORDS_OF_EVENT = {
    (POSITION, MOVED): "move moved moves moving movement shift shifted shifts relocated "
    "repositioned displaced slid nudged elsewhere",
    (PRESENCE, ADDED): "add added addition appeared new newly inserted introduced extra additional",
    (PRESENCE, REMOVED): "remove removed removal disappeared disappears vanished vanishes gone "
    "missing absent deleted",
    (ROTATION, TURNED): "rotate rotated rotates spun twisted reoriented",
    (SIZE, LARGER): "larger bigger grew grown grows enlarged expanded",
    (SIZE, SMALLER): "smaller shrank shrunk shrunken shrinks",
    (SIZE, UNSTATED): "resized rescaled scaled",
    (
        COLOR,
        UNSTATED,
    ): "recolored recoloured repainted painted tinted darker lighter brighter paler "
    "redder greener bluer yellower reddish greenish bluish yellowish purplish brownish pinkish",
}
EVENTS = {word: event for event, words in _WORDS_OF_EVENT.items() for word in words.split()}


@dataclass(frozen=True, order=True)
class Claim:
    """One change that a reply reports: an attribute of an object has a new value.

    "The cube became a red sphere" describes the object anew, and it may have been red before.
    Its claims are `implied`: each counts only if its value differs from the old one.
    """

    object: Description
    attribute: str
    value: str
    implied: bool = False


@dataclass(frozen=True)
class Report:
    """All that a reply says. With no claims, it says that nothing changed.

    Attributes:
        claims: Sorted.
        described: The objects that its sentences only describe, as in "the sphere is green". Such a
            sentence is harmless if it was true before. Otherwise it may be meant as a change.
    """

    claims: tuple[Claim, ...] = ()
    described: tuple[Description, ...] = ()


def change_of(attribute: str) -> tuple[str, str]:
    """Return the attribute and the value that "the ATTRIBUTE changed" reports."""
    return attribute, ONLY_VALUE.get(attribute, UNSTATED)
