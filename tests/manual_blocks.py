"""Find the manual's examples, and split its shell blocks into commands."""

import re
import shlex
from dataclasses import dataclass
from string import Template

from support import ROOT

PAGES = [
    ROOT / "README.md",
    *sorted(ROOT.glob("docs/*.md")),
    *sorted(ROOT.glob("metrics/*/README.md")),
]


@dataclass(frozen=True)
class Block:
    place: str  # the page and the line
    language: str
    text: str


@dataclass(frozen=True)
class Command:
    line: str  # as it is written, with its comment
    words: list[str]
    output_file: str | None  # after `>`


def blocks_of(page):
    """Return a page's fenced blocks, in order."""
    text = page.read_text("utf-8")
    blocks = []
    for found in re.finditer(r"^```(.*)\n((?s:.*?))^```$", text, re.MULTILINE):
        line = text.count("\n", 0, found.start()) + 1
        blocks.append(Block(f"{page.relative_to(ROOT)}:{line}", found[1], found[2]))
    return blocks


def commands_of(block):
    """Return a shell block's commands, with its variables filled in."""
    commands, variables = [], {}
    for line in block.text.replace("\\\n", " ").splitlines():
        words = shlex.split(Template(line).safe_substitute(variables), comments=True)
        while words and "=" in words[0]:
            name, _, value = words.pop(0).partition("=")
            variables[name] = value
        if ">" in words:
            commands.append(Command(line, words[: words.index(">")], words[-1]))
        elif words:
            commands.append(Command(line, words, None))
    return commands
