"""A row's checksum: a hash of its pixels and labels, of which a split's digest is made.

Results and submissions are tied to those digests. So the checksum leaves out the columns that only
repeat others, and is the same in every row format.
"""

import json
from typing import Any

import numpy as np
import xxhash

from editclevr_hf.data.old_rows import is_standard
from editclevr_hf.data.schema import Row

# In a standard pair, the objects' ids are their places, `edited_object` and the three columns
# after it tell the whole edit, and there is one world.
_REPEATED_IN_A_STANDARD_PAIR = ("edits", "floor", "world")


def checksum(row: Row) -> str:
    """Hash a row whose pictures are arrays."""
    hasher = xxhash.xxh3_64()
    for _, value in sorted(_covered(row).items()):
        if isinstance(value, np.ndarray):
            hasher.update(np.ascontiguousarray(value).data)
        else:
            hasher.update(json.dumps(value, sort_keys=True).encode())
    return hasher.hexdigest()


def _covered(row: Row) -> Row:
    """Return the part of a row that its checksum covers."""
    left_out = {"checksum"}
    covered = dict(row)
    if "objects_before" in row:
        standard = is_standard(row)
        repeated = ("standard", "id") if standard else ("standard",)
        for column in ("objects_before", "objects_after"):
            covered[column] = _without_fields(row[column], *repeated)
        if standard:
            left_out.update(_REPEATED_IN_A_STANDARD_PAIR)
        elif row.get("edits") is not None:
            covered["edits"] = _without_fields(row["edits"], "amount")
    return {column: value for column, value in covered.items() if column not in left_out}


def _without_fields(records: Any, *fields: str) -> Any:
    """Drop fields from a list of dicts, or from a user's dict of columns."""
    if isinstance(records, dict):
        return {name: value for name, value in records.items() if name not in fields}
    return [_without_fields(record, *fields) for record in records]
