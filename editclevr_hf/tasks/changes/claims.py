"""What a reply says has changed."""

from dataclasses import dataclass

from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.move import MOVED, POSITION
from editclevr_hf.edits.remove import PRESENCE, REMOVED

_MOVE_WORDS = "position location move moved moves shifted relocated"
_ADD_WORDS = "add added appeared appears new present"
_REMOVE_WORDS = "remove removed disappeared disappears vanished gone missing absent deleted"

# The words for moving, adding and removing an object, each as an attribute and its new value.
EVENTS = {
    **dict.fromkeys(_MOVE_WORDS.split(), (POSITION, MOVED)),
    **dict.fromkeys(_ADD_WORDS.split(), (PRESENCE, ADDED)),
    **dict.fromkeys(_REMOVE_WORDS.split(), (PRESENCE, REMOVED)),
}
# The words by which a reply avoids committing to one answer.
HEDGES = {"or", "maybe", "perhaps", "possibly", "either", "might", "may", "could", "unsure", "if"}


class Unreadable(Exception):
    """The reply holds no answer, or hedges between several."""


@dataclass(frozen=True, order=True)
class Claim:
    """One change that a reply reports: an attribute of an object has a new value.

    "The cube became a red sphere" describes the object anew, and it may have been red before.
    Its claims are `implied`: each counts only if its value differs from the old one.
    """

    object: tuple[tuple[str, str], ...]  # some factors and their values, sorted
    attribute: str
    value: str
    implied: bool = False
