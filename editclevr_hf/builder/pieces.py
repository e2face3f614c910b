"""Rows on their way into a split. A piece is a file that holds a run of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from editclevr_hf.builder.benchmarks import Benchmark
from editclevr_hf.builder.manifest import Settings
from editclevr_hf.builder.parquet import read_tables


@dataclass(frozen=True)
class Order:
    """A request for one split. With `replace`, it supersedes whatever the folder holds."""

    benchmark: Benchmark
    split: str
    size: int
    settings: Settings
    replace: bool = False


@dataclass(frozen=True, order=True)
class Piece:
    start: int
    stop: int
    path: Path


def gaps(pieces: Iterable[Piece], size: int) -> list[range]:
    """The runs of rows below `size` that no piece holds."""
    found, reached = [], 0
    for piece in sorted(pieces):
        found.append(range(reached, min(piece.start, size)))
        reached = max(reached, piece.stop)
    return [gap for gap in [*found, range(reached, size)] if gap]


def read_run(pieces: Iterable[Piece], rows: range) -> Iterator[pa.Table]:
    """Each of `rows` once, in order, from pieces that may overlap."""
    reached = rows.start
    for piece in sorted(pieces):
        if piece.start <= reached < min(piece.stop, rows.stop):
            first = piece.start
            for table in read_tables(piece.path):
                wanted = table[max(reached - first, 0) : max(rows.stop - first, 0)]
                first, reached = first + len(table), reached + len(wanted)
                yield wanted
