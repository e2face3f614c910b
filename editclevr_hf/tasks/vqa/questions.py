"""Read a dataset's questions, and put them as requests."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from editclevr_hf.data.parquet import opened
from editclevr_hf.data.source import Source
from editclevr_hf.language.programs import CHOICE_SEPARATOR, answers_of
from editclevr_hf.language.prompts import vqa_prompt
from editclevr_hf.specs.images import COOD
from editclevr_hf.specs.spec import CLEVRTEX
from editclevr_hf.tasks.asking.requests import Reference, Request, Requests
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.replies.columns import QUESTION_ID

COOD_SUITE = f"clevrtex_{COOD}"
_FIELDS = (QUESTION_ID, "question", "answer", "family")


@dataclass(frozen=True)
class Questions:
    """A split's questions without their programs, in stored order."""

    image_ids: list[str]
    table: pa.Table
    image: NDArray[Any]  # each question's index into `image_ids`

    @classmethod
    def read(cls, source: Source, split: str, images: int | None = None) -> Self:
        """Read the questions about a split's first `images`, or about all."""
        columns = ["image_id", *(f"questions.list.element.{field}" for field in _FIELDS)]
        tables: list[pa.Table] = []
        for shard in source.manifest.parts[split]:
            with opened(source.verified(shard)) as file:
                tables.append(file.read(columns))
            if images is not None and sum(map(len, tables)) >= images:
                break
        rows = pa.concat_tables(tables)[:images]
        lists = rows["questions"].combine_chunks()
        image = np.repeat(np.arange(len(rows)), lists.value_lengths())
        return cls(rows["image_id"].to_pylist(), pa.Table.from_struct_array(lists.flatten()), image)

    def column(self, name: str) -> list[Any]:
        """Return one field of every question."""
        return list(self.table[name].to_pylist())


@dataclass(frozen=True)
class QuestionRequest(Request):
    choices: tuple[str, ...]  # every answer that the dataset has


class QuestionRequests(Requests):
    """A request for each question about the chosen test images."""

    def __init__(self, source: Source, limits: Limits | None) -> None:
        self.source = source
        self.limits = limits_by_split(limits, source.manifest, CLEVRTEX)
        self._questions = {
            split: Questions.read(source, split, self.limits.get(split))
            for split in source.splits_of(CLEVRTEX)
            if source.spec_of(split).role_of(split) == "test"
        }
        self.splits = {
            name: split
            for split, questions in self._questions.items()
            for name in questions.column(QUESTION_ID)
        }

    def texts(self) -> Iterator[str]:
        for split, questions in self._questions.items():
            factors = self.source.spec_of(split).factors
            for question in questions.column("question"):
                yield vqa_prompt(factors, question)

    def references(self) -> dict[str, Reference]:
        found = {}
        for split, questions in self._questions.items():
            spec = self.source.spec_of(split)
            choices = {} if spec.standard else {"choices": CHOICE_SEPARATOR.join(answers_of(spec))}
            for row in questions.table.select([QUESTION_ID, "answer"]).to_pylist():
                found[row[QUESTION_ID]] = Reference(row | choices, [spec.suite_of(split)])
        return found

    def _read_split(self, split: str, ids: set[str]) -> Iterator[Request]:
        spec = self.source.spec_of(split)
        factors, choices = spec.factors, answers_of(spec)
        image_ids = {image_of(name) for name in ids}
        for row in self.source.rows_with_ids(split, image_ids, ["image_id", "image", "questions"]):
            pictures = (row["image"]["bytes"],)
            for question in row["questions"]:
                if question[QUESTION_ID] in ids:
                    prompt = vqa_prompt(factors, question["question"])
                    yield QuestionRequest(
                        question[QUESTION_ID], split, pictures, prompt, factors, choices
                    )


def image_of(question_id: str) -> str:
    """Return the id of a question's image, with which the question's own begins."""
    return question_id.rpartition("-")[0]


def splits_with_any(ids: set[str], source: Source) -> dict[str, list[str]]:
    """Find the splits that have any of these questions. Return all of each one's question ids."""
    image_ids = {image_of(name) for name in ids}
    found = {}
    for split in source.splits_of(CLEVRTEX):
        if any(row["image_id"] in image_ids for row in source.rows(split, ["image_id"])):
            found[split] = Questions.read(source, split).column(QUESTION_ID)
    return found
