"""Ask questions that are well posed in both frames of a pair.

A question *flips* if the frames answer it differently, and *holds* if they answer it alike. Each
that flips comes with one that holds and has the same form: the same template, with the same factors
in each description. So a question's form says nothing of whether it flips.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from random import Random

from editclevr_hf.language.descriptions import Describer, FactorNames
from editclevr_hf.language.drafts import DeadEnd, Draft
from editclevr_hf.language.pair_facts import PairFacts
from editclevr_hf.language.programs import Facts, Node
from editclevr_hf.language.templates import Call, Template, read_templates
from editclevr_hf.language.wording import Description, choose, question_text, shuffled

QUESTIONS_PER_PAIR = 4
_MAX_TEMPLATES_TRIED = 16
_DRAFTS_TO_FIND_A_FLIP = 20
_DRAFTS_TO_FIND_HOLDS = 10

Form = Mapping[str, FactorNames]  # the factors that each slot's description names


@dataclass(frozen=True)
class PairQuestion:
    """A filled template, with its answer in each frame."""

    template: Template
    slots: Mapping[str, Description | str]
    program: tuple[Node, ...]
    answer_before: str
    answer_after: str

    @property
    def flips(self) -> bool:
        return self.answer_before != self.answer_after

    @property
    def form(self) -> Form:
        return {
            slot: tuple(factor for factor, _ in description)
            for slot, description in _descriptions_in(self.slots).items()
        }

    def text(self, rng: Random) -> str:
        """Put the question into words."""
        return question_text(rng, self.template, self.slots)


def pair_questions(pair: PairFacts, rng: Random) -> list[PairQuestion]:
    """Return four questions in a random order, of which two flip if the edit allows it.

    There are fewer only if the scene has nothing more to ask about.
    """
    if not pair.before.certain.objects or not pair.after.certain.objects:
        return []
    search = _Search(pair, rng)
    if pair.objects_differ or pair.is_rearranged:
        for template in search.templates():
            search.add_flip_and_hold(template)
    for template in search.templates():
        search.add_hold(template)
    return shuffled(rng, search.questions)


class _Search:
    """Collects the questions about one pair."""

    def __init__(self, pair: PairFacts, rng: Random) -> None:
        self._pair = pair
        self._rng = rng
        self.questions: list[PairQuestion] = []

    def templates(self) -> Iterator[Template]:
        """Draw templates of the kind that the edit could flip, until there are enough questions."""
        pair = self._pair
        factors = [factor for factor, values in pair.factors.items() if len(values) > 1]
        changed_factors = [
            factor
            for factor in factors
            if any(old[factor] != new[factor] for old, new in pair.changed)
        ]
        factors = changed_factors or factors
        for _ in range(_MAX_TEMPLATES_TRIED):
            if len(self.questions) >= QUESTIONS_PER_PAIR:
                return
            # One factor at a time, so that a template is as likely however many factors there are.
            templates = _templates_about((choose(self._rng, factors),) if factors else ())
            if pair.is_rearranged and not pair.objects_differ:
                templates = tuple(found for found in templates if _has_relation(found.program))
            family = choose(self._rng, sorted({found.family for found in templates}))
            yield choose(self._rng, [found for found in templates if found.family == family])

    def add_flip_and_hold(self, template: Template) -> None:
        """Add a question that flips and one of the same form that holds, if both are found."""
        for flip in self._drafts(template, {}, _DRAFTS_TO_FIND_A_FLIP):
            if flip.flips:
                hold = self._find_hold(template, flip.form)
                if hold:
                    self.questions += [flip, hold]
                return

    def add_hold(self, template: Template) -> None:
        """Add a question that holds, if one is found."""
        hold = self._find_hold(template, {})
        if hold:
            self.questions.append(hold)

    def _find_hold(self, template: Template, form: Form) -> PairQuestion | None:
        """Return a draft that holds, of the rarest answer, so that the usual one earns little."""
        by_answer: dict[str, list[PairQuestion]] = defaultdict(list)
        for question in self._drafts(template, form, _DRAFTS_TO_FIND_HOLDS):
            if not question.flips:
                by_answer[question.answer_before].append(question)
        if not by_answer:
            return None
        return min(shuffled(self._rng, by_answer.values()), key=len)[0]

    def _drafts(self, template: Template, form: Form, tries: int) -> Iterator[PairQuestion]:
        """Draft a template on either frame, and yield each new draft that both frames answer."""
        seen = {question.program for question in self.questions}
        for _ in range(tries):
            facts, describer = choose(self._rng, self._frames)
            draft = Draft(facts, describer, self._rng, dict(form))
            try:
                draft.build(template.program)
            except DeadEnd:
                continue
            program = tuple(draft.program)
            if program in seen or _needs_no_picture(template, draft.slots):
                continue
            seen.add(program)
            before = self._pair.before.answer(program)
            if before is None:
                continue
            after = self._pair.after.answer(program)
            if after is not None:
                yield PairQuestion(template, draft.slots, program, before, after)

    @cached_property
    def _frames(self) -> list[tuple[Facts, Describer]]:
        """Each frame's facts, and its describer, which speaks only of the pair's own types."""
        before, after = self._pair.before.certain, self._pair.after.certain
        types = [*before.objects, *after.objects]
        return [(facts, Describer(facts, types)) for facts in (before, after)]


@cache
def _templates_about(factors: FactorNames) -> tuple[Template, ...]:
    return read_templates(Path(__file__).with_name("pair_templates.toml"), factors)


def _descriptions_in(slots: Mapping[str, Description | str]) -> dict[str, Description]:
    """Leave out the slots of relations."""
    return {slot: filling for slot, filling in slots.items() if not isinstance(filling, str)}


def _has_relation(call: Call) -> bool:
    return call.function == "relate" or any(_has_relation(inner) for inner in call.arguments)


def _needs_no_picture(template: Template, slots: Mapping[str, Description | str]) -> bool:
    """Recognise "How many red cubes are left of the cube?": only the anchor could be one."""
    if not _has_relation(template.program):
        return False
    descriptions = _descriptions_in(slots)
    return set(descriptions["A"]) <= set(descriptions["B"])
