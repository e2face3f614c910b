"""Ask questions about a scene.

Answers are balanced within each image, so that no state passes between images: a template is
drafted several times, and one of the distinct answers that came up is drawn. A template that asks
yes or no is used only if both came up, and then gives one question of each.
"""

import math
from collections.abc import Sequence
from random import Random
from typing import Any

from editclevr_hf.language.descriptions import Describer, FactorNames
from editclevr_hf.language.drafts import DeadEnd, Draft
from editclevr_hf.language.programs import (
    ANSWERS,
    Facts,
    Node,
    as_answer,
    as_stored,
    holds_in,
    is_degenerate,
)
from editclevr_hf.language.templates import Template, templates_for
from editclevr_hf.language.wording import choose, question_text, shuffled
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.scenes.world import Attributes
from editclevr_hf.specs.spec import CLEVRTEX_QUESTIONS

_TRIES_PER_42_QUESTIONS = 400  # each of one template
_DRAFTS_PER_TEMPLATE = 8


def generate_questions(
    image_id: str,
    facts: Facts,
    allowed: Sequence[Attributes],
    *,
    count: int = CLEVRTEX_QUESTIONS,
    answers: Sequence[str] = ANSWERS,
    readings: Sequence[Facts] = (),
) -> list[dict[str, Any]]:
    """Return an image's questions as they are stored: `count`, or all that the scene allows.

    `allowed` has the types of object that the questions may speak of, and `answers` gives the class
    ids. Each answer must also hold in the other `readings` of the scene.
    """
    rng = Random(int(digest_of("questions", image_id), 16))
    describer = Describer(facts, allowed)
    templates = templates_for(describer.factors)
    asked: set[tuple[Node, ...]] = set()
    questions: list[dict[str, Any]] = []
    for _ in range(_TRIES_PER_42_QUESTIONS * math.ceil(count / CLEVRTEX_QUESTIONS)):
        template = choose(rng, templates)
        drafts = _drafts_by_answer(template, facts, readings, describer, rng, asked)
        room = count - len(questions)
        for answer in _answers_to_use(rng, template, list(drafts), room):
            draft = drafts[answer]
            asked.add(tuple(draft.program))
            questions.append(_stored_question(rng, template, draft, answers.index(answer)))
        if len(questions) == count:
            break
    # Shuffled, so that a place in the list tells no answer.
    return [
        {"question_id": f"{image_id}-{number:02}", **question}
        for number, question in enumerate(shuffled(rng, questions))
    ]


def _answers_to_use(rng: Random, template: Template, answers: list[str], room: int) -> list[str]:
    """Choose among the answers that came up: both yes and no, one of any others, or none."""
    if template.asks_yes_or_no:
        return answers if len(answers) == 2 and room >= 2 else []
    weighted = []
    for answer in answers:
        weighted += [answer] * _weight(answer)
    return [choose(rng, weighted)] if weighted else []


def _weight(answer: str) -> int:
    """Weigh an answer. Few scenes offer a high count, so those that do should use it."""
    return 2 ** int(answer) if answer.isdecimal() else 1


def _stored_question(rng: Random, template: Template, draft: Draft, answer: int) -> dict[str, Any]:
    return {
        "question": question_text(rng, template, draft.slots),
        "answer": answer,
        "family": template.family,
        "template": template.name,
        "program": as_stored(draft.program),
    }


def _drafts_by_answer(
    template: Template,
    facts: Facts,
    readings: Sequence[Facts],
    describer: Describer,
    rng: Random,
    asked: set[tuple[Node, ...]],
) -> dict[str, Draft]:
    """Draft a template several times, and return the first new, sound draft of each answer."""
    found: dict[str, Draft] = {}
    # Shared by a yes and its no, or else long descriptions would hint at no.
    factors_by_slot: dict[str, FactorNames] = {}
    enough_answers = 3 if template.program.function == "count" else 2
    for _ in range(_DRAFTS_PER_TEMPLATE):
        draft = Draft(facts, describer, rng, factors_by_slot if template.asks_yes_or_no else {})
        try:
            draft.build(template.program)
        except DeadEnd:
            continue
        answer = as_answer(draft.results[-1])
        if answer in found or tuple(draft.program) in asked:
            continue
        if is_degenerate(draft.program, facts, draft.results):
            continue
        if holds_in(draft.program, draft.results[-1], readings):
            found[answer] = draft
            if len(found) == enough_answers:
                break
    return found
