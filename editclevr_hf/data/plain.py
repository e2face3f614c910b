"""Read rows in any format of `datasets` as plain Python, as the default format gives them."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
from PIL import Image

from editclevr_hf.data.inputs import as_array, as_records
from editclevr_hf.errors import InputError
from editclevr_hf.files import decode_image
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.specs.spec import PASSES

TABLE_FORMATS = ("arrow", "pandas", "polars")
ARROW_TABLES = (pa.Table, pa.RecordBatch, datasets.table.Table)
# In the formats "pandas" and "arrow", even one row is such a table.
TABLES = (pd.DataFrame, *ARROW_TABLES)
PICTURE_COLUMNS = frozenset(
    f"{kind}{suffix}"
    for kind in ("image", "mask", *PASSES)
    for suffix in ("", *(f"_{frame}" for frame in FRAMES))
)
# Columns with one value for each row. They tell a batch, which is a dict of columns, from a row.
_SINGLE_VALUES = ("pair_id", "image_id", "question_id", "edited_object")


def plain_row(row: Any, pictures: Collection[str] = ()) -> dict[str, Any]:
    """Return one row as a dict of Python's own numbers, strings, lists and dicts.

    Of the columns that hold pictures, only `pictures` are kept, as PIL images. The tensor formats
    have already rounded a row's floats to 32 bits, so prefer `plain_rows` for a whole dataset.
    """
    plain = {}
    for name, value in as_mapping(row).items():
        if name in pictures:
            plain[name] = plain_picture(value)
        elif name not in PICTURE_COLUMNS and not isinstance(value, Image.Image):
            plain[name] = plain_value(value)
    return plain


def plain_rows(rows: Any, pictures: Collection[str] = ()) -> Iterator[dict[str, Any]]:
    """Yield the `plain_row` of each row of a dataset, a stream, a table, a batch or a list.

    A dataset or a stream is read as it is stored, whatever its format or transform.
    """
    if isinstance(rows, datasets.Dataset):
        rows = _without_pictures(rows.with_format(None), but=pictures)
    elif isinstance(rows, datasets.IterableDataset):
        rows = _without_pictures(unformatted(rows), but=pictures)
    for row in each_row(rows):
        yield plain_row(row, pictures)


def _without_pictures(rows: Any, but: Collection[str]) -> Any:
    """Drop the columns of pictures, so that they are not decoded."""
    features = rows.features or {}  # a stream may not know its columns
    pictures = [name for name, kind in features.items() if isinstance(kind, datasets.Image)]
    return rows.remove_columns([name for name in pictures if name not in but])


def each_row(rows: Any) -> Iterator[Mapping[str, Any]]:
    """Yield each row as a mapping, with its values as they are."""
    if isinstance(rows, datasets.DatasetDict | datasets.IterableDatasetDict):
        raise InputError(f"it holds whole splits; choose one of {', '.join(map(str, rows))}")
    if isinstance(rows, TABLES):
        yield from _rows_of_table(rows)
    elif isinstance(rows, Mapping) and is_batch(rows):
        yield from as_records(rows)
    elif isinstance(rows, str | Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"expected rows, as load_dataset gives them, not {rows!r:.60}")
    else:
        yield from map(as_mapping, rows)


def as_mapping(row: Any) -> Mapping[str, Any]:
    """Return one row as a mapping, with its values as they are."""
    if isinstance(row, Mapping):
        return row
    if isinstance(row, pd.Series):
        return dict(row.items())
    if not isinstance(row, TABLES):
        raise InputError(f"expected a row, as load_dataset gives it, not {row!r:.60}")
    if len(row) != 1:
        raise InputError(f"expected one row, not a table of {len(row)}")
    return _rows_of_table(row)[0]


def _rows_of_table(table: Any) -> list[dict[str, Any]]:
    if isinstance(table, ARROW_TABLES):
        return list(table.to_pylist())
    cells = table.astype(object)
    return list(cells.where(cells.notna(), None).to_dict("records"))


def is_batch(columns: Mapping[str, Any]) -> bool:
    """Tell a dict of columns, such as `rows[:4]`, from one row."""
    for name in _SINGLE_VALUES:
        if name in columns:
            return np.ndim(columns[name]) > 0
    return False


def plain_value(value: Any) -> Any:
    """Replace the tensors, arrays and numpy scalars in a value by lists, numbers and strings."""
    if isinstance(value, Mapping):
        return {name: plain_value(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain_value(item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype == object:
        return plain_value(value.tolist())
    if hasattr(value, "tolist"):
        return value.tolist()
    if hasattr(value, "numpy"):  # TensorFlow's tensors have no `tolist`
        return np.asarray(value).tolist()
    return value


def plain_picture(picture: Any) -> Image.Image:
    """Return a picture as a PIL image. It may be a stored file, an array or a tensor."""
    if isinstance(picture, Image.Image):
        return picture
    if isinstance(picture, Mapping):
        return decode_image(picture["bytes"] or Path(picture["path"]).read_bytes())
    pixels = as_array(picture)
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "iu":
        raise InputError(
            f"expected a picture of whole numbers, not {pixels.dtype} of shape {pixels.shape}"
        )
    if pixels.ndim == 3 and len(pixels) in (1, 3):  # torch puts the channels first
        pixels = pixels.transpose(1, 2, 0).squeeze()
    has_16_bits = pixels.ndim == 2 and pixels.dtype != np.uint8
    return Image.fromarray(pixels.astype(np.uint16 if has_16_bits else np.uint8))


def format_of(stream: datasets.IterableDataset) -> str | None:
    """Return a stream's format, such as "torch". `datasets` has no public name for it."""
    formatting = stream._formatting
    return formatting.format_type if formatting else None


def unformatted(stream: datasets.IterableDataset) -> datasets.IterableDataset:
    """Return a stream in the default format."""
    return stream.with_format(None) if format_of(stream) else stream
