"""The logic of the `editclevr_changes` evaluate module."""

from collections.abc import Iterable, Mapping
from typing import Any

from editclevr_hf.data.batches import plain_batch
from editclevr_hf.data.references import declared_vocabulary, require_names
from editclevr_hf.data.truth import Truth
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.changes.judging import judge_reply
from editclevr_hf.tasks.changes.task import TASK
from editclevr_hf.tasks.evaluating.default_collate import uncollated
from editclevr_hf.tasks.evaluating.pair_batches import Row, average, rows_of, score_rows
from editclevr_hf.tasks.replies.columns import REPLY_COLUMNS, STATUS_COLUMNS
from editclevr_hf.tasks.replies.thinking import is_truncated, text_to_judge

_ROW_FIELDS = ("pair_id", *REPLY_COLUMNS)
_FIELDS = (*_ROW_FIELDS, *STATUS_COLUMNS)


def score_batch(predictions: Any, references: Any) -> tuple[list[str], list[str]]:
    """Judge each reply. Return each pair's scores and its description, both as text."""
    declared = declared_vocabulary(getattr(references, "features", None))
    with error_context("predictions"):
        batch = plain_batch(predictions, _FIELDS)
        if isinstance(batch, str) or not isinstance(batch, Iterable):
            raise InputError(f"expected one reply for each pair, not {batch!r:.60}")
        entries = rows_of(batch, _FIELDS) if isinstance(batch, Mapping) else batch
        predicted = [entry if _is_row(entry) else {"reply": entry} for entry in entries]
    _, references = uncollated(None, references)
    return score_rows(predicted, references, declared, _score_row)


def summarize(scores: list[str], pairs: list[str], intervals: bool = False) -> dict[str, float]:
    """Average the scores that `score_batch` returned."""
    return average(scores, pairs, TASK.metrics, intervals, credit=TASK.threshold_credit)


def _is_row(entry: Any) -> bool:
    return isinstance(entry, Mapping) and any(name in entry for name in _ROW_FIELDS)


def _score_row(prediction: Row, _: Row, truth: Truth, vocabulary: Vocabulary) -> dict[str, float]:
    reply = TASK.reply_in(prediction)
    scores = judge_reply(text_to_judge(reply), truth, require_names(vocabulary))
    return scores | {"truncated": float(is_truncated(reply))}
