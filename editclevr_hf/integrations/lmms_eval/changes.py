"""The functions that changes.yaml names."""

from collections.abc import Mapping, Sequence
from typing import Any

import datasets

from editclevr_hf.data.references import vocabulary_of
from editclevr_hf.integrations.lmms_eval.replies import score_replies
from editclevr_hf.language.prompts import changes_prompt
from editclevr_hf.tasks.changes.task import TASK

Doc = Mapping[str, Any]


def docs(pairs: datasets.Dataset) -> datasets.Dataset:
    """Leave out the pairs with suspect masks, as `ask` does."""
    return pairs.select([i for i, suspect in enumerate(pairs["masks_suspect"]) if not suspect])


def pictures(doc: Doc) -> list[Any]:
    return [doc["image_before"], doc["image_after"]]


def prompt(doc: Doc, options: Mapping[str, Any] | None = None) -> str:
    """Return the prompt of `ask`. `options` come from the task's `lmms_eval_specific_kwargs`."""
    # The row's own edits will not do: in a split of several kinds, they would give its kind away.
    split_edits = options.get("edits", ()) if options else ()
    return changes_prompt(vocabulary_of(doc).factors, split_edits)


def target(doc: Doc) -> str:
    return TASK.right_reply(doc)


def scores(doc: Doc, replies: Sequence[Any]) -> dict[str, float]:
    return score_replies(TASK, doc, replies)
