"""Find the JSON in a reply, and parse it, forgiving the slips that models make."""

import json
import re
from contextlib import suppress
from typing import Any

from editclevr_hf.language.lexicon import words_of
from editclevr_hf.tasks.changes.claims import Unreadable

# `{"`, `{}`, `{key:`, `[{`, `[[` or `[]`, but not the brackets of prose, as in "[see above]".
_BLOCK_START = re.compile(r"""\{\s*(?:["'}]|\w+\s*:)|\[\s*[\[{\]]""")
_BRACKET = re.compile(r"[\[\]{}]")
_MAX_DEPTH = 16

_TO_DOUBLE_QUOTES = str.maketrans(dict.fromkeys("'\u2018\u2019\u201c\u201d", '"'))
_COMMENT_OR_ESCAPE = re.compile(r"//.*|\\(?=_)")  # `// why`, or the backslash in `new\_value`
_UNQUOTED_KEY = re.compile(r"([{,]\s*)(\w+)(?=\s*:)")  # `{color: "red"}`
_TRAILING_COMMA = re.compile(r",(?=\s*[]}])")  # `["red",]`
_PYTHON_CONSTANT = re.compile(r"\b(?:None|True|False)\b")
_JSON_CONSTANTS = {"None": "null", "True": "true", "False": "false"}


def split_off_json(text: str) -> tuple[list[str], list[str]]:
    """Split a text into passages of prose and the blocks of JSON between them.

    There is one passage more than there are blocks. A block that is cut off is `Unreadable`.
    """
    passages, blocks = [], []
    end = 0
    while opening := _BLOCK_START.search(text, end):
        start = opening.start()
        passages.append(text[end:start])
        end = _end_of_block(text, start)
        blocks.append(text[start:end])
    passages.append(text[end:])
    return passages, blocks


def parse_block(block: str) -> Any:
    """Parse JSON, also as Python or JavaScript would write it. "New_Value" becomes "newvalue"."""
    with suppress(ValueError):
        return json.loads(block, object_pairs_hook=_with_plain_keys, strict=False)
    with suppress(ValueError):
        return json.loads(_repaired(block), object_pairs_hook=_with_plain_keys, strict=False)
    raise Unreadable


def _end_of_block(text: str, start: int) -> int:
    depth = 0
    for bracket in _BRACKET.finditer(text, start):
        depth += 1 if bracket.group() in "[{" else -1
        if depth == 0:
            return bracket.end()
        if depth > _MAX_DEPTH:
            break
    raise Unreadable


def _repaired(block: str) -> str:
    block = block.translate(_TO_DOUBLE_QUOTES)
    block = _COMMENT_OR_ESCAPE.sub("", block)
    block = _UNQUOTED_KEY.sub(r'\1"\2"', block)
    block = _TRAILING_COMMA.sub("", block)
    return _PYTHON_CONSTANT.sub(lambda constant: _JSON_CONSTANTS[constant.group()], block)


def _with_plain_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table = {"".join(words_of(key)): value for key, value in pairs}
    if len(table) < len(pairs):  # a key is given twice
        raise Unreadable
    return table
