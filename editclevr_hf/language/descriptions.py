"""The ways to describe the objects of one scene."""

import itertools
from collections.abc import Sequence
from functools import cache
from random import Random

from editclevr_hf.language.programs import Facts
from editclevr_hf.language.wording import WORD_ORDER, Description, choose
from editclevr_hf.scenes.world import Attributes

Factors = tuple[str, ...]

_DETAILS = [named for size in range(4) for named in itertools.combinations(WORD_ORDER, size)]


@cache
def details_without(hidden: Factors, bare: bool) -> list[Factors]:
    """The sets of factors that a description may name. Only a `bare` one may name none."""
    return [named for named in _DETAILS if (named or bare) and not set(named) & set(hidden)]


def describe(kind: Attributes, named: Factors) -> Description:
    return tuple([(factor, kind[factor]) for factor in named])


class Describer:
    def __init__(self, facts: Facts, allowed: Sequence[Attributes]) -> None:
        self._facts, self._allowed = facts, allowed
        self._ways = [
            {named: self._with_matches(describe(kind, named)) for named in _DETAILS}
            for kind in facts.objects
        ]
        self.singling_out = cache(self._singling_out)

    def _with_matches(self, description: Description) -> tuple[Description, int]:
        matches = self._facts.everything
        for _, value in description:
            matches &= self._facts.having[value]
        return description, matches

    def _singling_out(self, among: int, hidden: Factors) -> list[tuple[int, list[Description]]]:
        """The objects that can be told from the rest of a set, each with the descriptions that do.

        Within part of the scene, these must not fit the object alone in the whole scene as well.
        """
        partial, found = among != self._facts.everything, []
        for index, ways in enumerate(self._ways):
            bit = 1 << index
            if among & bit:
                options = [ways[named] for named in details_without(hidden, partial)]
                fitting = [d for d, m in options if m & among == bit and (m != bit) == partial]
                if fitting:
                    found.append((index, fitting))
        return found

    def some_description(self, rng: Random, named: Factors) -> Description:
        """Mostly of an object here. Otherwise of an allowed type: never of a held-out one."""
        kinds = self._facts.objects if rng.random() < 0.8 else self._allowed
        return describe(choose(rng, kinds), named)
