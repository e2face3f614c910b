"""`as_chat`: a task's prompts and right replies, in the columns that TRL trains on."""

import json
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import datasets

from editclevr_hf.data.batches import row_id
from editclevr_hf.data.inputs import as_records
from editclevr_hf.data.parquet import ROWS_PER_GROUP
from editclevr_hf.data.plain import unformatted
from editclevr_hf.data.references import declared_vocabulary, require_names, vocabulary_of
from editclevr_hf.data.schema import Row
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.prompts import CHANGES, VQA
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.spec import CLEVRTEX, built_in
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.asking.own_prompt import Rewrite, rewriter
from editclevr_hf.tasks.asking.reply_task import ReplyTask
from editclevr_hf.tasks.training.exercises import exercises_of, require_columns, trainable_task
from editclevr_hf.tasks.training.linked_pictures import LINK, FollowLinks, links_to
from editclevr_hf.tasks.training.prompt_edits import PromptEdits

_TEXT = datasets.Value("string")
_MESSAGES = datasets.List({"role": _TEXT, "content": datasets.List({"type": _TEXT, "text": _TEXT})})
_NEW_FEATURES = {
    "prompt": _MESSAGES,
    "completion": _MESSAGES,
    "task": _TEXT,
    "prompt_key": _TEXT,
    "factors": _TEXT,
}
# What the row of one question keeps, of its image and of itself.
_OF_AN_IMAGE = ("image_id", "image")
_OF_A_QUESTION = ("question_id", "question", "answer", "choices", "family")


def as_chat(rows: Any, task: str = CHANGES, *, prompt: Rewrite | str | None = None) -> Any:
    """Add the columns that TRL trains on: `images`, `prompt` and `completion`.

    The prompt is the one that `ask` puts, and the completion is a right reply. The columns `task`,
    `prompt_key` and `factors` are for `reward`. No picture is copied or encoded again.

    Args:
        rows: A `Dataset` or a stream, a dict of those by split, or a list of rows.
        task: "changes", "vqa", "pair_vqa", or a `PairTask` that you registered.
        prompt: Your own prompt, as for `ask`.

    Returns:
        The same kind of thing, with a row for each prompt, in the default format.
    """
    chosen = trainable_task(task)
    if isinstance(rows, datasets.Dataset):
        return _of_dataset(rows, chosen, prompt)
    if isinstance(rows, datasets.IterableDataset):
        return _of_stream(rows, chosen, prompt)
    if isinstance(rows, Mapping) and all(map(_is_split, rows.values())):
        by_split: Any = type(rows)
        return by_split({name: as_chat(split, task, prompt=prompt) for name, split in rows.items()})
    if isinstance(rows, str | Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"as_chat takes a dataset, a stream or a list of rows, not {rows!r:.60}")
    rows = as_records(rows)
    writer = _ChatWriter(chosen, prompt, PromptEdits.of(rows), None)
    return [chat for row in rows for chat in writer.chats(row)]


def _is_split(value: Any) -> bool:
    return isinstance(value, datasets.Dataset | datasets.IterableDataset)


