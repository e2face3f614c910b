"""CLEVRTex with one row per question."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.compute as pc

from editclevr_hf.builder.image_rows import QUESTION
from editclevr_hf.errors import InputError

_FEATURES = datasets.Features({**QUESTION, "image_index": datasets.Value("int64")})


def per_question(
    images: datasets.Dataset, columns: Sequence[str] = ("image_id", "image")
) -> datasets.Dataset:
    """A row for each question of a CLEVRTex split, with its image's `columns` looked up on access.

    Only the questions are stored, each with its `image_index`, so `shuffle`, `select` and `filter`
    are cheap. The lookup is the dataset's transform, which `with_format` would replace.
    """
    if not isinstance(images, datasets.Dataset):
        raise InputError('per_question takes one split, as from load_dataset(..., split="train")')
    if missing := {"questions", *columns} - set(images.column_names):
        raise InputError(f"the dataset lacks the CLEVRTex columns {', '.join(sorted(missing))}")
    questions = images.select_columns("questions").with_format("arrow")
    options = {"batched": True, "with_indices": True, "remove_columns": "questions"}
    flat = questions.map(_flatten, features=_FEATURES, desc="Listing questions", **options)
    return flat.with_transform(_WithImages(images.select_columns(list(columns))))


def _flatten(batch: pa.Table, indices: list[int]) -> pa.Table:
    lists = batch["questions"].combine_chunks()
    owners = pa.array(indices).take(pc.list_parent_indices(lists))
    return pa.Table.from_struct_array(lists.flatten()).append_column("image_index", owners)


@dataclass(frozen=True)
class _WithImages:
    images: datasets.Dataset

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        wanted = "image_index" in batch and self.images.column_names
        return batch | dict(self.images[batch["image_index"]]) if wanted else batch
