"""Read `templates.toml`, which explains its own notation."""

import ast
import re
import string
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_CHOICE = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")


@dataclass(frozen=True)
class Call:
    function: str
    slot: str  # the letter of its description or relation, if it has one
    arguments: tuple["Call", ...]


@dataclass(frozen=True, eq=False)
class Template:
    family: str
    name: str
    program: Call
    wordings: tuple[tuple[str, ...], ...]  # each with all its choices spelt out

    @property
    def asks_yes_or_no(self) -> bool:
        return not self.program.function.startswith(("count", "query"))


def _parse(node: Any) -> Call:
    slots = [argument.id for argument in node.args if isinstance(argument, ast.Name)]
    return Call(node.func.id, "".join(slots), tuple(map(_parse, node.args[len(slots) :])))


def _spell_out(wording: str) -> list[str]:
    choice = _CHOICE.search(wording)
    if choice is None:
        return [wording]
    head, tail = wording[: choice.start()], wording[choice.end() :]
    options = choice[1].split("|") if choice[1] else [choice[2], ""]
    texts = (text for option in options for text in _spell_out(head + option + tail))
    return list(dict.fromkeys(texts))


def _template(family: str, entry: dict[str, Any], values: list[str]) -> Template:
    def filled(text: str) -> str:
        return string.Template(text).substitute(dict(zip("XY", values, strict=False)))

    program = _parse(ast.parse(filled(entry["program"]), mode="eval").body)
    wordings = tuple(tuple(_spell_out(filled(wording))) for wording in entry["wordings"])
    return Template(family, f"{family}/{filled(entry['name'])}", program, wordings)


_ENTRIES = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))
FAMILIES = tuple(_ENTRIES)
TEMPLATES = tuple(
    _template(family, entry, values)
    for family, entries in _ENTRIES.items()
    for entry in entries
    for values in entry.get("each", [[]])
)
