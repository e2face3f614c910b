"""Files of answers by `question_id`, and which of their columns holds the model's."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from editclevr_hf.data.schema import QUESTION, features_of
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.progress import logger
from editclevr_hf.specs.spec import QUESTIONS, built_in
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.reply_tables import (
    ANY_ID,
    QUESTION_ID,
    header_of,
    id_of,
    read_records,
    write_replies,
)
from editclevr_hf.tasks.vqa.evaluate_module import PREDICTION_COLUMNS
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id

_DATASET_COLUMNS = {
    *features_of(built_in(QUESTIONS)),
    *QUESTION,
    ANY_ID,
    "image_index",
    "question_index",
} - {"answer"}
_NO_PREDICTION = re.compile(
    r"(?:.*_)?(?:gold|gt|true|truth|target|label|reference|expected|correct|score|confidence|index)"
    r"(?:_.*)?|unnamed.*|"
)


def write_answers(path: Path, header: Header, ids: list[str], answers: list[str]) -> Path:
    return write_replies(path, header, {QUESTION_ID: ids, "answer": answers})


@dataclass(frozen=True)
class AnswerFile:
    """`columns` are all those that could hold a model's answers, by question id."""

    path: Path
    header: Header
    ids: list[str]
    columns: Mapping[str, Mapping[str, Any]]

    @classmethod
    def read(cls, path: Path) -> "AnswerFile":
        ids, columns = [], dict[str, Any]()
        with error_context(str(path)):
            for record in read_records(path):
                given = [record[name] for name in ("answer", *PREDICTION_COLUMNS) if name in record]
                if (name := id_of(record, QUESTION_ID)) is None or not given:
                    names = ", ".join(record)[:200]
                    raise InputError(f"expected the columns question_id and answer, not: {names}")
                if not (name := name.lower()):
                    if any(map(_text, given)):
                        raise InputError(f"the answer {given[0]!r:.60} has no question_id")
                    continue
                ids.append(name)
                for column in record.keys() - _DATASET_COLUMNS:
                    columns.setdefault(column, {})[name] = record[column]
            return cls(path, header_of(path), ids, columns)

    def predictions(self, truth: Mapping[str, int]) -> dict[str, Any]:
        """The replies to the questions of `truth`. A column `answer` may be a copy of that."""

        def replies(column: str) -> list[Any]:
            return [self.columns[column].get(name) for name in truth]

        names = [name for name in PREDICTION_COLUMNS if name in self.columns]
        if "answer" in self.columns:
            if len(self.columns) == 1 or not _stands_for(replies("answer"), [*truth.values()]):
                names.insert(0, "answer")
            elif not names:
                self._require_no_other_answers()
                names = ["answer"]
        chosen = [answer_id(reply) for reply in replies(names[0])] if names[1:] else []
        for other in names[1:]:
            if not _stands_for(replies(other), chosen):
                raise self._ambiguous(names[0], other)
        if names[0] != "answer":
            logger.info(f"Scoring the column {names[0]} of {self.path}.")
        return dict(zip(truth, replies(names[0]), strict=True))

    def _require_no_other_answers(self) -> None:
        for name, column in self.columns.items():
            if name != "answer" and not _NO_PREDICTION.fullmatch(name):
                valid = sum(answer_id(reply) != INVALID for reply in column.values())
                if valid > len(column) / 10:
                    raise self._ambiguous("answer, which is all true,", name)

    def _ambiguous(self, first: str, second: str) -> InputError:
        return InputError(
            f"{self.path} is ambiguous: both {first} and {second:.60} could be the model's "
            "answers. Keep only question_id and that column, under the name prediction"
        )


def _text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip()


def _stands_for(replies: Sequence[Any], classes: Sequence[int]) -> bool:
    """Whether each reply is its class, by name or by the id that the dataset stores."""
    return all(
        _text(reply).removesuffix(".0") == str(index) or answer_id(reply) == index
        for reply, index in zip(replies, classes, strict=True)
    )
