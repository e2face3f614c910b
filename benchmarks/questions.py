"""Time the making of questions, and measure how well they can be answered without the image."""

import time
from collections import Counter, defaultdict
from typing import Any

from measuring import against, no_arguments

import editclevr_hf as ec
from editclevr_hf.language.generation import generate_questions
from editclevr_hf.language.programs import ANSWERS, Facts, relationships_in
from editclevr_hf.specs.images import plan_image

CLEVRTEX = ec.Spec.load("clevrtex")
IMAGES = 500


def make_questions(split: str) -> tuple[list[Any], float]:
    """Return the questions of a split's first images, and the CPU seconds that they took."""
    plans = [plan_image(CLEVRTEX, split, index) for index in range(IMAGES)]
    types = CLEVRTEX.types[split].world.types
    start = time.process_time()
    questions: list[Any] = []
    for plan in plans:
        attributes = [thing.attributes for thing in plan.scene.objects]
        facts = Facts(attributes, relationships_in(plan.scene))
        questions.extend(generate_questions(plan.image_id, facts, types))
    return questions, time.process_time() - start


def count_answers(questions: list[Any], column: str) -> dict[str, Counter[str]]:
    """Count how often each answer is given, for each value of `column`."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for question in questions:
        answer = ANSWERS[question["answer"]]
        counts[question[column]][answer] += 1
    return counts


no_arguments()
for variant in ("super_easy", "super_hard"):
    questions, cpu_seconds = make_questions(f"clevrtex_{variant}_train")
    total = len(questions)
    against(f"{variant}: questions per CPU second", total / cpu_seconds, least=2000)

    by_template = count_answers(questions, "template")
    guessed = sum(max(answers.values()) for answers in by_template.values()) / total
    print(
        f"{total / IMAGES:.1f} an image; guessing each template's commonest answer: {guessed:.3f}"
    )

    by_family = count_answers(questions, "family")
    for family, answers in sorted(by_family.items()):
        balance = ""
        if answers["yes"] > 0:
            balance = f"yes {answers['yes'] / (answers['yes'] + answers['no']):.1%}"
        print(f"  {family}: {answers.total() / total:.1%}", balance)
