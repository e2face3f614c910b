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
from editclevr_hf.tasks.reply_columns import ANY_ID, QUESTION_ID, columns_with_replies
from editclevr_hf.tasks.reply_tables import (
    header_of,
    id_of,
    read_records,
    write_replies,
)
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id

_DATASET_COLUMNS = {
    *features_of(built_in(CLEVRTEX)),
    *QUESTION,
    ANY_ID,
    "image_index",
    "question_index",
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
    """A file of answers. `columns` are all that could hold the model's, each by question id."""

    path: Path
    header: Header
    ids: list[str]
    columns: Mapping[str, Mapping[str, Any]]

    @classmethod
    def read(cls, path: Path) -> "AnswerFile":
        """Read a file of answers, in any format that `read_records` knows."""
        ids = []
        columns: dict[str, dict[str, Any]] = {}
        with error_context(str(path)):
            for record in read_records(path):
                question_id = _question_id(record)
                if not question_id:  # a blank line
                    continue
                ids.append(question_id)
                for column in record.keys() - _DATASET_COLUMNS:
                    columns.setdefault(column, {})[question_id] = record[column]
            return cls(path, header_of(path), ids, columns)

    def predictions(self, truth: Mapping[str, int]) -> dict[str, Any]:
        """Return the model's reply to each question of `truth`, which holds the true classes."""

        def replies(column: str) -> list[Any]:
            return [self.columns[column].get(question_id) for question_id in truth]

        def answer_is_true() -> bool:
            return _all_match(replies("answer"), list(truth.values()))

        chosen, *others = columns_with_replies(self.columns, answer_is_true)
        if others:
            classes = [answer_id(reply) for reply in replies(chosen)]
            for other in others:
                if not _all_match(replies(other), classes):
                    raise self._ambiguous(chosen, other)
        elif chosen == "answer" and len(self.columns) > 1 and answer_is_true():
            self._require_no_other_answers()
        if chosen != "answer":
            logger.info(f"Scoring the column {chosen} of {self.path}.")
        return dict(zip(truth, replies(chosen), strict=True))

    def _require_no_other_answers(self) -> None:
        """Refuse a column of an unknown name in which over a tenth of the cells are answers."""
        for name, column in self.columns.items():
            if name != "answer" and not _NOT_A_PREDICTION.fullmatch(name):
                valid = sum(answer_id(reply) != INVALID for reply in column.values())
                if valid > len(column) / 10:
                    raise self._ambiguous("answer, which is all true,", name)

    def _ambiguous(self, first: str, second: str) -> InputError:
        return InputError(
            f"{self.path} is ambiguous: both {first} and {second:.60} could be the model's "
            "answers. Keep only question_id and that column, under the name prediction"
        )


def _question_id(record: Mapping[str, Any]) -> str:
    """Return a record's id in lower case. Only a record without an answer may have an empty one."""
    question_id = id_of(record, QUESTION_ID)
    columns = columns_with_replies(record)
    if question_id is None or not columns:
        names = ", ".join(record)[:200]
        raise InputError(f"expected the columns question_id and answer, not: {names}")
    if not question_id and any(_text(record[column]) for column in columns):
        raise InputError(f"the answer {record[columns[0]]!r:.60} has no question_id")
    return question_id.lower()


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _all_match(replies: Sequence[Any], classes: Sequence[int]) -> bool:
    """Tell whether each reply is its class, by name or by the id that the dataset stores."""
    return all(
        _text(reply).removesuffix(".0") == str(index) or answer_id(reply) == index
        for reply, index in zip(replies, classes, strict=True)
    )
