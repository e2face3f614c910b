"""Lay out tables for a terminal and for Markdown. Users' text stays text in both."""

import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

Rows = Sequence[Sequence[str]]

ABSENT = "–"
TITLES = {
    "sgia": "SGIA",
    "delta_sgia": "ΔSGIA",
    "sgia_all": "SGIA (all)",
    "delta_sgia_all": "ΔSGIA (all)",
    "coverage": "coverage",
    "scene_graph_exact": "exact",
    "fg_ari": "FG-ARI",
    "match_bo": "MatchBO",
    "match_iou": "MatchIoU",
    "low_confidence": "LowConf",
    "mbo": "mBO",
    "miou": "mIoU",
    "invariance": "invariance",
    "position_error": "position error",
    "relation_accuracy": "flipped relations",
    "accuracy": "accuracy",
    "change_exact": "exact change",
    "change_detected": "detected",
    "change_object": "right object",
    "change_factor": "right attribute",
    "change_value": "right value",
    "false_alarm": "false alarm",
    "unparsed": "unparsed",
} | {name: name.upper() for name in ("tfa", "nfp", "uop", "eoa", "cls", "ned")}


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
    """Text that standard output can encode, which on Windows may lack Greek."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    for sign, spelled in (("Δ", "delta-"), (ABSENT, "-")):
        if not sign.encode(encoding, "ignore"):
            text = text.replace(sign, spelled)
    return text.encode(encoding, "backslashreplace").decode(encoding)


def plain_table(rows: Rows) -> str:
    cells = [[for_terminal(printable(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*|~$!#\[\]]|(?<![^\W_])_|_(?![^\W_]))", r"\\\1", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown_table(rows: Rows) -> str:
    """The first row is the header. The first column holds names, and is escaped."""
    lines = [f"| {' | '.join([markdown_text(row[0]), *row[1:]])} |" for row in rows]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(rows[0]) - 1), *lines[1:]])
