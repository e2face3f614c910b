"""Turn the tables that users pass to a metric into plain rows or columns."""

from collections.abc import Collection, Mapping
from typing import Any

import datasets
import pandas as pd
import pyarrow as pa

from editclevr_hf.errors import InputError


def plain_batch(batch: Any, fields: Collection[str], *, stored_suffices: str | None = None) -> Any:
    """Read the `fields` of a dataset, a frame or a table. Lists and dicts stay as they are.

    A dataset's transform is applied, unless its stored columns include `stored_suffices`: true
    labels need none, and it would decode every image.
    """
    if isinstance(batch, datasets.DatasetDict | datasets.IterableDatasetDict):
        raise InputError(f"it holds whole splits; choose one of {', '.join(map(str, batch))}")
    if isinstance(batch, datasets.Dataset):
        names = [name for name in batch.column_names if name in fields]
        stored = batch.select_columns(names).with_format(None).to_list() if names else None
        if batch.format["type"] != "custom" or stored_suffices in names:
            return stored or [{}] * len(batch)
        shown = (_only(row, fields) for row in batch)
        return [old | new for old, new in zip(stored or [{}] * len(batch), shown, strict=True)]
    if isinstance(batch, datasets.IterableDataset):
        names = [name for name in batch.column_names or () if name in fields]
        rows = (batch.select_columns(names) if names else batch).with_format(None)
        return [_only(row, fields) for row in rows]
    if isinstance(batch, pd.DataFrame):
        frame = batch.reset_index() if batch.index.name in set(fields) - set(batch) else batch
        cells = frame[[name for name in frame.columns if name in fields]].astype(object)
        rows = cells.where(cells.notna(), None).to_dict("records")
        return rows or [{}] * len(batch)
    if isinstance(batch, pa.Table | pa.RecordBatch | datasets.table.Table):
        return batch.select([name for name in batch.column_names if name in fields]).to_pylist()
    if isinstance(batch, pa.Array | pa.ChunkedArray):
        return batch.to_pylist()
    if isinstance(batch, list):
        return [row.to_dict() if isinstance(row, pd.Series) else row for row in batch]
    return batch


def _only(row: Mapping[str, Any], fields: Collection[str]) -> dict[str, Any]:
    return {name: value for name, value in row.items() if name in fields}


def row_id(row: Mapping[str, Any], column: str) -> str | None:
    value = row.get(column)
    return None if value is None else str(value.item() if hasattr(value, "item") else value) or None
