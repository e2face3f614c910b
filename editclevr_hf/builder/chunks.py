"""Rows on their way into a split. A chunk is a file that holds a run of them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from editclevr_hf.data.manifest import Origin
from editclevr_hf.data.parquet import read_tables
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

    def rows_within(self, usual_rows: int) -> int:
        """As many as hold no more pixels than `usual_rows` at the usual resolution."""
        return max(
            1, int(usual_rows * min(1, math.prod(Camera.view) / math.prod(self.spec.resolution)))
        )


@dataclass(frozen=True, order=True)
class Chunk:
    start: int
    stop: int
    path: Path


def gaps(chunks: Iterable[Chunk], size: int) -> list[range]:
    """The runs of rows below `size` that no chunk holds."""
    found, reached = [], 0
    for chunk in sorted(chunks):
        found.append(range(reached, min(chunk.start, size)))
        reached = max(reached, chunk.stop)
    return [gap for gap in [*found, range(reached, size)] if gap]


def read_run(chunks: Iterable[Chunk], rows: range) -> Iterator[pa.Table]:
    """Each of `rows` once, in order, from chunks that may overlap."""
    reached = rows.start
    for chunk in sorted(chunks):
        if chunk.start <= reached < min(chunk.stop, rows.stop):
            first = chunk.start
            for table in read_tables(chunk.path):
                wanted = table[max(reached - first, 0) : max(rows.stop - first, 0)]
                first, reached = first + len(table), reached + len(wanted)
                yield wanted
