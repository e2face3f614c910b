"""Ask questions about a scene.

Answers are balanced within each image, so that no state passes between images: a template is
drafted several times, and one of the distinct answers that came up is drawn. A template that asks
yes or no is used only if both came up, and then gives one question of each.
"""

from collections.abc import Sequence
from random import Random
from typing import Any

from editclevr_hf.language.descriptions import Describer, Factors
from editclevr_hf.language.drafts import DeadEnd, Draft
from editclevr_hf.language.programs import ANSWERS, Facts, Node, as_answer, is_degenerate
from editclevr_hf.language.templates import TEMPLATES, Template
from editclevr_hf.language.wording import choose, word
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.scenes.world import Attributes

QUESTIONS_PER_IMAGE = 42
_MAX_TEMPLATES_TRIED = 400
_DRAFTS = 8


def ask(image_id: str, facts: Facts, allowed: Sequence[Attributes]) -> list[dict[str, Any]]:
    """An image's questions, as they are stored. A scene that allows fewer than 42 gets fewer."""
    rng = Random(int(digest_of("questions", image_id), 16))
    describer, asked, questions = Describer(facts, allowed), set[tuple[Node, ...]](), list[Any]()
    for _ in range(_MAX_TEMPLATES_TRIED):
        template = choose(rng, TEMPLATES)
        drafts = _drafts_by_answer(template, facts, describer, rng, asked)
        if template.asks_yes_or_no:
            fits = len(drafts) == 2 and len(questions) + 2 <= QUESTIONS_PER_IMAGE
            answers = list(drafts) if fits else []
        else:
            pool = [name for name in drafts for _ in range(_weight(name))]
            answers = [choose(rng, pool)] if pool else []
        for answer in answers:
            asked.add(tuple(drafts[answer].program))
            questions.append(
                {
                    "question": word(rng, template, drafts[answer].slots),
                    "answer": ANSWERS.index(answer),
                    "family": template.family,
                    "template": template.name,
                    "program": [
                        {"function": function, "inputs": inputs, "value_inputs": values}
                        for function, inputs, values in drafts[answer].program
                    ],
                }
            )
        if len(questions) == QUESTIONS_PER_IMAGE:
            break
    questions.sort(key=lambda _: rng.random())  # so that a place in the list tells no answer
    return [{"question_id": f"{image_id}-{n:02}", **one} for n, one in enumerate(questions)]


def _weight(answer: str) -> int:
    """Few scenes offer a high count, so those that do should use it."""
    return 2 ** int(answer) if answer.isdigit() else 1


def _drafts_by_answer(
    template: Template,
    facts: Facts,
    describer: Describer,
    rng: Random,
    asked: set[tuple[Node, ...]],
) -> dict[str, Draft]:
    found: dict[str, Draft] = {}
    # Shared by a yes and its no, or else long descriptions would hint at no.
    details: dict[str, Factors] = {}
    enough = 3 if template.program.function == "count" else 2
    for _ in range(_DRAFTS):
        draft = Draft(facts, describer, rng, details if template.asks_yes_or_no else {})
        try:
            draft.build(template.program)
        except DeadEnd:
            continue
        answer = as_answer(draft.results[-1])
        if answer in found or tuple(draft.program) in asked:
            continue
        if not is_degenerate(draft.program, facts, draft.results):
            found[answer] = draft
            if len(found) == enough:
                break
    return found
