"""The functions that vqa.yaml names."""

from collections.abc import Mapping, Sequence
from typing import Any

import datasets

from editclevr_hf.data.question_view import per_question
from editclevr_hf.integrations.lmms_eval.replies import score_replies
from editclevr_hf.language.prompts import vqa_prompt
from editclevr_hf.specs.spec import built_in
from editclevr_hf.tasks.vqa.task import TASK

Doc = Mapping[str, Any]


def docs(images: datasets.Dataset) -> datasets.Dataset:
    """Make a row of each question."""
    return per_question(images)


def pictures(doc: Doc) -> list[Any]:
    return [doc["image"]]


def prompt(doc: Doc, options: Any = None) -> str:
    """Put a question. The task file of a user's own spec has its `factors` among the options."""
    factors = (options or {}).get("factors") or built_in(TASK.benchmark).factors
    return vqa_prompt(factors, doc["question"])


def target(doc: Doc) -> str:
    return TASK.right_reply(doc)


def scores(doc: Doc, replies: Sequence[Any]) -> dict[str, float]:
    return score_replies(TASK, doc, replies)
