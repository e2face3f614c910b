"""Keep track of the chunks of a split: the files that each hold some consecutive rows."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from editclevr_hf.data.manifest import Origin
from editclevr_hf.data.old_rows import stored_features
from editclevr_hf.data.parquet import read_tables
from editclevr_hf.data.schema import ROW_FORMAT
from editclevr_hf.scenes.studio import Camera
from editclevr_hf.specs.spec import Spec


@dataclass(frozen=True)
class SplitRequest:
    """A request for one split. With `replace`, it supersedes whatever the folder holds."""

    spec: Spec
    split: str
    size: int
    settings: Origin
    replace: bool = False
    row_format: int = ROW_FORMAT

    @property
    def schema(self) -> pa.Schema:
        return stored_features(self.spec, self.row_format).arrow_schema

    def rows_within(self, default_rows: int) -> int:
        """Scale down a number of rows that is meant for the default resolution.

        Larger images get fewer rows, at least one, so that a file holds no more pixels.
        """
        default_pixels = math.prod(Camera.view)
        pixels = math.prod(self.spec.resolution)
        share = min(1, default_pixels / pixels)
        return max(1, int(default_rows * share))


@dataclass(frozen=True, order=True)
class Chunk:
    """A parquet file with a split's rows from `start` up to, but not including, `stop`."""

    start: int
    stop: int
    path: Path


def gaps(chunks: Iterable[Chunk], size: int) -> list[range]:
    """Return the ranges of rows below `size` that no chunk holds."""
    found = []
    next_row = 0
    for chunk in sorted(chunks):
        gap_stop = min(chunk.start, size)
        if next_row < gap_stop:
            found.append(range(next_row, gap_stop))
        next_row = max(next_row, chunk.stop)
    if next_row < size:
        found.append(range(next_row, size))
    return found


def read_run(chunks: Iterable[Chunk], rows: range) -> Iterator[pa.Table]:
    """Yield tables that hold each of `rows` once, in order, from chunks that may overlap."""
    next_row = rows.start
    for chunk in sorted(chunks):
        if next_row >= rows.stop:
            return
        if not chunk.start <= next_row < chunk.stop:
            continue
        table_start = chunk.start
        for table in read_tables(chunk.path):
            start = max(next_row - table_start, 0)
            stop = max(rows.stop - table_start, 0)
            wanted = table[start:stop]
            table_start += len(table)
            next_row += len(wanted)
            yield wanted
