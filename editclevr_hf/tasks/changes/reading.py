"""Find the one list of changes in a reply. Nothing is guessed, and the time is linear."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from editclevr_hf.language.lexicon import Lexicon, lexicon_of, words_of
from editclevr_hf.language.prompts import MOVED, POSITION, PRESENCE
from editclevr_hf.scenes.world import Factors
from editclevr_hf.tasks.changes.claims import EVENTS, HEDGES, Claim, Unreadable
from editclevr_hf.tasks.changes.sentences import contradicts, read_description, read_sentences
from editclevr_hf.tasks.vqa.reading import MAX_REPLY, without_thinking

_OPENING = re.compile(r"""\{\s*(?:["'}]|\w+\s*:)|\[\s*[\[{\]]""")
_BRACKET = re.compile(r"[\[\]{}]")
_MAX_DEPTH = 16
_PYTHON = {"None": "null", "True": "true", "False": "false"}
_QUOTES = str.maketrans("'\u2018\u2019\u201c\u201d", '"' * 5)
_DENIALS = {"unchanged", "same", "not", "no", "none", "false"}
_KEYS = {
    "changes": ("changes", "change", "edits", "differences"),
    "object": ("object", "obj", "target", "item"),
    "attribute": ("attribute", "factor", "property", "attr"),
    "value": ("newvalue", "new", "value", "to", "after"),
}


def read_changes(reply: str, factors: Factors) -> list[Claim] | None:
    """None if the reply cannot be read, or hedges."""
    if len(reply) > MAX_REPLY:
        return None
    try:
        return _read(without_thinking(reply), lexicon_of(factors))
    except Unreadable:
        return None


def _read(text: str, lexicon: Lexicon) -> list[Claim]:
    passages, blocks = _split(text)
    prose = "\n".join(passages)
    lists, entries = list[list[Claim]](), list[Claim]()
    wordy = set(words_of(prose)) - {"json", "changes", "answer", "here", "is", "the"}
    for document in map(_parse, blocks):
        if document == [] and wordy:
            continue  # more likely a checkbox than an answer
        if isinstance(document, dict) and _has(document, "attribute"):
            entries.append(_claim(document, lexicon))
        elif (listed := _listed(document)) is not None and not _is_template(listed):
            lists.append(sorted(_claim(entry, lexicon) for entry in listed))
    answers = [*lists, *[sorted(entries)] * bool(entries)]
    if not answers:
        return read_sentences(prose, lexicon)
    if (
        any(answer != answers[0] for answer in answers)
        or contradicts("\n".join(passages[:-1]), answers[0], lexicon, follows=False)
        or contradicts(passages[-1], answers[0], lexicon, follows=True)
    ):
        raise Unreadable
    return answers[0]


def _split(text: str) -> tuple[list[str], list[str]]:
    """The prose, and the blocks that look like JSON. One that is cut off spoils the reply."""
    prose, blocks, end = [], [], 0
    while opening := _OPENING.search(text, end):
        prose.append(text[end : opening.start()])
        depth = 0
        for bracket in _BRACKET.finditer(text, opening.start()):
            depth += 1 if bracket[0] in "[{" else -1
            if not 0 < depth <= _MAX_DEPTH:
                break
        if depth:
            raise Unreadable
        blocks.append(text[opening.start() : (end := bracket.end())])
    return [*prose, text[end:]], blocks


def _parse(block: str) -> Any:
    """JSON; or as Python or JavaScript would write it."""
    mended = re.sub(r"//.*|\\(?=_)", "", block.translate(_QUOTES))  # comments, Markdown's escapes
    mended = re.sub(r"([{,]\s*)(\w+)(?=\s*:)", r'\1"\2"', mended)
    mended = re.sub(
        r",(?=\s*[]}])|\b(?:None|True|False)\b", lambda m: _PYTHON.get(m[0], ""), mended
    )
    for text in (block, mended):
        with suppress(ValueError):
            return json.loads(text, object_pairs_hook=_folded, strict=False)
    raise Unreadable


def _folded(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = {"".join(words_of(key)): value for key, value in pairs}
    if len(table) < len(pairs):
        raise Unreadable
    return table


def _has(table: dict[str, Any], field: str) -> bool:
    return any(key in table for key in _KEYS[field])


def _field(table: dict[str, Any], field: str) -> Any:
    values = [table[key] for key in _KEYS[field] if key in table]
    if any(value != values[0] for value in values):
        raise Unreadable
    return values[0] if values else None


def _listed(document: Any) -> list[Any] | None:
    """None for JSON that is about something else, such as a list of the objects."""
    if isinstance(document, list):
        if len(document) == 1 and isinstance(document[0], dict) and _has(document[0], "changes"):
            return _listed(document[0])
        is_entry = (isinstance(one, dict) and _has(one, "value") for one in document)
        return document if not document or any(is_entry) else None
    if not _has(document, "changes"):
        inner = next(iter(document.values()), None)
        return _listed(inner) if len(document) == 1 and isinstance(inner, dict) else None
    rivals = (isinstance(one, dict) and _has(one, "changes") for one in document.values())
    if not isinstance(listed := _field(document, "changes"), list | dict) or any(rivals):
        raise Unreadable
    return listed if isinstance(listed, list) else [listed]


def _is_template(entries: list[Any]) -> bool:
    return (
        len(entries) == 1 and isinstance(entries[0], dict) and entries[0].get("attribute") == "..."
    )


def _claim(entry: Any, lexicon: Lexicon) -> Claim:
    if not isinstance(entry, dict):
        raise Unreadable
    named = tuple(sorted(_description(_field(entry, "object"), lexicon)))
    attribute, value = " ".join(words_of(_one(_field(entry, "attribute")))), _field(entry, "value")
    if attribute in EVENTS:
        words = set() if value is None else {*words_of(str(value))} - {"new"}
        if words & _DENIALS or any(EVENTS[w] != EVENTS[attribute] for w in words & {*EVENTS}):
            raise Unreadable
    if EVENTS.get(attribute, ("",))[0] == POSITION:
        return Claim(named, POSITION, MOVED)
    if attribute in (PRESENCE, "existence", *EVENTS):
        word = attribute if attribute in EVENTS else " ".join(words_of(_one(value)))
        return Claim(named, *EVENTS.get(word, (PRESENCE, word)))
    if factor := lexicon.factors.get(attribute):
        return Claim(named, factor, lexicon.value(factor, _one(value)))
    return Claim(named, attribute, " ".join(words_of(_one(value))))


def _description(thing: Any, lexicon: Lexicon) -> Iterator[tuple[str, str]]:
    if isinstance(thing, str):
        yield from read_description(thing, lexicon).items()
    elif not isinstance(thing, dict):
        raise Unreadable
    else:
        for key, value in thing.items():
            if (factor := lexicon.factors.get(key)) and value is not None:
                yield factor, lexicon.value(factor, _one(value))


def _one(value: Any) -> str:
    """A single value as text."""
    if not isinstance(value, str) or re.search(r"[,/|?]", value):
        raise Unreadable
    if not (words := words_of(value)) or not {*HEDGES, "and"}.isdisjoint(words):
        raise Unreadable
    return value
