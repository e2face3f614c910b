"""Check the ids of a submission against those of its dataset."""

from collections import Counter
from collections.abc import Collection, Mapping

from editclevr_hf.errors import InputError
from editclevr_hf.results.text import printable


def require_ids(
    ids: list[str], splits: Mapping[str, str], known: Collection[str], unit: str = "pair"
) -> None:
    """Ids must be unique and known, and cover whole each of the `splits` (by id) they touch."""
    counts = Counter(ids)
    if duplicates := [name for name, count in counts.items() if count > 1]:
        raise InputError(f"duplicate {unit} ids: {_some(duplicates)}")
    if unknown := [name for name in counts if name not in known]:
        raise InputError(f"unknown {unit} ids, perhaps of another dataset: {_some(unknown)}")
    touched = {splits[name] for name in counts if name in splits}
    if missing := [n for n, split in splits.items() if split in touched and n not in counts]:
        raise InputError(
            f"missing {unit}s: {_some(missing)}. To score part of a split, set a limit"
        )


def _some(names: list[str]) -> str:
    return ", ".join(printable(name[:80]) for name in names[:3]) + (
        f" and {len(names) - 3} more" if names[3:] else ""
    )
