"""Find the JSON in a reply, and parse it, forgiving the slips that models make."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from editclevr_hf.language.lexicon import words_of
from editclevr_hf.tasks.reading.statements import Unreadable

# `{"`, `{}`, `{key:`, `[{`, `[[` or `[]`, but not the brackets of prose, as in "[see above]".
_BLOCK_START = re.compile(r"""\{\s*(?:["'}]|\w+\s*:)|\[\s*[\[{\]]""")
_BRACKET_OR_STRING = re.compile(r"""[\[\]{}]|"(?:[^"\\\n]|\\.)*+"?""")

_TO_DOUBLE_QUOTES = str.maketrans(dict.fromkeys("'\u2018\u2019\u201c\u201d", '"'))
_COMMENT = re.compile(r"//.*|(?<=\s)# .*")
_UNQUOTED_KEY = re.compile(r"([{,]\s*)(\w+)(?=\s*:)")  # `{color: "red"}`
_TRAILING_COMMA = re.compile(r",(?=\s*[]}])")  # `["red",]`
_PYTHON_CONSTANT = re.compile(r"\b(?:None|True|False)\b")
_JSON_CONSTANTS = {"None": "null", "True": "true", "False": "false"}


class Block(NamedTuple):
    """What looks like JSON in a text. One that is cut off runs to the text's end."""

    text: str
    lead_in: str  # the prose since the block before it
    end: int


def blocks_in(text: str) -> Iterator[Block]:
    """Yield the outermost blocks of JSON."""
    end = 0
    while opening := _BLOCK_START.search(text, end):
        lead_in = text[end : opening.start()]
        end = _end_of_block(text, opening.start())
        yield Block(text[opening.start() : end], lead_in, end)


def with_json_hidden(text: str) -> str:
    """Overwrite each block with null characters, so that the prose keeps its positions."""
    hidden = "".join(block.lead_in + "\0" * len(block.text) for block in blocks_in(text))
    return hidden + text[len(hidden) :]


def parse_block(block: str) -> Any:
    """Parse JSON, also as Python or JavaScript would write it. "New_Value" becomes "newvalue"."""
    with suppress(ValueError, RecursionError):
        return json.loads(block, object_pairs_hook=_with_plain_keys, strict=False)
    with suppress(ValueError, RecursionError):
        return json.loads(_repaired(block), object_pairs_hook=_with_plain_keys, strict=False)
    raise Unreadable


def _end_of_block(text: str, start: int) -> int:
    depth = 0
    for found in _BRACKET_OR_STRING.finditer(text, start):
        if found[0] in ("[", "{"):
            depth += 1
        elif found[0] in ("]", "}"):
            depth -= 1
        if depth == 0:
            return found.end()
    return len(text)


def _repaired(block: str) -> str:
    block = block.translate(_TO_DOUBLE_QUOTES)
    block = _COMMENT.sub("", block)
    block = _UNQUOTED_KEY.sub(r'\1"\2"', block)
    block = _TRAILING_COMMA.sub("", block)
    return _PYTHON_CONSTANT.sub(lambda constant: _JSON_CONSTANTS[constant.group()], block)


def _with_plain_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = {"".join(words_of(key)): value for key, value in pairs}
    if len(table) < len(pairs):  # a key is given twice
        raise Unreadable
    return table
