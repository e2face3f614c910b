"""Turn the tables that users pass to a metric into plain rows or columns."""

from collections.abc import Collection, Mapping
from typing import Any

import datasets
import pandas as pd
import pyarrow as pa

from editclevr_hf.data.plain import ARROW_TABLES, TABLES, as_mapping
from editclevr_hf.errors import InputError


def plain_batch(batch: Any, fields: Collection[str], *, label_column: str | None = None) -> Any:
    """Read the `fields` of a dataset, a data frame or an arrow table into a list of dicts.

    Lists and dicts stay as they are. A dataset's transform is applied, unless the dataset stores
    the `label_column`: true labels need no transform, and it would decode every image.
    """
    if isinstance(batch, datasets.DatasetDict | datasets.IterableDatasetDict):
        raise InputError(f"it holds whole splits; choose one of {', '.join(map(str, batch))}")
    if isinstance(batch, datasets.Dataset):
        return _dataset_rows(batch, fields, label_column)
    if isinstance(batch, datasets.IterableDataset):
        return _stream_rows(batch, fields)
    if isinstance(batch, pd.DataFrame):
        return _data_frame_rows(batch, fields)
    if isinstance(batch, ARROW_TABLES):
        return batch.select([name for name in batch.column_names if name in fields]).to_pylist()
    if isinstance(batch, pa.Array | pa.ChunkedArray):
        return batch.to_pylist()
    if isinstance(batch, list):
        return [as_mapping(row) if isinstance(row, (pd.Series, *TABLES)) else row for row in batch]
    return batch


def _dataset_rows(
    dataset: datasets.Dataset, fields: Collection[str], label_column: str | None
) -> list[dict[str, Any]]:
    names = [name for name in dataset.column_names if name in fields]
    stored_rows: list[dict[str, Any]]
    if names:
        stored_rows = dataset.select_columns(names).with_format(None).to_list()
    else:
        stored_rows = _empty_rows(len(dataset))
    has_transform = dataset.format["type"] == "custom"
    if not has_transform or label_column in names:
        return stored_rows
    return [
        stored | _select_fields(transformed, fields)
        for stored, transformed in zip(stored_rows, dataset, strict=True)
    ]


def _stream_rows(stream: datasets.IterableDataset, fields: Collection[str]) -> list[dict[str, Any]]:
    known_columns = stream.column_names or ()  # a stream may not know its columns
    names = [name for name in known_columns if name in fields]
    if names:
        stream = stream.select_columns(names)
    return [_select_fields(row, fields) for row in stream.with_format(None)]


def _data_frame_rows(frame: pd.DataFrame, fields: Collection[str]) -> list[dict[str, Any]]:
    """Read a data frame's rows, with None for missing cells. Its index may be one of `fields`."""
    if frame.index.name in set(fields) - set(frame.columns):
        frame = frame.reset_index()
    names = [name for name in frame.columns if name in fields]
    if not names:
        return _empty_rows(len(frame))
    cells = frame[names].astype(object)
    rows: list[dict[str, Any]] = cells.where(cells.notna(), None).to_dict("records")
    return rows


def _empty_rows(count: int) -> list[dict[str, Any]]:
    """Keep the number of rows of a table that has none of the wanted columns."""
    return [{} for _ in range(count)]


def _select_fields(row: Mapping[str, Any], fields: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name in fields}


def row_id(row: Mapping[str, Any], column: str) -> str | None:
    """Return a row's id as text, or None if it is missing or empty."""
    value = row.get(column)
    if value is None:
        return None
    if hasattr(value, "item"):  # a numpy or torch scalar
        value = value.item()
    return str(value) or None
