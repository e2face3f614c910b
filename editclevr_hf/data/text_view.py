"""Pairs with their edits in words."""

from collections.abc import Iterable, Mapping
from functools import partial
from random import Random
from typing import Any

import datasets

from editclevr_hf.data.batches import row_id
from editclevr_hf.data.positions import layout_of
from editclevr_hf.data.references import (
    declared_vocabulary,
    named_objects,
    read_truth,
    require_names,
    vocabulary_of,
)
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.wording import EditedScene
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.edit_text import edit_text
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.worlds import Vocabulary

_COLUMNS = ("instruction", "change_caption")


def with_text(rows: Any, *, seed: int = 0) -> Any:
    """Add an `instruction` ("Make the small red cube blue") and a `change_caption` to pairs.

    The words pick out exactly one object of the before frame, by its place if it has a twin.

    Args:
        rows: A `Dataset` or a stream, a dict of those by split, a list of rows, or one row.
        seed: With a pair's id, it decides the wording.

    Returns:
        The same kind of thing, with the two columns.
    """
    if isinstance(rows, datasets.DatasetDict | datasets.IterableDatasetDict):
        return type(rows)({split: with_text(part, seed=seed) for split, part in rows.items()})
    texts = partial(
        _texts, declared=declared_vocabulary(getattr(rows, "features", None)), seed=seed
    )
    if isinstance(rows, datasets.IterableDataset):
        added = dict.fromkeys(_COLUMNS, datasets.Value("string"))
        features = datasets.Features(rows.features | added) if rows.features else None
        return rows.map(texts, features=features)
    if isinstance(rows, datasets.Dataset):
        labels = [
            name for name, kind in rows.features.items() if not isinstance(kind, datasets.Image)
        ]
        found = list(map(texts, rows.select_columns(labels).with_format(None)))
        rows = rows.remove_columns([name for name in _COLUMNS if name in rows.column_names])
        for name in _COLUMNS:
            rows = rows.add_column(name, [row[name] for row in found])
        return rows
    if isinstance(rows, Mapping):
        return {**rows, **texts(rows)}
    if isinstance(rows, str) or not isinstance(rows, Iterable):
        raise InputError(f"with_text takes pairs, as load_dataset gives them, not {rows!r:.60}")
    return [with_text(row, seed=seed) for row in rows]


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


def _texts(row: Mapping[str, Any], declared: Vocabulary | None, seed: int) -> dict[str, str]:
    name = row_id(row, "pair_id")
    with error_context(f"pair {name}" if name else "a pair"):
        vocabulary = require_names(vocabulary_of(row, declared))
        truth = read_truth(row, vocabulary)
        rng = Random(int(digest_of("text", seed, name), 16))
        instruction, caption = edit_text(edited_scene(row, truth, vocabulary), truth.edits, rng)
    return {"instruction": instruction, "change_caption": caption}
