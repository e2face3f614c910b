"""Which columns hold the ids and a model's replies, in a file or in a batch given to a metric."""

import json
import math
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.replies.failures import BlankCellError, FailedCallError, is_error_body
from editclevr_hf.tasks.replies.text import STOP_FIELDS, ended_by

Record = Mapping[str, Any]  # a row of a file

QUESTION_ID, PAIR_ID, ANY_ID = "question_id", "pair_id", "id"
ID_COLUMNS = (QUESTION_ID, PAIR_ID, ANY_ID)

# Beside a column of one of these names, `answer` is often the true answer.
PREDICTION_COLUMNS = (
    "prediction",
    "predictions",
    "pred",
    "preds",
    "predicted",
    "predicted_answer",
    "pred_answer",
    "answer_pred",
    "model_answer",
    "model_prediction",
    "response",
    "reply",
    "output",
    "model_output",
    "model_response",
    "completion",
)
REPLY_COLUMNS = ("answer", *PREDICTION_COLUMNS)
REPLY_OR_CHANGES_COLUMNS = (*REPLY_COLUMNS, "changes")

REPEAT = "repeat"  # tells apart several replies of one model to one request
TRUNCATED_COLUMN, _ERROR_COLUMN = "truncated", "error"
STATUS_COLUMNS = (TRUNCATED_COLUMN, _ERROR_COLUMN, *STOP_FIELDS)  # how a row's call ended
_TRUE = ("true", "1", "1.0", "yes")
_NO_ERROR = ("", "none", "null", "nan", "false", "0", "0.0", "no")


class BlankCell(str):
    """An empty cell of a CSV or .xlsx file, where None and an empty text look alike."""

    __slots__ = ()


def columns_with_replies(
    columns: Container[str], answer_is_true: Callable[[], bool] | None = None
) -> list[str]:
    """Return those of `columns` that hold the model's replies, and must therefore agree.

    A row of the dataset to which a prediction was added still has the true `answer`. So `answer` is
    left out if there is a column of predictions, and `answer_is_true` says that it is the truth.
    """
    names = [name for name in REPLY_COLUMNS if name in columns]
    if len(names) > 1 and "answer" in names and answer_is_true is not None and answer_is_true():
        names.remove("answer")
    return names


def reply_in(record: Record, fallback: str | None = None) -> str:
    """Return a row's one reply, or else its column `fallback`, which holds parsed JSON, as text.

    Raises:
        FailedCallError: The row is that of a failed call.
    """
    columns = columns_with_replies(record)
    if not columns and fallback not in record and not has_error(record):
        raise InputError(f"expected the columns pair_id and reply, not: {', '.join(record):.200}")
    filled = [name for name in columns if record[name] is not None]
    if filled == ["answer"] and len(columns) > 1:
        raise FailedCallError(None)  # `answer` may be the truth, which is there even then
    given = [reply_of_cell(record[name], record) for name in filled]
    if len(set(given)) > 1:
        names = " and ".join(columns)
        raise InputError(f"{names} differ; keep only the model's, under the name reply")
    if given:
        return given[0]
    parsed = record.get(fallback) if fallback else None
    if isinstance(parsed, list):
        parsed = json.dumps(parsed, default=str)
    return reply_of_cell(parsed, record)


def reply_of_cell(cell: Any, record: Record) -> str:
    """Return the reply in a cell, given what the rest of its row says of how the call ended.

    Raises:
        FailedCallError: The cell or the row is that of a failed call.
    """
    if isinstance(cell, int | float):  # a typed answer, such as 2 or true
        cell = str(cell) if math.isfinite(cell) else None
    if has_error(record):
        # Beside a reply, the column may instead hold a remark of the user's own parser.
        failure = {_ERROR_COLUMN: record[_ERROR_COLUMN]}
        if not cell or is_error_body(failure):
            raise FailedCallError(failure)
    if TRUNCATED_COLUMN in record and _lowered(record[TRUNCATED_COLUMN]) in _TRUE:
        return ended_by("length", cell)
    reason = next((record[name] for name in STOP_FIELDS if record.get(name)), None)
    if isinstance(cell, BlankCell) and not reason and _ERROR_COLUMN not in record:
        raise BlankCellError
    return ended_by(reason, cell)


def has_error(record: Record) -> bool:
    """Say whether a row's column `error` is filled."""
    return _lowered(record.get(_ERROR_COLUMN) or "") not in _NO_ERROR


def _lowered(cell: Any) -> str:
    return str(cell).strip().lower()


def column_name(text: Any) -> str:
    """Return a column's name as it is looked up: "Question ID" becomes "question_id"."""
    return "_".join(str(text).lower().replace("-", " ").split())


def column_names(header: Iterable[Any]) -> list[str]:
    """Return the name of each cell of a header. No column of ids or replies may be there twice."""
    names = ["" if cell is None else column_name(cell) for cell in header]
    for name in (QUESTION_ID, PAIR_ID, *REPLY_OR_CHANGES_COLUMNS):
        if names.count(name) > 1:
            raise InputError(f"expected one column {name}, among: {', '.join(names)[:200]}")
    return names


def is_header(cells: Iterable[Any]) -> bool:
    """Tell whether a row of a table names a column of ids and a column of replies."""
    names = {column_name(cell) for cell in cells}
    return not names.isdisjoint(ID_COLUMNS) and not names.isdisjoint(REPLY_OR_CHANGES_COLUMNS)
