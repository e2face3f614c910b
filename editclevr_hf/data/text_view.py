"""Pairs with words: their edits, a caption for each frame, and questions about both."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from random import Random
from typing import Any

from datasets import Features, List, Value

from editclevr_hf.data.adding import add_columns
from editclevr_hf.data.batches import row_id
from editclevr_hf.data.pair_text import captions_of, questions_of
from editclevr_hf.data.positions import layout_of
from editclevr_hf.data.references import (
    declared_vocabulary,
    named_objects,
    read_truth,
    require_names,
    vocabulary_of,
)
from editclevr_hf.data.schema import QUESTION, Row
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.wording import EditedScene
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.edit_text import edit_text
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.worlds import Vocabulary

_TEXT = Value("string")
_TEXTS = dict.fromkeys(("instruction", "change_caption", "caption_before", "caption_after"), _TEXT)
_PAIR_QUESTION = {
    "question": _TEXT,
    "program": QUESTION["program"],
    "answer_before": _TEXT,
    "answer_after": _TEXT,
}


def with_text(rows: Any, *, seed: int = 0) -> Any:
    """Add the edit in words, and a caption for each frame, to pairs.

    The `instruction` ("Make the small red cube blue") and the `change_caption` pick out exactly one
    object of the before frame, by its place if it has a twin. `caption_before` and `caption_after`
    are each true of their own frame and false of the other. Both are empty where no words tell the
    frames apart, as in a pair without an edit.

    Args:
        rows: A `Dataset` or a stream, a dict of those by split, a list of rows, or one row.
        seed: With a pair's id, it decides the wording. `contrast` uses 0.

    Returns:
        The same kind of thing, with the four columns.
    """
    return add_columns(rows, partial(_texts, seed=seed), _TEXTS)


def with_questions(rows: Any, *, seed: int = 0) -> Any:
    """Add `questions` to pairs: four that are well posed in both frames.

    Each has its `question`, its `program` in CLEVR's form, and the names `answer_before` and
    `answer_after`. The edit changes the answers of two, where it can change any.

    Args:
        rows: A `Dataset` or a stream, a dict of those by split, a list of rows, or one row.
        seed: With a pair's id, it decides the questions. The task `pair_vqa` uses 0.

    Returns:
        The same kind of thing, with the column.
    """
    return add_columns(rows, partial(_questions, seed=seed), {"questions": List(_PAIR_QUESTION)})


def edited_scene(row: Mapping[str, Any], truth: Truth, vocabulary: Vocabulary) -> EditedScene:
    """Gather what the words about a pair may refer to."""
    layout = layout_of(row)
    if layout is None:
        raise InputError("its objects have no `position`, by which twins are told apart")
    before, after = named_objects(truth, vocabulary)
    places_before, places_after = truth.align(layout.before, layout.after)
    return EditedScene(
        before=before,
        after=after,
        places_before=places_before,
        places_after=places_after,
        axes=layout.axes,
        count=len(truth.before),
        has_edited_objects=bool(truth.edited.any()),
    )


def _texts(row: Row, features: Features | None, seed: int) -> Row:
    with _labels_of(row, features) as (truth, vocabulary):
        rng = Random(int(digest_of("text", seed, row_id(row, "pair_id")), 16))
        instruction, caption = edit_text(edited_scene(row, truth, vocabulary), truth.edits, rng)
        before, after = captions_of(row, truth, vocabulary, seed)
    return {
        "instruction": instruction,
        "change_caption": caption,
        "caption_before": before,
        "caption_after": after,
    }


def _questions(row: Row, features: Features | None, seed: int) -> Row:
    with _labels_of(row, features) as (truth, vocabulary):
        return {"questions": questions_of(row, truth, vocabulary, seed)}


@contextmanager
def _labels_of(row: Row, features: Features | None) -> Iterator[tuple[Truth, Vocabulary]]:
    """Read a pair's labels, and name the pair in any error that is raised meanwhile."""
    name = row_id(row, "pair_id")
    with error_context(f"pair {name}" if name else "a pair"):
        vocabulary = require_names(vocabulary_of(row, declared_vocabulary(features)))
        yield read_truth(row, vocabulary), vocabulary
