"""A contact sheet of a built dataset."""

import itertools
import math

from PIL.Image import Image

from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.sheets import draw_rows
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import open_source

MAX_ROWS, _USUAL_ROWS = 100, 6


def show(
    data: StrPath, *, split: str | None = None, rows: int | None = None, revision: str | None = None
) -> Image:
    """Draw the first rows of a split or config; by default, some from every split.

    Args:
        data: A built folder, or a Hub id.
        split: A split or config.
        rows: How many, up to 100; by default 6, or one of each split if there are more.
        revision: A branch, tag or commit of a Hub dataset.

    Returns:
        The contact sheet.
    """
    if rows is not None and not 1 <= rows <= MAX_ROWS:
        raise InputError(f"a sheet holds 1 to {MAX_ROWS} rows, not {rows}")
    source = open_source(data, revision)
    stored = source.manifest.parts
    parts = [
        (spec, part)
        for spec in source.manifest.present
        for part in (spec.splits if split is None else spec.parts_named(split))
        if part in (*spec.splits, *spec.subsets.values()) and stored.get(part)
    ]
    if not parts:
        available = ", ".join(part for part, shards in stored.items() if shards)
        raise InputError(f"{source.name} has no split {split!r}; it has {available}")
    parts = [(spec, part) for spec, part in parts if spec.task == parts[0][0].task]
    rows = rows or max(_USUAL_ROWS, len(parts))
    each = math.ceil(rows / len(parts))
    found = (
        (spec, decode_row(row))
        for spec, part in parts
        for row in itertools.islice(source.rows(part), each)
    )
    return draw_rows(list(itertools.islice(found, rows)))
