"""Which columns hold the ids and a model's replies, in a file or in a batch given to a metric."""

from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

from editclevr_hf.errors import InputError
from editclevr_hf.tasks.reply_text import reply_text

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
_REPLY_OR_CHANGES_COLUMNS = (*REPLY_COLUMNS, "changes")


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


def reply_in(record: Mapping[str, Any], fallback: str | None = None) -> str:
    """Return a row's one reply, or else its column `fallback` as text."""
    columns = columns_with_replies(record)
    if not columns and fallback not in record:
        raise InputError(f"expected the columns pair_id and reply, not: {', '.join(record):.200}")
    given = {reply_text(record[name]) for name in columns if record[name] is not None}
    if len(given) > 1:
        names = " and ".join(columns)
        raise InputError(f"{names} differ; keep only the model's, under the name reply")
    if given:
        return given.pop()
    return reply_text(record.get(fallback) if fallback else None)


def column_name(text: Any) -> str:
    """Return a column's name as it is looked up: "Question ID" becomes "question_id"."""
    return "_".join(str(text).lower().replace("-", " ").split())


def column_names(header: Iterable[Any]) -> list[str]:
    """Return the name of each cell of a header. No column of ids or replies may be there twice."""
    names = ["" if cell is None else column_name(cell) for cell in header]
    for name in (QUESTION_ID, PAIR_ID, *_REPLY_OR_CHANGES_COLUMNS):
        if names.count(name) > 1:
            raise InputError(f"expected one column {name}, among: {', '.join(names)[:200]}")
    return names


def is_header(cells: Iterable[Any]) -> bool:
    """Tell whether a row of a table names a column of ids and a column of replies."""
    names = {column_name(cell) for cell in cells}
    return not names.isdisjoint(ID_COLUMNS) and not names.isdisjoint(_REPLY_OR_CHANGES_COLUMNS)
