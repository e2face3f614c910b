"""Rows on their way into a split. A chunk is a file that holds a run of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from editclevr_hf.data.benchmarks import Benchmark
from editclevr_hf.data.manifest import Settings
from editclevr_hf.data.parquet import read_tables


@dataclass(frozen=True)
class SplitRequest:
    """A request for one split. With `replace`, it supersedes whatever the folder holds."""

    benchmark: Benchmark
    split: str
    size: int
    settings: Settings
    replace: bool = False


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
