"""The words by which a reply may name a world's factors and values."""

import re
import unicodedata
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache

from editclevr_hf.language.wording import SYNONYMS, plural
from editclevr_hf.scenes.world import Factors

_VALUE_SYNONYMS = {
    "gray": ("grey",),
    "purple": ("violet",),
    "cyan": ("turquoise", "aqua", "teal"),
    "yellow": ("gold", "golden"),
    "metal": ("metallic", "shiny"),
    "rubber": ("matte", "matt", "rubbery"),
    "cube": ("box", "cubic"),
    "sphere": ("spherical",),
    "cylinder": ("cylindrical",),
    "torus": ("ring", "donut", "doughnut"),
    "monkey head": ("monkey",),
    "small": ("little",),
    "blue denim": ("denim",),
    "rocky gravel": ("gravel",),
    "white sandstone": ("sandstone",),
}
_FACTOR_SYNONYMS = {
    "color": ("colour", "colours"),
    "material": ("texture", "finish"),
    "shape": ("form",),
}
# In a world without them, these are wrong values, and must not be skipped as filler.
_FOREIGN_VALUES = {
    "color": ("orange", "pink", "white", "black", "magenta"),
    "shape": ("cone", "pyramid", "prism", "torus", "teapot"),
}
_COMPARATIVES = {"smaller": "small", "larger": "large", "bigger": "large"}
_ARTICLES = ("a", "an", "the")

Words = tuple[str, ...]


def folded(text: str) -> str:
    """Spell a text in one way, whatever its letter case and its Unicode form."""
    lower_case = unicodedata.normalize("NFKC", text).casefold()
    # Folding leaves the dot of a Turkish capital I behind.
    return unicodedata.normalize("NFKC", lower_case.replace("i\N{COMBINING DOT ABOVE}", "i"))


def words_of(text: str) -> Words:
    """Split text into lower-case words of letters and digits."""
    return tuple(re.findall(r"[^\W_]+", folded(text)))


def phrases_in(words: Sequence[str], known: Container[Words], longest: int) -> Iterator[Words]:
    """Group words into the longest phrases that are known. Any other word stands alone."""
    start = 0
    while start < len(words):
        phrase = tuple(words[start : start + longest])
        while len(phrase) > 1 and phrase not in known:
            phrase = phrase[:-1]
        yield phrase
        start += len(phrase)


class Lexicon:
    """Looks up what a reply's words mean in one world. Its own names win over synonyms.

    Attributes:
        factors: The factor that each phrase names.
        names: For each factor, the value that each phrase names.
        values: The factor and the value that each phrase names.
        plurals: The same for the plurals of those phrases.
        longest: The most words in any phrase.
    """

    def __init__(self, factors: Factors) -> None:
        self.factors: dict[Words, str] = {}
        for factor in factors:
            joined = "".join(words_of(factor))
            for name in (*_FACTOR_SYNONYMS.get(factor, ()), f"{factor}s", joined, factor):
                self.factors[words_of(name)] = factor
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
        self.plurals: dict[Words, tuple[str, str]] = {}
        for (*first_words, noun), meaning in self.values.items():
            ending_in_es = noun.endswith(("s", "x", "ch", "sh"))
            for word in (plural(noun), f"{noun}es" if ending_in_es else f"{noun}s"):
                self.plurals[(*first_words, word)] = meaning
        self.longest = max(len(words) for words in (*self.values, *self.factors))

    def value(self, factor: str, text: str) -> str:
        """Return the value of `factor` that a text names.

        Words that the world lacks are returned as they are, and are simply wrong.
        """
        names = self.names[factor]
        words = words_of(text)
        if len(words) > 1 and words[0] in _ARTICLES and words not in names:
            words = words[1:]
        if words not in names and all((word,) in self.values for word in words):
            # Each word names a value, as in "shiny metal", or in "blue cube" for a colour.
            meanings = [self.values[(word,)] for word in words]
            candidates = {value for owner, value in meanings if owner == factor}
            if len(candidates) == 1:
                return candidates.pop()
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
        phrases[("".join(words_of(value)),)] = value  # "skyblue" for "sky_blue"
    for value in values:
        phrases[words_of(value)] = value
    return phrases


def lexicon_of(factors: Factors) -> Lexicon:
    """Return a world's lexicon, which is built once and then cached."""
    return _cached_lexicon(tuple(factors.items()))


@lru_cache(maxsize=8)
def _cached_lexicon(factors: tuple[tuple[str, tuple[str, ...]], ...]) -> Lexicon:
    return Lexicon(dict(factors))
