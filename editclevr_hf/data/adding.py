"""Add columns to rows, however they are held, and keep their kind and their format."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import datasets
import pandas as pd
import pyarrow as pa

from editclevr_hf.data.picture_cache import picture_files
from editclevr_hf.data.plain import (
    ARROW_TABLES,
    format_of,
    is_batch,
    plain_row,
    plain_rows,
    unformatted,
)
from editclevr_hf.data.schema import Row
from editclevr_hf.errors import InputError

# It takes a plain row, and the features of its dataset if those are known.
Compute = Callable[[Row, datasets.Features | None], Row]
_DATASETS = (datasets.Dataset, datasets.IterableDataset)


def add_columns(
    rows: Any, compute: Compute, added: Mapping[str, Any], *, pictures: Collection[str] = ()
) -> Any:
    """Return the rows with new columns, which replace any of the same names.

    Args:
        rows: A `Dataset` or a stream in any format, a dict of those by split, a table of pandas
            or arrow, a batch, a list of rows, or one row.
        compute: Returns the new columns of a row. For a stream it must be picklable, since a
            DataLoader's workers get it.
        added: The feature of each new column.
        pictures: The columns of pictures that `compute` gets, to pass them on in its result. From
            a `Dataset` they come undecoded, as cached files, and otherwise as PIL images.

    Returns:
        The same kind of thing, in the same format.
    """
    return _NewColumns(compute, datasets.Features(added), pictures).add_to(rows)


@dataclass(frozen=True)
class _NewColumns:
    compute: Compute
    features: datasets.Features
    pictures: Collection[str]

    def add_to(self, rows: Any) -> Any:
        if isinstance(rows, datasets.Dataset):
            return self._add_to_dataset(rows)
        if isinstance(rows, datasets.IterableDataset):
            return self._add_to_stream(rows)
        if isinstance(rows, pd.DataFrame):
            return rows.assign(**self._columns_of(rows))
        if isinstance(rows, ARROW_TABLES):
            return self._add_to_arrow(rows)
        if isinstance(rows, pd.Series):
            return pd.Series(self.add_to(dict(rows.items())), name=rows.name)
        if isinstance(rows, Mapping):
            return self._add_to_mapping(rows)
        if isinstance(rows, str | bytes) or not isinstance(rows, Iterable):
            raise InputError(f"expected rows, as load_dataset gives them, not {rows!r:.60}")
        return [self.add_to(row) for row in rows]

    def _of_row(self, row: Any, known: datasets.Features | None = None) -> Row:
        return self.compute(plain_row(row, self.pictures), known)

    def _columns_of(self, rows: Any) -> dict[str, list[Any]]:
        return self._by_column([self.compute(row, None) for row in plain_rows(rows, self.pictures)])

    def _by_column(self, computed: list[Row]) -> dict[str, list[Any]]:
        return {name: [row[name] for row in computed] for name in self.features}

    def _add_to_mapping(self, rows: Mapping[str, Any]) -> Any:
        if rows and all(isinstance(part, _DATASETS) for part in rows.values()):
            by_split: Any = type(rows)
            return by_split({split: self.add_to(part) for split, part in rows.items()})
        return {**rows, **(self._columns_of(rows) if is_batch(rows) else self._of_row(rows))}

    def _add_to_dataset(self, dataset: datasets.Dataset) -> datasets.Dataset:
        computed = []
        for row, files in zip(plain_rows(dataset), self._files_in(dataset), strict=True):
            new_columns = self.compute(row | files, dataset.features)
            computed.append(self.features.encode_example(new_columns))
        # `add_column` may copy every row, and in a tensor format would round their floats.
        extended = dataset.with_format("arrow")
        replaced = [name for name in self.features if name in dataset.column_names]
        extended = extended.remove_columns(replaced)
        for name, column in self._by_column(computed).items():
            extended = extended.add_column(name, column, feature=self.features[name])
        old = dataset.format
        unformatted_columns = set(dataset.column_names) - {*old["columns"], *self.features}
        shown = [name for name in extended.column_names if name not in unformatted_columns]
        return extended.with_format(
            old["type"],
            shown if unformatted_columns else None,
            old["output_all_columns"],
            **old["format_kwargs"],
        )

    def _files_in(self, dataset: datasets.Dataset) -> list[Row]:
        """Return each row's pictures as paths, so that a new column holds no copies in memory."""
        files: list[Row] = [{} for _ in range(len(dataset))]
        for name in set(self.pictures) & set(dataset.column_names):
            for row, file in zip(files, picture_files(dataset, name), strict=True):
                row[name] = file
        return files

    def _add_to_stream(self, stream: datasets.IterableDataset) -> datasets.IterableDataset:
        known = stream.features
        features = datasets.Features(known | self.features) if known else None
        mapped = unformatted(stream).map(
            self._of_row, features=features, fn_kwargs={"known": known}
        )
        return mapped.with_format(format_of(stream)) if format_of(stream) else mapped

    def _add_to_arrow(self, table: Any) -> Any:
        for name, column in self.features.encode_batch(self._columns_of(table)).items():
            if name in table.column_names:
                table = table.remove_column(table.column_names.index(name))
            arrow_type = self.features.arrow_schema.field(name).type
            table = table.append_column(name, pa.array(column, arrow_type))
        return table
