"""The functions that the task files name."""

from collections.abc import Mapping, Sequence
from typing import Any

import datasets

from editclevr_hf.data.question_view import per_question
from editclevr_hf.data.references import vocabulary_of
from editclevr_hf.integrations.judging import judge, right_reply
from editclevr_hf.language.prompts import CHANGES, VQA, changes_prompt, vqa_prompt
from editclevr_hf.specs.spec import QUESTIONS, built_in

Doc = Mapping[str, Any]


def changes_docs(pairs: datasets.Dataset) -> datasets.Dataset:
    return pairs.select([i for i, suspect in enumerate(pairs["masks_suspect"]) if not suspect])


def vqa_docs(images: datasets.Dataset) -> datasets.Dataset:
    return per_question(images)


def pictures(doc: Doc) -> list[Any]:
    return [doc["image"]] if "question" in doc else [doc["image_before"], doc["image_after"]]


def prompt(doc: Doc, options: Any = None) -> str:
    if "question" in doc:
        return vqa_prompt(built_in(QUESTIONS).factors, doc["question"])
    return changes_prompt(vocabulary_of(doc).factors)


def target(doc: Doc) -> str:
    return right_reply(_task_of(doc), doc)


def scores(doc: Doc, replies: Sequence[str]) -> dict[str, float]:
    return judge(_task_of(doc), replies[0], doc)


def _task_of(doc: Doc) -> str:
    return VQA if "question" in doc else CHANGES
