"""Read one entry of a JSON list of changes: {"object": ..., "attribute": ..., "new_value": ...}."""

import re
from typing import Any

from editclevr_hf.edits.add import ADDED
from editclevr_hf.edits.remove import PRESENCE
from editclevr_hf.language.lexicon import Lexicon, words_of
from editclevr_hf.tasks.changes.claims import (
    ATTRIBUTES,
    EVENTS,
    HEDGED,
    ONLY_VALUE,
    ROTATION,
    SIZE,
    UNSTATED,
    Claim,
    change_of,
)
from editclevr_hf.tasks.changes.grammar import read_description
from editclevr_hf.tasks.changes.tokens import SHADES
from editclevr_hf.tasks.reading.statements import HEDGES, Unreadable

# The keys under which a reply may give each field, as `parse_block` spells them.
_KEYS = {
    "changes": ("changes", "change", "edits", "differences", "changedobjects"),
    "object": ("object", "obj", "target", "item"),
    "attribute": ("attribute", "factor", "property", "attr", "changedattribute"),
    "value": ("newvalue", "new", "value", "to", "after"),
    "old value": ("oldvalue", "old", "from"),
}
_JSON_EVENTS = EVENTS | {
    **dict.fromkeys(["present", "appears"], (PRESENCE, ADDED)),
    **dict.fromkeys(["turn", "turned"], change_of(ROTATION)),
}
_DENIALS = {"unchanged", "same", "not", "no", "none", "false"}
_ANY_CHANGE = {"changed", "change", "different", "shifted", "altered", "modified"}
_SEVERAL_VALUES_MARK = re.compile(r"[,/|?]")  # "red/blue", "red?"
_SEVERAL_VALUES_WORDS = {*HEDGES, "or", "and", "unsure", "if"}


def has_field(document: Any, field: str) -> bool:
    return isinstance(document, dict) and any(key in document for key in _KEYS[field])


def field_of(table: dict[str, Any], field: str) -> Any:
    """Return a field's value, or None. If it is given under several keys, they must agree."""
    values = [table[key] for key in _KEYS[field] if key in table]
    if any(value != values[0] for value in values):
        raise Unreadable
    return values[0] if values else None


def read_entry(entry: Any, lexicon: Lexicon) -> Claim:
    """Return the claim of one entry."""
    if not isinstance(entry, dict):
        raise Unreadable
    described = field_of(entry, "object") if has_field(entry, "object") else entry
    subject = _read_object(described, lexicon)
    attribute, value = read_change(field_of(entry, "attribute"), field_of(entry, "value"), lexicon)
    old_value = field_of(entry, "old value")
    if attribute in lexicon.names and isinstance(old_value, str):
        old_name = lexicon.names[attribute].get(words_of(old_value))
        if old_name and subject.get(attribute, value) == value:
            subject[attribute] = old_name
    return Claim(tuple(sorted(subject.items())), attribute, value)


def read_change(attribute: Any, value: Any, lexicon: Lexicon) -> tuple[str, str]:
    """Put an attribute and its new value into the words that claims are compared in.

    The claims of a right reply go through this too, so "hue", "changed" is a change of colour to
    an UNSTATED value on both sides.
    """
    if not isinstance(attribute, str) or not words_of(attribute):
        raise Unreadable
    if _names_several(attribute):
        return UNSTATED, HEDGED
    phrase = words_of(attribute)
    name = lexicon.factors.get(phrase) or " ".join(phrase)
    if name not in lexicon.names:
        if name in _JSON_EVENTS:  # "attribute": "removed"
            return _event(_JSON_EVENTS[name], value)
        name = ATTRIBUTES.get(name, name)
    if name in ONLY_VALUE and name not in lexicon.names:
        return _event(change_of(name), value)
    return _new_value(name, value, lexicon)


def _event(event: tuple[str, str], value: Any) -> tuple[str, str]:
    """Return an event, unless its value denies it: "attribute": "moved", "new_value": "no"."""
    for word in words_of("" if value is None else str(value)):
        if word in _DENIALS:
            raise Unreadable
        # In "a new place", "new" does not say that the object was added.
        other = EVENTS.get(word, event)
        if word != "new" and other != event and PRESENCE in (other[0], event[0]):
            raise Unreadable
    return event


def _new_value(attribute: str, value: Any, lexicon: Lexicon) -> tuple[str, str]:
    if value is None:
        return attribute, UNSTATED
    if isinstance(value, dict):  # the whole object, as it is after
        value = _read_object(value, lexicon).get(attribute, value)
    if isinstance(value, list | dict):
        return attribute, HEDGED
    words = words_of(str(value))
    own_name = lexicon.names.get(attribute, {}).get(words)
    if own_name and "?" not in str(value):
        return attribute, own_name
    if not words or _names_several(str(value)):
        return attribute, HEDGED
    if attribute not in lexicon.names and attribute not in ATTRIBUTES:
        return attribute, " ".join(words)  # the claim of a user's own kind of edit, or a wrong one
    if not _DENIALS.isdisjoint(words):
        raise Unreadable
    events = {_JSON_EVENTS[word] for word in words if word in _JSON_EVENTS}
    if len(events) == 1 and attribute in (PRESENCE, SIZE):  # "gone", "slightly larger"
        return events.pop()
    if _ANY_CHANGE.issuperset(words):
        return attribute, UNSTATED
    if attribute in lexicon.names:
        return attribute, _value_named(attribute, str(value), lexicon)
    return attribute, " ".join(words)


def _read_object(description: Any, lexicon: Lexicon) -> dict[str, str]:
    """Return the values of "the red cube", or of {"color": "red", "shape": "cube"}."""
    if isinstance(description, str):
        return read_description(description, lexicon)
    if not isinstance(description, dict):
        raise Unreadable
    values = {}
    for key, text in description.items():
        factor = lexicon.factors.get((key,))
        if factor and text is not None:
            if not isinstance(text, str) or not words_of(text):
                raise Unreadable
            if words_of(text) not in lexicon.names[factor] and _names_several(text):
                raise Unreadable
            values[factor] = _value_named(factor, text, lexicon)
    return values


def _value_named(factor: str, text: str, lexicon: Lexicon) -> str:
    """Return the value that a text names. As in prose, "dark red" is red unless it is a value."""
    words = words_of(text)
    if len(words) > 1 and words[0] in SHADES and words not in lexicon.names[factor]:
        text = " ".join(words[1:])
    return lexicon.value(factor, text)


def _names_several(text: str) -> bool:
    """Tell whether a text is like "red or blue"."""
    has_a_word = not _SEVERAL_VALUES_WORDS.isdisjoint(words_of(text))
    return has_a_word or bool(_SEVERAL_VALUES_MARK.search(text))
