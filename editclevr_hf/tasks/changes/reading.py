"""Find the one list of changes in a reply. Nothing is guessed, and the time is linear."""

import re
from typing import Any

from editclevr_hf.edits.remove import PRESENCE
from editclevr_hf.language.lexicon import Lexicon, lexicon_of, words_of
from editclevr_hf.scenes.world import Factors
from editclevr_hf.tasks.changes.claims import EVENTS, HEDGES, Claim, Unreadable
from editclevr_hf.tasks.changes.grammar import read_description
from editclevr_hf.tasks.changes.json_blocks import parse_block, split_off_json
from editclevr_hf.tasks.changes.sentences import contradicts, read_sentences
from editclevr_hf.tasks.thinking import MAX_REPLY, without_thinking

# The keys under which a reply may give each field, as `parse_block` spells them.
_KEYS = {
    "changes": ("changes", "change", "edits", "differences"),
    "object": ("object", "obj", "target", "item"),
    "attribute": ("attribute", "factor", "property", "attr"),
    "value": ("newvalue", "new", "value", "to", "after"),
}
_INTRODUCING_WORDS = {"json", "changes", "answer", "here", "is", "the"}
_DENIALS = {"unchanged", "same", "not", "no", "none", "false"}
_SEVERAL_VALUES_MARK = re.compile(r"[,/|?]")  # "red/blue", "red?"
_SEVERAL_VALUES_WORDS = {*HEDGES, "and"}


def read_changes(reply: str, factors: Factors) -> list[Claim] | None:
    """Return the changes that a reply reports, or None if it cannot be read or hedges."""
    if len(reply) > MAX_REPLY:
        return None
    try:
        return _read_reply(without_thinking(reply), lexicon_of(factors))
    except Unreadable:
        return None


def _read_reply(text: str, lexicon: Lexicon) -> list[Claim]:
    """Read the JSON if there is some, and else the prose. All that is said must agree."""
    passages, blocks = split_off_json(text)
    prose = "\n".join(passages)
    has_prose = not _INTRODUCING_WORDS.issuperset(words_of(prose))
    answers = _answers_in(blocks, has_prose, lexicon)
    if not answers:
        return read_sentences(prose, lexicon)
    answer = answers[0]
    if any(other != answer for other in answers):
        raise Unreadable
    if contradicts("\n".join(passages[:-1]), answer, lexicon, follows_json=False):
        raise Unreadable
    if contradicts(passages[-1], answer, lexicon, follows_json=True):
        raise Unreadable
    return answer


def _answers_in(blocks: list[str], has_prose: bool, lexicon: Lexicon) -> list[list[Claim]]:
    """Return each list of changes in the blocks. Changes outside any list make up one more."""
    answers: list[list[Claim]] = []
    unlisted: list[Claim] = []
    for block in blocks:
        document = parse_block(block)
        if document == [] and has_prose:
            continue  # more likely a checkbox than an answer
        if _has_field(document, "attribute"):
            unlisted.append(_read_entry(document, lexicon))
            continue
        entries = _list_of_changes(document)
        if entries is not None and not _is_template(entries):
            answers.append(sorted(_read_entry(entry, lexicon) for entry in entries))
    if unlisted:
        answers.append(sorted(unlisted))
    return answers


def _has_field(document: Any, field: str) -> bool:
    return isinstance(document, dict) and any(key in document for key in _KEYS[field])


def _field(table: dict[str, Any], field: str) -> Any:
    """Return a field's value, or None. If it is given under several keys, they must agree."""
    values = [table[key] for key in _KEYS[field] if key in table]
    if any(value != values[0] for value in values):
        raise Unreadable
    return values[0] if values else None


def _list_of_changes(document: Any) -> list[Any] | None:
    """Return a document's entries, or None if it is about something else, such as the objects."""
    if isinstance(document, list):
        if len(document) == 1 and _has_field(document[0], "changes"):  # [{"changes": [...]}]
            return _list_of_changes(document[0])
        if not document or any(_has_field(entry, "value") for entry in document):
            return document
        return None
    if not _has_field(document, "changes"):
        values = list(document.values())
        if len(values) == 1 and isinstance(values[0], dict):  # {"result": {"changes": [...]}}
            return _list_of_changes(values[0])
        return None
    if any(_has_field(value, "changes") for value in document.values()):
        raise Unreadable  # a second list is nested beside the first
    changes = _field(document, "changes")
    if isinstance(changes, list):
        return changes
    if isinstance(changes, dict):
        return [changes]
    raise Unreadable


def _is_template(entries: list[Any]) -> bool:
    """Tell whether the entries only repeat the prompt's example of the format."""
    if len(entries) != 1 or not isinstance(entries[0], dict):
        return False
    return entries[0].get("attribute") == "..."


def _read_entry(entry: Any, lexicon: Lexicon) -> Claim:
    """Read one {"object": ..., "attribute": ..., "new_value": ...}."""
    if not isinstance(entry, dict):
        raise Unreadable
    subject = tuple(sorted(_read_object(_field(entry, "object"), lexicon)))
    attribute = _plain_words(_field(entry, "attribute"))
    value = _field(entry, "value")
    if attribute in EVENTS:  # "attribute": "removed"
        _require_value_agrees(value, EVENTS[attribute])
        return Claim(subject, *EVENTS[attribute])
    if attribute in (PRESENCE, "existence"):  # "attribute": "presence", "new_value": "gone"
        word = _plain_words(value)
        if word in EVENTS:
            return Claim(subject, *EVENTS[word])
        return Claim(subject, PRESENCE, word)
    if factor := lexicon.factors.get(attribute):
        return Claim(subject, factor, lexicon.value(factor, _single_value(value)))
    return Claim(subject, attribute, _plain_words(value))


def _require_value_agrees(value: Any, event: tuple[str, str]) -> None:
    """Refuse a value that denies its event, as in "attribute": "moved", "new_value": false."""
    if value is None:
        return
    for word in words_of(str(value)):
        if word in _DENIALS:
            raise Unreadable
        # In "a new place", "new" does not say that the object was added.
        if word != "new" and word in EVENTS and EVENTS[word] != event:
            raise Unreadable


def _read_object(description: Any, lexicon: Lexicon) -> list[tuple[str, str]]:
    """Return the factors and values of "the red cube", or of {"color": "red", "shape": "cube"}."""
    if isinstance(description, str):
        return list(read_description(description, lexicon).items())
    if not isinstance(description, dict):
        raise Unreadable
    values = []
    for key, value in description.items():
        factor = lexicon.factors.get(key)
        if factor and value is not None:
            values.append((factor, lexicon.value(factor, _single_value(value))))
    return values


def _plain_words(value: Any) -> str:
    return " ".join(words_of(_single_value(value)))


def _single_value(value: Any) -> str:
    """Return `value` if it is text that names one thing, unlike "red or blue"."""
    if not isinstance(value, str) or _SEVERAL_VALUES_MARK.search(value):
        raise Unreadable
    words = words_of(value)
    if not words or not _SEVERAL_VALUES_WORDS.isdisjoint(words):
        raise Unreadable
    return value
