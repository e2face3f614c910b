"""Draw a contact sheet of a built dataset."""

import itertools
import math

from PIL.Image import Image

from editclevr_hf.data.columns import decode_row
from editclevr_hf.data.schema import Row
from editclevr_hf.data.sheets import draw_rows
from editclevr_hf.data.source import Source
from editclevr_hf.errors import InputError
from editclevr_hf.files import StrPath
from editclevr_hf.hub.download import open_source
from editclevr_hf.specs.spec import Spec

MAX_ROWS = 100
_DEFAULT_ROWS = 6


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
    parts = _parts_to_show(source, split)
    if rows is None:
        rows = max(_DEFAULT_ROWS, len(parts))
    rows_per_part = math.ceil(rows / len(parts))
    shown: list[tuple[Spec, Row]] = []
    for spec, part in parts:
        count = min(rows_per_part, rows - len(shown))
        if count == 0:
            break
        for row in itertools.islice(source.rows(part), count):
            shown.append((spec, decode_row(row)))
    return draw_rows(shown)


def _parts_to_show(source: Source, split: str | None) -> list[tuple[Spec, str]]:
    """List the stored splits and subsets that `split` names, each with its spec.

    A sheet holds one kind of row, so only those with the same task as the first are listed.
    """
    stored = source.manifest.parts
    parts = []
    for spec in source.manifest.present:
        in_spec = {*spec.splits, *spec.subsets.values()}
        wanted = spec.splits if split is None else spec.parts_named(split)
        for part in wanted:
            if part in in_spec and stored.get(part):
                parts.append((spec, part))
    if not parts:
        available = ", ".join(part for part, shards in stored.items() if shards)
        raise InputError(f"{source.name} has no split {split!r}; it has {available}")
    first_spec, _ = parts[0]
    return [(spec, part) for spec, part in parts if spec.row_kind == first_spec.row_kind]
