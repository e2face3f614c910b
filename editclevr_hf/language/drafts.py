"""One try at filling in a template: its program is run as it grows, from the inside out."""

from random import Random
from typing import Any

from editclevr_hf.language.descriptions import Describer, FactorNames
from editclevr_hf.language.programs import RELATIONS, Facts, Node, function_named
from editclevr_hf.language.templates import Call
from editclevr_hf.language.wording import Description, choose


class DeadEnd(Exception):
    """The choices so far lead to no sound question."""


def _naming_only(
    factors: FactorNames, options: list[tuple[int, list[Description]]]
) -> list[tuple[int, list[Description]]]:
    """Keep, of each object's descriptions, the one that names exactly these factors."""
    return [
        (index, [description])
        for index, descriptions in options
        for description in descriptions
        if {factor for factor, _ in description} == set(factors)
    ]


class Draft:
    """A question in the making: its program, each node's result, and what fills each slot.

    `factors_by_slot` has the factors that each set's description names. Drafts that share it
    describe their sets in equal detail. An entry for the slot of a single object binds that too.
    """

    def __init__(
        self,
        facts: Facts,
        describer: Describer,
        rng: Random,
        factors_by_slot: dict[str, FactorNames],
    ) -> None:
        self._facts = facts
        self._describer = describer
        self._rng = rng
        self._factors_by_slot = factors_by_slot
        self.program: list[Node] = []
        self.results: list[Any] = []
        self.slots: dict[str, Description | str] = {}
        self._named_objects: set[int] = set()
        self._whole_scene_descriptions: list[set[tuple[str, str]]] = []

    def build(self, call: Call, hidden: FactorNames = ()) -> int:
        """Add the nodes of `call`, and return the index of the last.

        Its description must not name the `hidden` factors, which would give the answer away.
        """
        function = call.function
        if function in ("the", "all", "some"):
            return self._build_description(call, hidden)
        if function == "relate":
            return self._build_relation(call)
        prefix, _, factor = function.partition("_")
        hidden = (factor,) if prefix in ("query", "same") else ()
        inputs = tuple([self.build(argument, hidden) for argument in call.arguments])
        if function in ("equal_integer", "less_than", "greater_than"):
            # Each count directly follows the set that it counts.
            first_set, second_set = (self.results[index - 1] for index in inputs)
            if first_set == second_set:
                raise DeadEnd
        result = function_named(function)(self._facts, *[self.results[index] for index in inputs])
        return self._add((function, inputs, ()), result)

    def _add(self, node: Node, result: Any) -> int:
        self.program.append(node)
        self.results.append(result)
        return len(self.program) - 1

    def _build_relation(self, call: Call) -> int:
        anchor_node = self.build(call.arguments[0])
        anchor = self.results[anchor_node]
        beside = self._facts.beside
        # An empty side would answer "none" whatever the description.
        sides = [side for side in RELATIONS if beside[side][anchor]]
        if not sides:
            raise DeadEnd
        relation = choose(self._rng, sides)
        self.slots[call.slot] = relation
        return self._add(("relate", (anchor_node,), (relation,)), beside[relation][anchor])

    def _build_description(self, call: Call, hidden: FactorNames) -> int:
        """Add a set of objects, the filters of a description, and for "the" a `unique`."""
        if call.arguments:
            source = call.arguments[0]
            node = self.build(source)
            if source.function.startswith("same_"):
                hidden += (source.function.removeprefix("same_"),)
        else:
            node = self._add(("scene", (), ()), self._facts.everything)
        objects = self.results[node]
        is_one_object = call.function == "the"
        if is_one_object:
            description = self._describe_one(call, objects, hidden)
        else:
            description = self._describe_set(call, hidden)
        self.slots[call.slot] = description
        for factor, value in description:
            objects &= self._facts.having[factor, value]
            node = self._add((f"filter_{factor}", (node,), (value,)), objects)
        if is_one_object:
            index = objects.bit_length() - 1  # of the one bit that is left
            node = self._add(("unique", (node,), ()), index)
        return node

    def _describe_one(self, call: Call, among: int, hidden: FactorNames) -> Description:
        options = self._describer.unique_descriptions(among, hidden)
        if call.slot in self._factors_by_slot:
            options = _naming_only(self._factors_by_slot[call.slot], options)
        if self._named_objects:
            # Naming an object twice could give the answer away, or compare it with itself.
            options = [(i, ways) for i, ways in options if i not in self._named_objects]
        if not options:
            raise DeadEnd
        index, descriptions = choose(self._rng, options)
        self._named_objects.add(index)
        return choose(self._rng, descriptions)

    def _describe_set(self, call: Call, hidden: FactorNames) -> Description:
        if call.slot not in self._factors_by_slot:
            options = self._describer.factor_subsets(hidden, allow_empty=call.function == "all")
            if not options:
                raise DeadEnd
            # The shorter of two draws, since long descriptions seldom fit more than one object.
            draws = choose(self._rng, options), choose(self._rng, options)
            self._factors_by_slot[call.slot] = min(draws, key=len)
        factors = self._factors_by_slot[call.slot]
        description = self._describer.random_description(self._rng, factors)
        if not call.arguments:
            # Neither of two sets may contain the other: "More large cubes than cubes?" needs
            # no picture.
            own = set(description)
            if any(own <= other or other <= own for other in self._whole_scene_descriptions):
                raise DeadEnd
            self._whole_scene_descriptions.append(own)
        return description
