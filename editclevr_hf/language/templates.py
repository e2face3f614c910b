"""Read `templates.toml`, which explains its own notation."""

import ast
import itertools
import re
import string
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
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


def _rows_of_values(entry: dict[str, Any], factors: tuple[str, ...]) -> list[list[str]]:
    """Return the values of $X and $Y in each repetition of an entry."""
    each = entry.get("each", [[]])  # without `each`: once, with no values
    if each == "factor":
        return [[factor] for factor in factors]
    if each == "two factors":
        return [list(pair) for pair in itertools.permutations(factors, 2)]
    return list(each)


def _shared_factors(call: Call) -> Iterator[str]:
    """Yield the factor of each `same_*` in a program."""
    if call.function.startswith("same_"):
        yield call.function.removeprefix("same_")
    for argument in call.arguments:
        yield from _shared_factors(argument)


def read_templates(path: Path, factors: tuple[str, ...]) -> tuple[Template, ...]:
    """Read a file's templates of questions about objects that differ in these factors."""
    templates = []
    for family, entries in tomllib.loads(path.read_text("utf-8")).items():
        for entry in entries:
            for values in _rows_of_values(entry, factors):
                template = _template(family, entry, values)
                if set(_shared_factors(template.program)) <= set(factors):
                    templates.append(template)
    return tuple(templates)


@cache
def templates_for(factors: tuple[str, ...]) -> tuple[Template, ...]:
    """Return the templates of questions about single images."""
    return read_templates(_FILE, factors)


_FILE = Path(__file__).with_name("templates.toml")
FAMILIES = tuple(tomllib.loads(_FILE.read_text("utf-8")))
