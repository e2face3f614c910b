"""Pairs with their edits in words."""

from collections.abc import Iterable, Mapping
from functools import partial
from random import Random
from typing import Any

import datasets
import numpy as np

from editclevr_hf.data.batches import row_id
from editclevr_hf.data.positions import camera_of, layout_of
from editclevr_hf.data.references import (
    declared_vocabulary,
    label_names,
    read_truth,
    require_names,
    vocabulary_of,
)
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.edit_text import EditedScene, edit_text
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
        return rows.map(texts, features=rows.features and datasets.Features(rows.features | added))
    if isinstance(rows, datasets.Dataset):
        labels = [c for c, kind in rows.features.items() if not isinstance(kind, datasets.Image)]
        found = list(map(texts, rows.select_columns(labels).with_format(None)))
        rows = rows.remove_columns([name for name in _COLUMNS if name in rows.column_names])
        for name in _COLUMNS:
            rows = rows.add_column(name, [one[name] for one in found])
        return rows
    if isinstance(rows, Mapping):
        return {**rows, **texts(rows)}
    if isinstance(rows, str) or not isinstance(rows, Iterable):
        raise InputError(f"with_text takes pairs, as load_dataset gives them, not {rows!r:.60}")
    return [with_text(row, seed=seed) for row in rows]


def edited_scene(row: Mapping[str, Any], declared: Vocabulary | None = None) -> EditedScene:
    vocabulary = require_names(vocabulary_of(row, declared))
    truth, layout = read_truth(row, vocabulary), layout_of(row)
    if layout is None:
        raise InputError("its objects have no `position`, by which twins are told apart")
    before, after = (
        [label_names(ids, vocabulary) for ids in labels]
        for labels in truth.align(truth.before, truth.after)
    )
    turn = camera_of(row, "after").azimuth - camera_of(row, "before").azimuth
    return EditedScene(
        (before, after),
        truth.align(layout.before, layout.after),
        layout.axes,
        len(truth.before),
        np.flatnonzero(truth.removed).tolist(),
        truth.moved,
        turn if truth.new_view else None,
    )


def _texts(row: Mapping[str, Any], declared: Vocabulary | None, seed: int) -> dict[str, str]:
    name = row_id(row, "pair_id")
    with error_context(f"pair {name}" if name else "a pair"):
        rng = Random(int(digest_of("text", seed, name), 16))
        return dict(zip(_COLUMNS, edit_text(edited_scene(row, declared), rng), strict=True))
