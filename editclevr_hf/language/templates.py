"""Read `templates.toml`, which explains its own notation."""

import ast
import re
import string
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# An innermost "(one|other)" or "[optional words]".
_CHOICE = re.compile(r"\((?P<alternatives>[^()\[\]]*)\)|\[(?P<optional>[^()\[\]]*)\]")


@dataclass(frozen=True)
class Call:
    """A function call in a template's program, such as `the(A, relate(...))`."""

    function: str
    slot: str  # the letter of its description or relation, if it has one
    arguments: tuple["Call", ...]


@dataclass(frozen=True, eq=False)
class Template:
    """A kind of question: a program with slots, and the ways to word it."""

    family: str
    name: str
    program: Call
    wordings: tuple[tuple[str, ...], ...]  # each with all its choices spelt out

    @property
    def asks_yes_or_no(self) -> bool:
        """Tell whether the answer is yes or no, and not a count or a value."""
        return not self.program.function.startswith(("count", "query"))


def _parse(node: Any) -> Call:
    """Convert a call from Python's syntax tree. A slot's letter comes before other arguments."""
    letters = [argument.id for argument in node.args if isinstance(argument, ast.Name)]
    arguments = tuple(_parse(argument) for argument in node.args[len(letters) :])
    return Call(node.func.id, "".join(letters), arguments)


def _spell_out(wording: str) -> list[str]:
    """Return every distinct text that a wording's choices allow."""
    choice = _CHOICE.search(wording)
    if choice is None:
        return [wording]
    head, tail = wording[: choice.start()], wording[choice.end() :]
    alternatives = choice["alternatives"]
    options = alternatives.split("|") if alternatives else [choice["optional"], ""]
    texts = []
    for option in options:
        texts += _spell_out(head + option + tail)
    return list(dict.fromkeys(texts))


def _template(family: str, entry: dict[str, Any], values: list[str]) -> Template:
    """Make the template of one entry, with `values` in place of $X and $Y."""
    substitutions = dict(zip(("X", "Y"), values, strict=False))

    def filled(text: str) -> str:
        return string.Template(text).substitute(substitutions)

    program = _parse(ast.parse(filled(entry["program"]), mode="eval").body)
    wordings = tuple(tuple(_spell_out(filled(wording))) for wording in entry["wordings"])
    return Template(family, f"{family}/{filled(entry['name'])}", program, wordings)


def _templates(entries_by_family: dict[str, Any]) -> Iterator[Template]:
    for family, entries in entries_by_family.items():
        for entry in entries:
            for values in entry.get("each", [[]]):  # without `each`: once, with no values
                yield _template(family, entry, values)


_ENTRIES = tomllib.loads(Path(__file__).with_name("templates.toml").read_text("utf-8"))
FAMILIES = tuple(_ENTRIES)
TEMPLATES = tuple(_templates(_ENTRIES))
