"""What a model is asked: the same pictures and prompt, whichever way it is run."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby

from PIL.Image import Image

from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import decode_image
from editclevr_hf.language.prompts import CHANGES, PROMPT_VERSION, TASKS, changes_prompt, vqa_prompt
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.spec import PAIRS, QUESTIONS
from editclevr_hf.specs.tables import one_of
from editclevr_hf.tasks.headers import Header
from editclevr_hf.tasks.limits import Limits, limits_by_split
from editclevr_hf.tasks.pairs.selection import Selection
from editclevr_hf.tasks.reply_columns import PAIR_ID, QUESTION_ID
from editclevr_hf.tasks.vqa.scores import Questions


@dataclass(frozen=True)
class Request:
    id: str
    split: str
    pictures: tuple[bytes, ...]  # PNG files
    prompt: str
    factors: Factors

    def images(self) -> list[Image]:
        return [decode_image(picture).copy() for picture in self.pictures]


class Requests:
    """`splits` has the split of every request, by id."""

    def __init__(self, source: Source, task: str, limits: Limits | None) -> None:
        self.source, self.task = source, one_of("task", task, TASKS)
        self.benchmark, self.id_column = (
            (PAIRS, PAIR_ID) if task == CHANGES else (QUESTIONS, QUESTION_ID)
        )
        self.limits = limits_by_split(limits, source.manifest, self.benchmark)
        if task == CHANGES:
            cases = Selection(source, self.limits, masks=False).askable
            self.splits = {name: case.split for name, case in cases.items()}
        else:
            tests = [
                s for s in source.splits_of(QUESTIONS) if source.spec_of(s).role_of(s) == "test"
            ]
            asked = {
                split: Questions.read(source, split, self.limits.get(split)) for split in tests
            }
            self.splits = {
                n: split for split, one in asked.items() for n in one.column(QUESTION_ID)
            }
        if not self.splits:
            raise InputError(f"{source.name} has no test rows to ask about, within the limits")

    def header(self, model: str, details: dict[str, object]) -> Header:
        stamp = {"task": self.task, "prompt_version": PROMPT_VERSION}
        return Header(
            model, self.source.manifest.digests(self.benchmark), self.limits, details | stamp
        )

    def read(self, ids: Collection[str]) -> Iterator[Request]:
        """In stored order, a row group at a time."""
        for split, group in groupby(self.splits, self.splits.__getitem__):
            if wanted := {name for name in group if name in ids}:
                yield from (self._pairs if self.task == CHANGES else self._questions)(split, wanted)

    def _pairs(self, split: str, ids: set[str]) -> Iterator[Request]:
        factors, columns = self.source.spec_of(split).factors, [f"image_{f}" for f in FRAMES]
        prompt = changes_prompt(factors, self.source.spec_of(split).edits_of(split))
        for row in self.source.rows_with_ids(split, ids, [PAIR_ID, *columns]):
            pictures = tuple(row[column]["bytes"] for column in columns)
            yield Request(row[PAIR_ID], split, pictures, prompt, factors)

    def _questions(self, split: str, ids: set[str]) -> Iterator[Request]:
        factors, images = self.source.spec_of(split).factors, {n.rpartition("-")[0] for n in ids}
        for row in self.source.rows_with_ids(split, images, ["image_id", "image", "questions"]):
            for one in (one for one in row["questions"] if one[QUESTION_ID] in ids):
                prompt = vqa_prompt(factors, one["question"])
                yield Request(one[QUESTION_ID], split, (row["image"]["bytes"],), prompt, factors)
