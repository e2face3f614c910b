"""One try at filling in a template: its program is run as it grows, from the inside out."""

from random import Random
from typing import Any

from editclevr_hf.language.descriptions import Describer, Factors, details_without
from editclevr_hf.language.programs import FUNCTIONS, RELATIONS, Facts, Node
from editclevr_hf.language.templates import Call
from editclevr_hf.language.wording import WORD_ORDER, Description, choose

_FILTERS = {factor: f"filter_{factor}" for factor in WORD_ORDER}


class DeadEnd(Exception):
    """The choices so far lead to no sound question."""


class Draft:
    """`details` remembers how many attributes each set's description names, across drafts."""

    def __init__(
        self, facts: Facts, describer: Describer, rng: Random, details: dict[str, Factors]
    ) -> None:
        self._facts, self._describer, self._rng, self._details = facts, describer, rng, details
        self.program: list[Node] = []
        self.results: list[Any] = []
        self.slots: dict[str, Description | str] = {}
        self._named_objects = 0
        self._whole_sets: list[set[tuple[str, str]]] = []

    def build(self, call: Call, hidden: Factors = ()) -> int:
        """Add the nodes of `call`, whose description must not name `hidden`. Returns the last."""
        function = call.function
        if function in ("the", "all", "some"):
            return self._described(call, hidden)
        if function == "relate":
            return self._related(call)
        kind, _, factor = function.partition("_")
        hidden = (factor,) if kind in ("query", "same") else ()
        inputs = tuple([self.build(argument, hidden) for argument in call.arguments])
        if function in ("equal_integer", "less_than", "greater_than"):
            # Each count directly follows the set that it counts.
            first, second = (self.results[index - 1] for index in inputs)
            if first == second:
                raise DeadEnd
        result = FUNCTIONS[function](self._facts, *[self.results[index] for index in inputs])
        return self._add((function, inputs, ()), result)

    def _add(self, node: Node, result: Any) -> int:
        self.program.append(node)
        self.results.append(result)
        return len(self.program) - 1

    def _related(self, call: Call) -> int:
        anchor = self.build(call.arguments[0])
        # An empty side would answer "none" whatever the description.
        beside, one = self._facts.beside, self.results[anchor]
        sides = [side for side in RELATIONS if beside[side][one]]
        self.slots[call.slot] = side = choose(self._rng, sides)
        return self._add(("relate", (anchor,), (side,)), beside[side][one])

    def _described(self, call: Call, hidden: Factors) -> int:
        if call.arguments:
            last = self.build(call.arguments[0])
            if (source := call.arguments[0].function).startswith("same_"):
                hidden += (source.removeprefix("same_"),)
        else:
            last = self._add(("scene", (), ()), self._facts.everything)
        things, unique = self.results[last], call.function == "the"
        description = self._one_of(things, hidden) if unique else self._any(call, hidden)
        self.slots[call.slot] = description
        for factor, value in description:
            things &= self._facts.having[value]
            last = self._add((_FILTERS[factor], (last,), (value,)), things)
        return self._add(("unique", (last,), ()), things.bit_length() - 1) if unique else last

    def _one_of(self, among: int, hidden: Factors) -> Description:
        # Naming an object twice could give the answer away, or compare it with itself.
        options = self._describer.singling_out(among, hidden)
        if named := self._named_objects:
            options = [option for option in options if not named >> option[0] & 1]
        if not options:
            raise DeadEnd
        index, descriptions = choose(self._rng, options)
        self._named_objects |= 1 << index
        return choose(self._rng, descriptions)

    def _any(self, call: Call, hidden: Factors) -> Description:
        if call.slot not in self._details:
            options = details_without(hidden, call.function == "all")
            # The shorter of two draws, since long descriptions seldom fit more than one object.
            draws = choose(self._rng, options), choose(self._rng, options)
            self._details[call.slot] = min(draws, key=len)
        description = self._describer.some_description(self._rng, self._details[call.slot])
        if not call.arguments:
            # "More large cubes than cubes?" needs no picture.
            own = set(description)
            if any(own <= other or other <= own for other in self._whole_sets):
                raise DeadEnd
            self._whole_sets.append(own)
        return description