@dataclass(frozen=True)
class _ChatWriter:
    """Makes the chats of rows. It passes their pictures on unopened, whatever their form."""

    task: ReplyTask[Any]
    own_prompt: Rewrite | str | None
    edits: PromptEdits
    declared: Vocabulary | None  # by the features of the rows

    def chats(self, row: Mapping[str, Any]) -> Iterator[Row]:
        """Yield a row for each prompt about a pair or an image."""
        if self.task.name != VQA:
            with error_context(f"pair {row_id(row, 'pair_id')}"):
                factors = require_names(vocabulary_of(row, self.declared)).factors
                yield from self._chats(row, factors, self.edits.of_split(row, factors))
        elif "questions" in row:
            of_image = {name: row[name] for name in _OF_AN_IMAGE if name in row}
            for question in as_records(row["questions"]):
                of_question = {name: question[name] for name in _OF_A_QUESTION if name in question}
                yield from self._chats(of_image | of_question, self._factors_behind(question))
        else:
            yield from self._chats(row, self._factors_behind(row))

    def _factors_behind(self, question: Mapping[str, Any]) -> Factors:
        if not question.get("choices"):  # only the questions of a user's own spec have them
            return built_in(CLEVRTEX).factors
        if self.declared is None:
            raise InputError(
                "the prompt lists the factors in the features of the column `objects`; pass the "
                "images as load_dataset gives them"
            )
        return self.declared.factors

    def _chats(
        self, row: Mapping[str, Any], factors: Factors, split_edits: tuple[str, ...] = ()
    ) -> Iterator[Row]:
        row = {**row, "factors": json.dumps(dict(factors))}
        for exercise in exercises_of(self.task, row, split_edits).all():
            require_columns(self.task, row, exercise.pictures)
            text = rewriter(self.own_prompt)(exercise.prompt)
            yield {
                **row,
                "images": [row[column] for column in exercise.pictures],
                "prompt": [_message("user", text, len(exercise.pictures))],
                "completion": [_message("assistant", exercise.reply)],
                "task": self.task.name,
                "prompt_key": exercise.key,
            }

    def batch(self, columns: Mapping[str, list[Any]], names: list[str]) -> dict[str, list[Any]]:
        """Return the chats of a batch, as the columns `names`, or as all that they have."""
        chats = [chat for row in as_records(dict(columns)) for chat in self.chats(row)]
        if chats and not names:
            names = list(chats[0])
        return {name: [chat[name] for chat in chats] for name in names}

    def features(self, of_rows: datasets.Features) -> datasets.Features:
        """Return the features of the chats of such rows."""
        kept = dict(of_rows)
        if self.task.name == VQA and "questions" in of_rows:
            fields = of_rows["questions"].feature
            kept = {name: of_rows[name] for name in _OF_AN_IMAGE if name in of_rows}
            kept |= {name: fields[name] for name in _OF_A_QUESTION if name in fields}
        picture = of_rows.get("image_before") or of_rows.get("image") or datasets.Image()
        return datasets.Features(kept | {"images": datasets.List(picture)} | _NEW_FEATURES)


def _declared(features: datasets.Features | None) -> Vocabulary | None:
    """Return the vocabulary that the features of pairs, or of single images, declare."""
    if features and "objects" in features:
        return declared_vocabulary({"objects_before": features["objects"]})
    return declared_vocabulary(features)


def _message(role: str, text: str, images: int = 0) -> Row:
    content: list[Row] = [{"type": "image", "text": None} for _ in range(images)]
    return {"role": role, "content": [*content, {"type": "text", "text": text}]}


def _of_dataset(
    rows: datasets.Dataset, task: ReplyTask[Any], own_prompt: Rewrite | str | None
) -> datasets.Dataset:
    transform = rows.format["format_kwargs"].get("transform")
    if transform is not None and not isinstance(transform, FollowLinks):
        raise InputError("as_chat would ignore the dataset's transform: apply it with `map`")
    rows = rows.with_format(None)
    writer = _ChatWriter(task, own_prompt, PromptEdits.of(rows), _declared(rows.features))
    pictures = [name for name, kind in rows.features.items() if isinstance(kind, datasets.Image)]
    links = {name: links_to(rows, name) for name in pictures}
    features = writer.features(rows.features | dict.fromkeys(pictures, LINK))

    def chats_of(batch: Mapping[str, list[Any]], indices: list[int]) -> dict[str, list[Any]]:
        linked = {name: [links[name][index] for index in indices] for name in pictures}
        return writer.batch({**batch, **linked}, list(features))

    labels = rows.remove_columns(pictures)
    # A cached file would outlive a change of the prompt.
    chats = labels.map(
        chats_of,
        batched=True,
        batch_size=ROWS_PER_GROUP,
        with_indices=True,
        remove_columns=labels.column_names,
        features=features,
        keep_in_memory=True,
        new_fingerprint=uuid.uuid4().hex,
        desc="Writing chats",
    )
    return chats.with_transform(FollowLinks())


def _of_stream(
    rows: datasets.IterableDataset, task: ReplyTask[Any], own_prompt: Rewrite | str | None
) -> datasets.IterableDataset:
    rows = unformatted(rows)
    writer = _ChatWriter(task, own_prompt, PromptEdits.of(rows), _declared(rows.features))
    # A stream may not know its columns, as after `map`.
    features = writer.features(rows.features) if rows.features else None
    return rows.map(
        writer.batch,
        batched=True,
        batch_size=1,
        fn_kwargs={"names": list(features or ())},
        remove_columns=rows.column_names or list(next(iter(rows), ())),
        features=features,
    )
