"""The words by which a reply may name a world's factors and values."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from editclevr_hf.language.wording import SYNONYMS
from editclevr_hf.scenes.world import Factors

_VALUES = {
    "gray": ("grey",),
    "purple": ("violet",),
    "cyan": ("turquoise", "aqua"),
    "yellow": ("gold", "golden"),
    "metal": ("metallic", "shiny"),
    "rubber": ("matte", "matt", "rubbery"),
    "cube": ("box", "cubic"),
    "sphere": ("spherical",),
    "cylinder": ("cylindrical",),
    "torus": ("ring", "donut", "doughnut"),
    "monkey head": ("monkey",),
    "small": ("little",),
}
_FACTORS = {"color": ("colour",), "material": ("texture", "finish"), "shape": ("form",)}
# In a world without them, these are wrong values, and must not be skipped as filler.
_STRANGERS = {"color": "orange pink white black magenta", "shape": "cone pyramid prism torus"}


def words_of(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


class Lexicon:
    """A world's own names win over synonyms."""

    def __init__(self, factors: Factors) -> None:
        self.factors = {word: f for f in factors for word in (*_FACTORS.get(f, ()), f, f"{f}s")}
        self.names = {factor: dict(_names(values)) for factor, values in factors.items()}
        self.values: dict[tuple[str, ...], tuple[str, str]] = {}
        for factor, names in self.names.items():
            for words, value in names.items():
                if words == words_of(value) or words not in self.values:
                    self.values[words] = factor, value
        for factor in _STRANGERS.keys() & factors.keys():
            for word in _STRANGERS[factor].split():
                self.values.setdefault((word,), (factor, word))
        self.longest = max(map(len, self.values))

    def value(self, factor: str, text: str) -> str:
        """A word that the world lacks stays as it is, and is simply wrong."""
        words = words_of(text)
        words = words[1:] if words[1:] and words[0] in ("a", "an", "the") else words
        if words not in self.names[factor] and all((word,) in self.values for word in words):
            # Such as "shiny metal", or "blue cube" for a colour.
            own = {value for f, value in (self.values[(w,)] for w in words) if f == factor}
            words = tuple(own) if len(own) == 1 else words
        return self.names[factor].get(words, " ".join(words))


def _names(values: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    for value in values:
        for synonym in (*SYNONYMS.get(value, ()), *_VALUES.get(value, ())):
            yield words_of(synonym), value
    if set(values) == {"small", "large"}:  # with a third size, these would be guesses
        yield from ((("smaller",), "small"), (("larger",), "large"), (("bigger",), "large"))
    yield from ((words_of(value), value) for value in values)


def lexicon_of(factors: Factors) -> Lexicon:
    return _cached(tuple(factors.items()))


@lru_cache(maxsize=8)
def _cached(factors: tuple[tuple[str, tuple[str, ...]], ...]) -> Lexicon:
    return Lexicon(dict(factors))
