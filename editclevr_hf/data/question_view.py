"""View a CLEVRTex split with one row per question."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from editclevr_hf.arguments import as_list
from editclevr_hf.data.parquet import ROWS_PER_GROUP
from editclevr_hf.data.schema import QUESTION
from editclevr_hf.errors import InputError
from editclevr_hf.files import replacing

_TABLE_FORMATS = ("arrow", "pandas", "polars")


def per_question(
    images: datasets.Dataset, columns: Sequence[str] = ("image_id", "image")
) -> datasets.Dataset:
    """Make a plain dataset with a row for each question of a CLEVRTex split.

    Each picture is written once into the `datasets` cache, and its questions hold its path.

    Args:
        images: One split, as `load_dataset` gives it. Its format carries over to `columns`.
        columns: The columns of an image that each of its questions gets, beside `image_index`.

    Returns:
        The questions, in stored order.
    """
    columns = as_list(columns)
    if not isinstance(images, datasets.Dataset):
        raise InputError('per_question takes one split, as from load_dataset(..., split="train")')
    missing = {"questions", *columns} - set(images.column_names)
    if missing:
        raise InputError(f"the dataset lacks the CLEVRTex columns {', '.join(sorted(missing))}")
    image_features = datasets.Features({name: images.features[name] for name in columns})
    features = datasets.Features(
        {**QUESTION, "image_index": datasets.Value("int64"), **image_features}
    )
    image_columns = _read_with_paths(images, image_features)
    question_lists = images.select_columns("questions").with_format("arrow")
    questions = question_lists.map(
        partial(_flatten, image_columns),
        batched=True,
        batch_size=ROWS_PER_GROUP,
        with_indices=True,
        remove_columns="questions",
        features=features,
        desc="Listing questions",
    )
    format_type = images.format["type"]
    if format_type is None or format_type in _TABLE_FORMATS:
        return questions.with_format(None)
    options = images.format["format_kwargs"]
    return questions.with_format(format_type, columns, output_all_columns=True, **options)


def _read_with_paths(images: datasets.Dataset, features: datasets.Features) -> dict[str, pa.Array]:
    """Read the columns of `features`, with each picture's bytes replaced by a cached file."""
    columns = {}
    for name, feature in features.items():
        cells = []
        for batch in images.select_columns(name).with_format("arrow").iter(ROWS_PER_GROUP):
            batch_cells = batch[name].to_pylist()
            if isinstance(feature, datasets.Image):
                batch_cells = [_as_file(picture) for picture in batch_cells]
            cells.extend(batch_cells)
        columns[name] = pa.array(cells, features.arrow_schema.field(name).type)
    return columns


def _as_file(picture: dict[str, Any] | None) -> dict[str, Any] | None:
    if not picture or not picture["bytes"]:  # it is missing, or a file already
        return picture
    return {"bytes": None, "path": str(cached_picture(picture["bytes"]))}


def cached_picture(content: bytes) -> Path:
    """Write a PNG into the `datasets` cache, unless it is there, and return its path."""
    digest = xxhash.xxh3_128_hexdigest(content)
    cache = Path(datasets.config.HF_DATASETS_CACHE).expanduser().absolute()
    subfolder = digest[:2]  # so that no folder holds too many files
    path = cache / "editclevr-pictures" / subfolder / f"{digest}.png"
    if not path.exists() or path.stat().st_size != len(content):
        with replacing(path) as draft:
            draft.write_bytes(content)
    return path


def _flatten(image_columns: dict[str, pa.Array], batch: pa.Table, indices: list[int]) -> pa.Table:
    """Make a row of each question in a batch of images, and add its image's columns."""
    question_lists = batch["questions"].combine_chunks()
    image_indices = pa.array(indices).take(pc.list_parent_indices(question_lists))
    table = pa.Table.from_struct_array(question_lists.flatten())
    table = table.append_column("image_index", image_indices)
    for name, column in image_columns.items():
        table = table.append_column(name, column.take(image_indices))
    return table
