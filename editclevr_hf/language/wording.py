"""Put a template's descriptions and relations into English."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from editclevr_hf.language.templates import Template

T = TypeVar("T")

# The factors and values that pick out some objects, in the order in which English names them.
Description = tuple[tuple[str, str], ...]
WORD_ORDER = ("size", "material", "shape")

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


def plural(noun: str) -> str:
    """Return a noun's plural."""
    return _PLURALS.get(noun, f"{noun}s")


def choose(rng: Random, options: Sequence[T]) -> T:
    """Draw one of the options, each as likely as the others."""
    # Only `random()` is promised to give the same numbers in every Python release.
    return options[int(rng.random() * len(options))]


@dataclass(frozen=True)
class _NounPhrase:
    """Fills a wording's slot: {A} as it is, {A:s} in the plural, {A:a} after "a" or "an"."""

    adjectives: list[str]
    noun: str

    def __format__(self, form: str) -> str:
        noun = plural(self.noun) if form == "s" else self.noun
        text = " ".join([*self.adjectives, noun])
        if form == "a":
            article = "an" if text[0] in "aeiou" else "a"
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
