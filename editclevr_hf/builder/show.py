"""A contact sheet of a built dataset."""

import itertools
import math

from PIL.Image import Image

from editclevr_hf.data.benchmarks import BENCHMARKS, parts_named
from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.source import open_source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath

MAX_ROWS = 100


def show(
    data: StrPath, *, split: str | None = None, rows: int = 6, revision: str | None = None
) -> Image:
    """Draw the first rows of a split or config; by default, a few from every split."""
    if not 1 <= rows <= MAX_ROWS:
        raise InputError(f"a sheet holds 1 to {MAX_ROWS} rows, not {rows}")
    source = open_source(data, revision)
    stored = source.manifest.parts
    for benchmark in BENCHMARKS.values():
        ours = {part for splits in benchmark.configs.values() for part in splits.values()}
        wanted = benchmark.sizes if split is None else parts_named(split)
        if parts := [part for part in wanted if part in ours and stored.get(part)][:rows]:
            each = math.ceil(rows / len(parts))
            found = [row for part in parts for row in itertools.islice(source.rows(part), each)]
            return benchmark.draw([decode_row(row) for row in found[:rows]])
    available = ", ".join(part for part, shards in stored.items() if shards)
    raise InputError(f"{source.name} has no split {split!r}; it has {available}")
