"""Score answers: accuracy in distribution and on COOD, with intervals resampled by image."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from editclevr_hf.data.parquet import opened
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.language.templates import FAMILIES
from editclevr_hf.results.result import Result
from editclevr_hf.specs.images import COOD
from editclevr_hf.specs.spec import QUESTIONS
from editclevr_hf.stats.intervals import Estimate, Resampled, ratio_of_totals, resampled_means
from editclevr_hf.tasks.ids import require_ids
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.vqa.answer_files import AnswerFile
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id

COOD_SUITE = f"clevrtex_{COOD}"
_INVALID_SHOWN = 10


@dataclass(frozen=True)
class Questions:
    """A split's questions without their programs, in stored order."""

    image_ids: list[str]
    table: pa.Table
    image: NDArray[Any]  # each question's index into `image_ids`

    @classmethod
    def read(cls, source: Source, split: str, images: int | None = None) -> "Questions":
        fields = ("question_id", "question", "answer", "family")
        columns = ["image_id", *(f"questions.list.element.{field}" for field in fields)]
        tables: list[pa.Table] = []
        for shard in source.manifest.parts[split]:
            if not tables or images is None or sum(map(len, tables)) < images:
                with opened(source.verified(shard)) as file:
                    tables.append(file.read(columns))
        rows = pa.concat_tables(tables)[:images]
        lists = rows["questions"].combine_chunks()
        owners = np.repeat(np.arange(len(rows)), lists.value_lengths())
        return cls(
            rows["image_id"].to_pylist(), pa.Table.from_struct_array(lists.flatten()), owners
        )

    def column(self, name: str) -> list[Any]:
        return list(self.table[name].to_pylist())


def suite_of(split: str) -> str:
    return split.removesuffix("_test")


def score_answers(path: Path, source: Source, limits: Limits | None = None) -> Result:
    """Score each split that the file touches. It must answer that split, or its limit, whole."""
    file = AnswerFile.read(path)
    header, ids = file.header, file.ids
    limits = header.limits | limits_by_split(limits, source.manifest, QUESTIONS)
    if not ids:
        raise InputError(f"{path} holds no answers")
    prefixes = {f"clevrtex_{name.partition('-')[0]}" for name in ids}
    splits = [split for split in source.splits_of(QUESTIONS) if split in prefixes]
    header.require_tie(source, QUESTIONS, splits)
    known = {n for split in splits for n in Questions.read(source, split).column("question_id")}
    asked = {split: Questions.read(source, split, limits.get(split)) for split in splits}
    needed = {n: split for split, one in asked.items() for n in one.column("question_id")}
    require_ids(ids, needed, known, "question")
    if not needed:
        raise InputError("the limits leave no question to score")
    truth = [answer for one in asked.values() for answer in one.column("answer")]
    replies = file.predictions(dict(zip(needed, truth, strict=True)))
    given = {name: answer_id(reply) for name, reply in replies.items()}
    tallies = {suite_of(s): _Tally.of(one, given) for s, one in asked.items() if one.image_ids}
    unread = [name for name, answer in given.items() if answer == INVALID]
    invalid = Counter(str(replies[name])[:40] for name in unread)
    suites = {suite: {"accuracy": one.accuracy(0).estimate()} for suite, one in tallies.items()}
    if unread or "prompt_version" in header.details or "reply" in file.columns:
        for suite, tally in tallies.items():
            suites[suite]["unparsed"] = tally.unparsed()
    return Result.stamped(
        QUESTIONS,
        source,
        model=header.model,
        details=header.details,
        engine=" + ".join(sorted({source.manifest.splits[s].settings.engine for s in splits})),
        tied_by="digest" if header.digests else "question ids",
        limits=limits,
        split_sizes={split: len(one.image_ids) for split, one in asked.items()},
        invalid={
            "n": len(unread),
            "by_suite": dict.fromkeys(tallies, 0) | Counter(suite_of(needed[n]) for n in unread),
            "commonest": dict(invalid.most_common(_INVALID_SHOWN)),
        },
        suites=suites,
        gaps=dict(_gaps(tallies)),
        breakdowns={suite: {"family": tally.by_family()} for suite, tally in tallies.items()},
        columns={
            "image_id": [name for tally in tallies.values() for name in tally.image_ids],
            "suite": [suite for suite, tally in tallies.items() for _ in tally.image_ids],
            "right": [int(n) for tally in tallies.values() for n in tally.right[:, 0]],
            "questions": [int(n) for tally in tallies.values() for n in tally.asked[:, 0]],
        },
    )


@dataclass(frozen=True)
class _Tally:
    """[images, 1 + families]: counts of all questions, then of each family's."""

    image_ids: list[str]
    right: NDArray[Any]
    asked: NDArray[Any]
    draws: NDArray[Any]
    unread: NDArray[Any]  # [images]

    @classmethod
    def of(cls, questions: Questions, given: Mapping[str, int]) -> "_Tally":
        answers = [given[name] for name in questions.column("question_id")]
        families = 1 + np.array([FAMILIES.index(name) for name in questions.column("family")])
        right, asked = np.zeros((2, len(questions.image_ids), 1 + len(FAMILIES)))
        np.add.at(right, (questions.image, families), np.equal(answers, questions.column("answer")))
        np.add.at(asked, (questions.image, families), 1)
        right[:, 0], asked[:, 0] = right.sum(axis=1), asked.sum(axis=1)
        # Suites are independent samples, so each is resampled by a seed of its own.
        seed = int(questions.image_ids[0].rpartition("-")[2], 16)
        unread = np.bincount(questions.image, np.equal(answers, INVALID), len(asked))
        return cls(questions.image_ids, right, asked, resampled_means(right, asked, seed), unread)

    def accuracy(self, column: int) -> Resampled:
        asked = self.asked[:, column]
        mean, images = self.right[:, column].sum() / asked.sum(), int(np.count_nonzero(asked))
        return Resampled("accuracy", mean, self.draws[:, column], images, asked.sum())

    def unparsed(self) -> Estimate:
        return ratio_of_totals("unparsed", self.unread, self.asked[:, 0]).estimate()

    def by_family(self) -> dict[str, dict[str, Estimate]]:
        columns = enumerate(FAMILIES, start=1)
        return {
            f: {"accuracy": self.accuracy(i).estimate()}
            for i, f in columns
            if self.asked[:, i].any()
        }


def _gaps(tallies: Mapping[str, _Tally]) -> Iterator[tuple[str, dict[str, Estimate]]]:
    """COOD less in distribution, so a loss is negative, as with EditCLEVR's gaps."""
    for suite, known in tallies.items():
        if COOD_SUITE in tallies and suite != COOD_SUITE:
            gap = known.accuracy(0).gap_to(tallies[COOD_SUITE].accuracy(0))
            yield f"{suite} to {COOD_SUITE}", {"accuracy": gap}
