"""Copy a split into another row format, so that it can join a dataset that has that format."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from editclevr_hf.data.manifest import Shard
from editclevr_hf.data.old_rows import require_storable, stored_features
from editclevr_hf.data.parquet import ROWS_PER_GROUP, write_tables
from editclevr_hf.data.schema import Row
from editclevr_hf.data.source import Source, read_shard
from editclevr_hf.files import sha256_of


def converted(source: Source, name: str, row_format: int, scratch: Path) -> Source:
    """Return the source with one split in `row_format`. Its new files are kept in `scratch`."""
    spec, split = source.spec_of(name), source.manifest.splits[name]
    require_storable(spec, name, row_format)
    schema = stored_features(spec, row_format).arrow_schema
    copies: dict[str, Path] = {}

    def convert(shard: Shard) -> Shard:
        rows = read_shard(source.verified(shard), spec, split.row_format)
        draft = scratch / f"{shard.sha256}.parquet"
        write_tables(draft, schema, _tables(rows, schema))
        sha256 = sha256_of(draft)
        path = shard.path.replace(shard.sha256[:16], sha256[:16])
        copies[path] = draft
        return Shard(path, shard.rows, draft.stat().st_size, sha256)

    copy = replace(
        split,
        row_format=row_format,
        shards=[convert(shard) for shard in split.shards],
        subsets={part: list(map(convert, shards)) for part, shards in split.subsets.items()},
    )
    manifest = replace(source.manifest, splits={**source.manifest.splits, name: copy})
    return replace(
        source, manifest=manifest, fetch=lambda path: copies.get(path) or source.fetch(path)
    )


def _tables(rows: Iterator[Row], schema: pa.Schema) -> Iterator[pa.Table]:
    while group := list(itertools.islice(rows, ROWS_PER_GROUP)):
        yield pa.Table.from_pylist(group, schema)
