"""What a task asks about one row of a dataset, what is right, and whether a reply is as good."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from editclevr_hf.data.batches import row_id
from editclevr_hf.data.plain import plain_row
from editclevr_hf.data.positions import layout_of
from editclevr_hf.data.references import read_truth, vocabulary_of
from editclevr_hf.data.truth import Truth
from editclevr_hf.errors import InputError
from editclevr_hf.language.prompts import VQA, vqa_prompt
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.asking.pair_task import PairTask, Prompt, RepliedPair
from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.pairs.selection import LabeledPair
from editclevr_hf.tasks.registry import reply_task_named
from editclevr_hf.tasks.task import Verdict

Row = Mapping[str, Any]


class Exercise(NamedTuple):
    """One prompt, with a right reply."""

    key: str  # tells the prompts of one row apart
    pictures: Sequence[str]  # the columns that are shown
    prompt: str
    reply: str


@dataclass(frozen=True)
class QuestionExercises:
    """The one exercise of a row that holds a question."""

    task: ReplyTask[Any]
    row: Row

    def all(self) -> list[Exercise]:
        prompt = vqa_prompt(_factors_of(self.row), self.row["question"])
        return [Exercise("", ["image"], prompt, self.task.right_reply(self.row))]

    def is_right(self, key: str, reply: str) -> bool:
        return self.task.judge_alone(reply, self.row)[self.task.ranked_by] == 1


@dataclass(frozen=True)
class PairExercises:
    """The exercises of a pair. `split_edits` are all that its split may have."""

    task: PairTask
    row: Row
    split_edits: tuple[str, ...] = ()

    def all(self) -> list[Exercise]:
        _, cause = self._verdict(self._right_replies)
        if cause is not None:
            raise InputError(
                f"the task {self.task.name} does not accept its own right replies ({cause}); give "
                "each prompt an `answer` that is such a reply"
            )
        return [
            Exercise(prompt.key, [f"image_{frame}" for frame in prompt.frames], prompt.text, reply)
            for prompt, reply in zip(self._prompts, self._right_replies, strict=True)
        ]

    def is_right(self, key: str, reply: str) -> bool:
        """Tell whether the pair ranks as high with this reply as with the right one.

        A task judges all of a pair's replies together, so its other prompts get their right ones.
        """
        keys = [prompt.key for prompt in self._prompts]
        if key not in keys:
            raise InputError(f"the task {self.task.name} has no prompt {key!r} about this pair")
        replies = list(self._right_replies)
        replies[keys.index(key)] = reply
        scores, cause = self._verdict(replies)
        best_scores, _ = self._verdict(self._right_replies)
        metric = self.task.ranked_by
        return cause is None and scores.get(metric) == best_scores.get(metric)

    def _verdict(self, replies: list[str]) -> Verdict:
        if not replies:  # the task leaves this pair out
            return {}, None
        return self.task.verdict(RepliedPair(self._truth, self._vocabulary, self._prompts, replies))

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        return vocabulary_of(self.row, Vocabulary(_factors_of(self.row)))

    @cached_property
    def _truth(self) -> Truth:
        return read_truth(self.row, self._vocabulary)

    @cached_property
    def _prompts(self) -> Sequence[Prompt]:
        if hasattr(self.task, "prompts_of_row"):  # it needs more than the labels
            row = plain_row(self.row)
            return list(self.task.prompts_of_row(row, self._truth, self._vocabulary))
        suite = str(self.row.get("suite") or "")
        pair = LabeledPair(
            pair_id=row_id(self.row, "pair_id") or "",
            split=split_of(self.row),
            role="test",
            suites=(suite,),
            truth=self._truth,
            layout=layout_of(self.row) if self._truth.moved else None,
            vocabulary=self._vocabulary,
            split_edits=self.split_edits,
            tags={},
            masks_suspect=bool(self.row.get("masks_suspect")),
            mask_files={},
        )
        return self.task.prompts(pair)

    @cached_property
    def _right_replies(self) -> list[str]:
        if all(prompt.answer is not None for prompt in self._prompts):
            return [str(prompt.answer) for prompt in self._prompts]
        if len(self._prompts) == 1 and type(self.task).right_reply is not ReplyTask.right_reply:
            return [self.task.right_reply(self.row)]
        raise InputError(
            f"the task {self.task.name} states no right reply; give each prompt an `answer`"
        )


def _factors_of(row: Row) -> Factors:
    """Read the column `factors`, which `as_chat` adds because a reward sees no features."""
    return {factor: tuple(values) for factor, values in json.loads(row["factors"]).items()}


def split_of(row: Row) -> str:
    """Return the name of a pair's split, with which its id begins."""
    return (row_id(row, "pair_id") or "").rpartition("-")[0]


def trainable_task(name: str) -> ReplyTask[Any]:
    """Return a task whose prompts follow from single rows."""
    task = reply_task_named(name)
    if not isinstance(task, PairTask) and task.name != VQA:
        raise InputError(f"the task {name} is neither vqa nor a PairTask, so it has no chats")
    return task


def exercises_of(
    task: ReplyTask[Any], row: Row, split_edits: tuple[str, ...] = ()
) -> PairExercises | QuestionExercises:
    """Return the exercises of a pair, or of a row with one question."""
    if isinstance(task, PairTask):
        require_columns(task, row, ("objects_before", "objects_after", "factors"))
        return PairExercises(task, row, split_edits)
    require_columns(task, row, ("question", "answer", "factors"))
    return QuestionExercises(task, row)


def require_columns(task: ReplyTask[Any], row: Row, columns: Sequence[str]) -> None:
    """Refuse a row that lacks any of these columns."""
    missing = [column for column in columns if row.get(column) is None]
    if missing:
        raise InputError(f"the task {task.name} needs the columns {', '.join(missing)}")
