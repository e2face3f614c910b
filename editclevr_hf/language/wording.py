"""Put a template's descriptions and relations into English."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from editclevr_hf.language.templates import Template

T = TypeVar("T")

# The factors and values that pick out some objects, in the order in which English names them.
Description = tuple[tuple[str, str], ...]

SYNONYMS = {
    "thing": ("thing", "object"),
    "sphere": ("sphere", "ball"),
    "cube": ("cube", "block"),
    "small": ("small", "tiny"),
    "medium": ("medium", "medium-sized"),
    "large": ("large", "big"),
    "left": ("left of", "to the left of"),
    "right": ("right of", "to the right of"),
    "front": ("in front of",),
}
_PLURALS = {"torus": "tori", "icosahedron": "icosahedra"}


def in_word_order(factors: Iterable[str]) -> tuple[str, ...]:
    """Sort factors as English names them: the size first, and the shape last."""
    position = {"size": 0, "shape": 2}
    return tuple(sorted(factors, key=lambda factor: position.get(factor, 1)))


def plural(noun: str) -> str:
    """Return a noun's plural."""
    ending = "es" if noun.endswith(("s", "x", "ch", "sh")) else "s"
    return _PLURALS.get(noun, noun + ending)


def choose(rng: Random, options: Sequence[T]) -> T:
    """Draw one of the options, each as likely as the others."""
    # Only `random()` is promised to give the same numbers in every Python release.
    return options[int(rng.random() * len(options))]


def shuffled(rng: Random, items: Iterable[T]) -> list[T]:
    """Return the items in a random order. `rng.shuffle` may change with Python."""
    return sorted(items, key=lambda _: rng.random())


@dataclass(frozen=True)
class _NounPhrase:
    """Fills a wording's slot: {A} as it is, {A:s} in the plural, {A:a} after "a" or "an"."""

    adjectives: list[str]
    noun: str

    def __format__(self, form: str) -> str:
        noun = plural(self.noun) if form == "s" else self.noun
        text = " ".join([*self.adjectives, noun])
        if form == "a":
            first_letter = unicodedata.normalize("NFD", text)[0]  # without its accent
            article = "an" if first_letter in "aeiou" else "a"
            return f"{article} {text}"
        return text


def question_text(rng: Random, template: Template, slots: Mapping[str, Description | str]) -> str:
    """Draw one of a template's wordings, and fill its slots with descriptions and relations."""

    def synonym(value: str) -> str:
        return choose(rng, SYNONYMS.get(value, (value,)))

    def phrase(slot: Description | str) -> _NounPhrase | str:
        if isinstance(slot, str):  # a relation
            return synonym(slot)
        adjectives = [synonym(value) for factor, value in slot if factor != "shape"]
        noun = synonym(dict(slot).get("shape", "thing"))
        return _NounPhrase(adjectives, noun)

    variants = choose(rng, template.wordings)
    wording = choose(rng, variants)
    return wording.format_map({letter: phrase(slot) for letter, slot in slots.items()})
