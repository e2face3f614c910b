"""What a reply says has changed."""

from dataclasses import dataclass

from editclevr_hf.language.prompts import ADDED, MOVED, POSITION, PRESENCE, REMOVED

# The words for edits of a scene, as an attribute and its new value.
EVENTS = {
    **dict.fromkeys(
        ("position", "location", "move", "moved", "moves", "shifted", "relocated"),
        (POSITION, MOVED),
    ),
    **dict.fromkeys(("add", "added", "appeared", "appears", "new", "present"), (PRESENCE, ADDED)),
    **dict.fromkeys(
        (
            "remove",
            "removed",
            "disappeared",
            "disappears",
            "vanished",
            "gone",
            "missing",
            "absent",
            "deleted",
        ),
        (PRESENCE, REMOVED),
    ),
}
HEDGES = {"or", "maybe", "perhaps", "possibly", "either", "might", "may", "could", "unsure", "if"}


class Unreadable(Exception):
    """The reply holds no answer, or hedges between several."""


@dataclass(frozen=True, order=True)
class Claim:
    """An `implied` one comes from a new description, and counts only where that differs."""

    object: tuple[tuple[str, str], ...]  # some factors and their values, sorted
    attribute: str
    value: str
    implied: bool = False
