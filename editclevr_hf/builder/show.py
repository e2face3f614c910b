"""A contact sheet of a built dataset."""

import itertools
import math

from PIL.Image import Image

from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.sheets import draw_rows
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import open_source

MAX_ROWS = 100


def show(
    data: StrPath, *, split: str | None = None, rows: int = 6, revision: str | None = None
) -> Image:
    """Draw the first rows of a split or config; by default, a few from every split.

    Args:
        data: A built folder, or a Hub id.
        split: A split or config.
        rows: How many, up to 100.
        revision: A branch, tag or commit of a Hub dataset.
    """
    if not 1 <= rows <= MAX_ROWS:
        raise InputError(f"a sheet holds 1 to {MAX_ROWS} rows, not {rows}")
    source = open_source(data, revision)
    stored = source.manifest.parts
    for spec in source.manifest.present:
        ours = {*spec.splits, *spec.subsets.values()}
        wanted = spec.splits if split is None else spec.parts_named(split)
        if parts := [part for part in wanted if part in ours and stored.get(part)][:rows]:
            each = math.ceil(rows / len(parts))
            found = [row for part in parts for row in itertools.islice(source.rows(part), each)]
            return draw_rows(spec, [decode_row(row) for row in found[:rows]])
    available = ", ".join(part for part, shards in stored.items() if shards)
    raise InputError(f"{source.name} has no split {split!r}; it has {available}")
