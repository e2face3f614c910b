"""The ways to describe the objects of one scene. A set of objects is an int, one bit each."""

import itertools
from collections.abc import Sequence
from functools import cache
from random import Random

from editclevr_hf.language.programs import Facts
from editclevr_hf.language.wording import Description, choose, in_word_order
from editclevr_hf.scenes.world import Attributes

FactorNames = tuple[str, ...]

_PRESENT_SHARE = 0.8  # how often a random description is taken from an object of the scene


@cache
def _factor_subsets(
    factors: FactorNames, hidden: FactorNames, allow_empty: bool
) -> list[FactorNames]:
    shown = [factor for factor in in_word_order(factors) if factor not in hidden]
    sizes = range(0 if allow_empty else 1, len(shown) + 1)
    return [subset for size in sizes for subset in itertools.combinations(shown, size)]


def varying_factors(types: Sequence[Attributes]) -> FactorNames:
    """Return the factors in which some types of object differ. No other is worth a word."""
    first = types[0]
    return tuple(
        factor for factor in first if any(other[factor] != first[factor] for other in types)
    )


def describe(attributes: Attributes, factors: FactorNames) -> Description:
    """Describe a type of object by some of its factors."""
    return tuple([(factor, attributes[factor]) for factor in factors])


class Describer:
    """Finds descriptions for one scene. `allowed` has the types that they may speak of."""

    def __init__(self, facts: Facts, allowed: Sequence[Attributes]) -> None:
        self._facts = facts
        self._allowed = allowed
        self.factors = varying_factors(allowed)
        self._descriptions = [self._descriptions_of(attributes) for attributes in facts.objects]
        self.unique_descriptions = cache(self._unique_descriptions)

    def factor_subsets(self, hidden: FactorNames, allow_empty: bool) -> list[FactorNames]:
        """Return the sets of factors that a description may name, if it must not name `hidden`."""
        return _factor_subsets(self.factors, hidden, allow_empty)

    def _descriptions_of(
        self, attributes: Attributes
    ) -> dict[FactorNames, tuple[Description, int]]:
        """Return, for each subset of factors, a type's description and the objects that fit it."""
        descriptions = {}
        for factors in self.factor_subsets(hidden=(), allow_empty=True):
            description = describe(attributes, factors)
            matches = self._facts.everything
            for factor, value in description:
                matches &= self._facts.having[factor, value]
            descriptions[factors] = description, matches
        return descriptions

    def _unique_descriptions(
        self, among: int, hidden: FactorNames
    ) -> list[tuple[int, list[Description]]]:
        """Return the objects that can be told from the rest of a set, with the ways to do so.

        If the set is only part of the scene, a description must also fit an object outside it.
        Otherwise the words that chose the set would be needless.
        """
        is_whole_scene = among == self._facts.everything
        subsets = self.factor_subsets(hidden, allow_empty=not is_whole_scene)
        found = []
        for index, descriptions in enumerate(self._descriptions):
            itself = 1 << index
            if not among & itself:
                continue
            unique = []
            for factors in subsets:
                description, matches = descriptions[factors]
                if (matches & among) == itself and (is_whole_scene or matches != itself):
                    unique.append(description)
            if unique:
                found.append((index, unique))
        return found

    def random_description(self, rng: Random, factors: FactorNames) -> Description:
        """Describe an object of the scene, or at times any allowed type; never a held-out one."""
        types = self._facts.objects if rng.random() < _PRESENT_SHARE else self._allowed
        return describe(choose(rng, types), factors)
