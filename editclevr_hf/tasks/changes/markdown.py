"""Rewrite the headings and tables of a reply as the labels and list items that the reader knows."""

import re

_HEADING = re.compile(r"#+ +\w+(?: \w+)?\s*")  # a longer one may be a sentence
_RULER = re.compile(r"[ |:]*-[ |:-]*")
_BEFORE = re.compile(r"\b(?:before|old|original|first|from|1)\b", re.IGNORECASE)
_AFTER = re.compile(r"\b(?:after|new|second|to|2)\b", re.IGNORECASE)


def as_plain_lines(text: str) -> list[str]:
    """Return a text's lines, with "Removed:" for "## Removed", and an item for a table's row."""
    lines: list[str] = []
    header: list[str] = []
    cells: list[str] = []
    for line in text.splitlines():
        if not line.lstrip().startswith("|"):
            header, cells = [], []
            lines.append(f"{line}:" if _HEADING.fullmatch(line) else line)
        elif not _RULER.fullmatch(line):
            cells = [cell.strip() for cell in line.strip().strip("|").split("|")]
            lines.append(_as_item(cells, header))
        elif cells and not header:  # so the row above was the header, and is no item
            header = cells
            lines.pop()
    return lines


def _as_item(cells: list[str], header: list[str]) -> str:
    """Write a row as "- cube: red -> blue", if its last two columns are before and after."""
    if len(cells) == len(header) > 2 and _BEFORE.search(header[-2]) and _AFTER.search(header[-1]):
        *labels, before, after = cells
        cells = [*labels, "unchanged" if before == after else f"{before} -> {after}"]
    return "- " + ": ".join(cells)
