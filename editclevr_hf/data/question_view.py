"""CLEVRTex with one row per question."""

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


def per_question(
    images: datasets.Dataset, columns: Sequence[str] = ("image_id", "image")
) -> datasets.Dataset:
    """A plain dataset with a row for each question of a CLEVRTex split.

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
    if missing := {"questions", *columns} - set(images.column_names):
        raise InputError(f"the dataset lacks the CLEVRTex columns {', '.join(sorted(missing))}")
    shared = datasets.Features({name: images.features[name] for name in columns})
    features = datasets.Features({**QUESTION, "image_index": datasets.Value("int64"), **shared})
    flat = (
        images.select_columns("questions")
        .with_format("arrow")
        .map(
            partial(_flatten, _with_paths(images, shared)),
            batched=True,
            batch_size=ROWS_PER_GROUP,
            with_indices=True,
            remove_columns="questions",
            features=features,
            desc="Listing questions",
        )
    )
    kind, options = images.format["type"], images.format["format_kwargs"]
    if kind in (None, "arrow", "pandas", "polars"):
        return flat.with_format(None)
    return flat.with_format(kind, columns, output_all_columns=True, **options)


def _with_paths(images: datasets.Dataset, features: datasets.Features) -> dict[str, pa.Array]:
    found = {}
    for name, feature in features.items():
        batches = images.select_columns(name).with_format("arrow").iter(ROWS_PER_GROUP)
        cells = (cell for batch in batches for cell in batch[name].to_pylist())
        kept = map(_as_file, cells) if isinstance(feature, datasets.Image) else cells
        found[name] = pa.array(list(kept), features.arrow_schema.field(name).type)
    return found


def _as_file(picture: dict[str, Any] | None) -> dict[str, Any] | None:
    if not (picture and picture["bytes"]):
        return picture
    return {"bytes": None, "path": str(cached_picture(picture["bytes"]))}


def cached_picture(content: bytes) -> Path:
    """A PNG as a file in the `datasets` cache, named by its content."""
    name = xxhash.xxh3_128_hexdigest(content)
    cache = Path(datasets.config.HF_DATASETS_CACHE).expanduser().absolute()
    path = cache / "editclevr-pictures" / name[:2] / f"{name}.png"
    if not path.exists() or path.stat().st_size != len(content):
        with replacing(path) as draft:
            draft.write_bytes(content)
    return path


def _flatten(shared: dict[str, pa.Array], batch: pa.Table, indices: list[int]) -> pa.Table:
    lists = batch["questions"].combine_chunks()
    owners = pa.array(indices).take(pc.list_parent_indices(lists))
    table = pa.Table.from_struct_array(lists.flatten()).append_column("image_index", owners)
    for name, column in shared.items():
        table = table.append_column(name, column.take(owners))
    return table
