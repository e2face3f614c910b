"""Files of answers by `question_id`, and which of their columns holds the model's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from editclevr_hf.data.schema import QUESTION, features_of
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.prompts import VQA
from editclevr_hf.progress import logger
from editclevr_hf.specs.spec import CLEVRTEX, built_in
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.replies.columns import (
    ANY_ID,
    PREDICTION_COLUMNS,
    QUESTION_ID,
    REPEAT,
    STATUS_COLUMNS,
    Record,
    columns_with_replies,
    has_error,
    reply_of_cell,
)
from editclevr_hf.tasks.replies.failures import FailedCallError
from editclevr_hf.tasks.replies.files import (
    header_of,
    id_of,
    read_records,
    write_replies,
)
from editclevr_hf.tasks.replies.rows import ReplyRows
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id

_OTHER_COLUMNS = {
    *features_of(built_in(CLEVRTEX)),
    *QUESTION,
    ANY_ID,
    "choices",
    "image_index",
    "question_index",
    REPEAT,
    *STATUS_COLUMNS,
} - {"answer"}
# Columns that hold no model's answers: "gold", "gt_answer", pandas' "unnamed:_0", or no name.
_NOT_A_PREDICTION = re.compile(
    r"(?:.*_)?(?:gold|gt|true|truth|target|label|reference|expected|correct|score|confidence|index)"
    r"(?:_.*)?|unnamed.*|"
)


def write_answers(path: Path, header: Header, ids: list[str], answers: list[str]) -> Path:
    """Write a model's answers to a parquet file, and return its path."""
    return write_replies(path, replace(header, task=VQA), {QUESTION_ID: ids, "answer": answers})


@dataclass(frozen=True)
class AnswerFile:
    """A file of answers. Its `rows` keep the `columns`, all that could hold the model's."""

    path: Path
    header: Header
    rows: ReplyRows[Record]
    columns: set[str]

    @classmethod
    def read(cls, path: Path) -> "AnswerFile":
        """Read a file of answers, in any format that `read_records` knows."""
        rows = ReplyRows[Record]()
        columns: set[str] = set()
        with error_context(str(path)):
            for record in read_records(path):
                question_id = _question_id(record)
                if question_id:  # or else the line is blank
                    rows.add(question_id, record, _candidates)
                    columns.update(record)
            return cls(path, header_of(path), rows, columns - _OTHER_COLUMNS)

    def predictions(
        self, truth: Mapping[str, int], choices: tuple[str, ...]
    ) -> list[dict[str, str]]:
        """Return each repeat's reply to each question of `truth`, which holds the true classes.

        Those are indices into `choices`.
        """
        repeats = list(self.rows.repeats.values())
        true_classes = list(truth.values()) * len(repeats)

        def replies(column: str) -> list[Any]:
            return [rows[question_id].get(column) for rows in repeats for question_id in truth]

        def answer_is_true() -> bool:
            return _all_match(replies("answer"), true_classes, choices)

        chosen, *others = columns_with_replies(self.columns, answer_is_true)
        if others:
            classes = [answer_id(reply, choices) for reply in replies(chosen)]
            for other in others:
                if not _all_match(replies(other), classes, choices):
                    raise self._ambiguous(chosen, other)
        elif chosen == "answer" and len(self.columns) > 1 and answer_is_true():
            self._require_no_other_answers(choices)
        if chosen != "answer" and len(self.columns) > 1:
            logger.info(f"Scoring the column {chosen} of {self.path}.")
        return [{name: _reply(rows[name], chosen, name) for name in truth} for rows in repeats]

    def _require_no_other_answers(self, choices: tuple[str, ...]) -> None:
        """Refuse a column of an unknown name in which over a tenth of the cells are answers."""
        rows = [row for repeat in self.rows.repeats.values() for row in repeat.values()]
        for name in sorted(self.columns):
            if name != "answer" and not _NOT_A_PREDICTION.fullmatch(name):
                column = [row[name] for row in rows if name in row]
                valid = sum(answer_id(reply, choices) != INVALID for reply in column)
                if valid > len(column) / 10:
                    raise self._ambiguous("answer, which is all true,", name)

    def _ambiguous(self, first: str, second: str) -> InputError:
        return InputError(
            f"{self.path} is ambiguous: both {first} and {second:.60} could be the model's "
            "answers. Keep only question_id and that column, under the name prediction"
        )


def _candidates(record: Record) -> Record:
    """Return the cells of a row that could hold the model's answer, with its replies as text.

    Raises:
        FailedCallError: None of the row's columns of replies holds one.
    """
    cells = {name: cell for name, cell in record.items() if name not in _OTHER_COLUMNS}
    # Beside these, `answer` may be the truth, which is there even if the call failed.
    columns = [name for name in PREDICTION_COLUMNS if name in record] or ["answer"]
    failures = []
    for name in columns:
        try:
            cells[name] = reply_of_cell(record.get(name), record)
        except FailedCallError as failure:
            cells[name] = ""
            failures.append(failure)
    if len(failures) == len(columns):
        raise failures[0]
    return cells


def _reply(row: Record, column: str, question_id: str) -> str:
    if column not in row:
        raise InputError(
            f"question {question_id} has no {column}; a call that failed cannot be scored"
        )
    reply: str = row[column]
    return reply


def _question_id(record: Mapping[str, Any]) -> str:
    """Return a record's id in lower case. Only a record without an answer may have an empty one."""
    question_id = id_of(record, QUESTION_ID)
    columns = columns_with_replies(record)
    if question_id is None or not (columns or has_error(record)):
        names = ", ".join(record)[:200]
        raise InputError(f"expected the columns question_id and answer, not: {names}")
    if not question_id and any(_text(record[column]) for column in columns):
        raise InputError(f"the answer {record[columns[0]]!r:.60} has no question_id")
    return question_id.lower()


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _all_match(replies: Sequence[Any], classes: Sequence[int], choices: tuple[str, ...]) -> bool:
    """Tell whether each reply is its class, by name or by the id that the dataset stores."""
    return all(
        _text(reply).removesuffix(".0") == str(index) or answer_id(reply, choices) == index
        for reply, index in zip(replies, classes, strict=True)
    )
