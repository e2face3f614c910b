"""Lay out tables for a terminal and for Markdown. Users' text stays text in both."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

Rows = Sequence[Sequence[str]]

ABSENT = "–"


def mean_of(estimate: Mapping[str, Any] | None, sign: str = "") -> str:
    return f"{estimate['mean']:{sign}.3f}" if estimate else ABSENT


def with_interval(estimate: Mapping[str, Any] | None, sign: str = "") -> str:
    if not estimate:
        return ABSENT
    low, high = (f"{estimate[end]:{sign}.3f}" for end in ("ci_low", "ci_high"))
    return f"{mean_of(estimate, sign)} [{low}, {high}]"


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def for_terminal(text: str) -> str:
    """Respell what standard output cannot encode. On Windows it may lack Greek."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for sign, spelled in (("Δ", "delta-"), (ABSENT, "-"), ("≤", "<=")):
        if not sign.encode(encoding, "ignore"):
            text = text.replace(sign, spelled)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def plain_table(rows: Rows) -> str:
    cells = [[for_terminal(printable(cell)) for cell in row] for row in rows]
    widths = [max(len(row[column]) for row in cells) for column in range(len(cells[0]))]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*|~$!#\[\]]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_table(rows: Rows) -> str:
    """Lay out rows, of which the first is the header. Only the first column is escaped."""
    lines = [f"| {' | '.join([markdown_text(row[0]), *row[1:]])} |" for row in rows]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(rows[0]) - 1), *lines[1:]])
