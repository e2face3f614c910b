"""The words by which a reply may name a world's factors and values."""

import re
import unicodedata
from functools import lru_cache

from editclevr_hf.language.wording import SYNONYMS
from editclevr_hf.scenes.world import Factors

_VALUE_SYNONYMS = {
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
_FACTOR_SYNONYMS = {"color": ("colour",), "material": ("texture", "finish"), "shape": ("form",)}
# In a world without them, these are wrong values, and must not be skipped as filler.
_FOREIGN_VALUES = {
    "color": ("orange", "pink", "white", "black", "magenta"),
    "shape": ("cone", "pyramid", "prism", "torus"),
}
_COMPARATIVES = {"smaller": "small", "larger": "large", "bigger": "large"}
_ARTICLES = ("a", "an", "the")

Words = tuple[str, ...]


def words_of(text: str) -> Words:
    """Split text into lower-case words of letters and digits."""
    return tuple(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).lower()))


class Lexicon:
    """Looks up what a reply's words mean in one world. Its own names win over synonyms.

    Attributes:
        factors: The factor that each word names.
        names: For each factor, the value that each phrase names.
        values: The factor and the value that each phrase names.
        longest: The most words in any phrase.
    """

    def __init__(self, factors: Factors) -> None:
        self.factors: dict[str, str] = {}
        for factor in factors:
            for word in (*_FACTOR_SYNONYMS.get(factor, ()), factor, f"{factor}s"):
                self.factors[word] = factor
        self.names = {factor: _values_by_phrase(values) for factor, values in factors.items()}
        self.values: dict[Words, tuple[str, str]] = {}
        for factor, names in self.names.items():
            for words, value in names.items():
                is_own_name = words == words_of(value)
                if is_own_name or words not in self.values:
                    self.values[words] = factor, value
        for factor in factors:
            for word in _FOREIGN_VALUES.get(factor, ()):
                self.values.setdefault((word,), (factor, word))
        self.longest = max(len(words) for words in self.values)

    def value(self, factor: str, text: str) -> str:
        """Return the value of `factor` that a text names.

        Words that the world lacks are returned as they are, and are simply wrong.
        """
        names = self.names[factor]
        words = words_of(text)
        if len(words) > 1 and words[0] in _ARTICLES:
            words = words[1:]
        if words not in names and all((word,) in self.values for word in words):
            # Each word names a value, as in "shiny metal", or in "blue cube" for a colour.
            meanings = [self.values[(word,)] for word in words]
            candidates = {value for owner, value in meanings if owner == factor}
            if len(candidates) == 1:
                words = tuple(candidates)
        return names.get(words, " ".join(words))


def _values_by_phrase(values: tuple[str, ...]) -> dict[Words, str]:
    """Map every name of one factor's values to the value. Later entries replace earlier ones."""
    phrases = {}
    for value in values:
        for synonym in (*SYNONYMS.get(value, ()), *_VALUE_SYNONYMS.get(value, ())):
            phrases[words_of(synonym)] = value
    if set(values) == {"small", "large"}:  # with a third size, these would be guesses
        for comparative, value in _COMPARATIVES.items():
            phrases[(comparative,)] = value
    for value in values:
        phrases[words_of(value)] = value
    return phrases


def lexicon_of(factors: Factors) -> Lexicon:
    """Return a world's lexicon, which is built once and then cached."""
    return _cached_lexicon(tuple(factors.items()))


@lru_cache(maxsize=8)
def _cached_lexicon(factors: tuple[tuple[str, tuple[str, ...]], ...]) -> Lexicon:
    return Lexicon(dict(factors))
