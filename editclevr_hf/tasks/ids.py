"""Check the ids of a submission against those of its dataset."""

from collections import Counter
from collections.abc import Collection, Mapping

from editclevr_hf.errors import InputError
from editclevr_hf.results.text import printable

_IDS_SHOWN = 3
_CHARACTERS_SHOWN = 80


def require_ids(
    ids: list[str], splits: Mapping[str, str], known: Collection[str], unit: str = "pair"
) -> None:
    """Refuse ids that are repeated or not `known`, or that cover only a part of a split.

    `splits` gives the split of each id that is to be scored. `unit` is what an id stands for.
    """
    counts = Counter(ids)
    duplicates = [name for name, count in counts.items() if count > 1]
    if duplicates:
        raise InputError(f"duplicate {unit} ids: {first_few(duplicates)}")
    unknown = [name for name in counts if name not in known]
    if unknown:
        raise InputError(f"unknown {unit} ids, perhaps of another dataset: {first_few(unknown)}")
    submitted_splits = {splits[name] for name in counts if name in splits}
    missing = [
        name for name, split in splits.items() if split in submitted_splits and name not in counts
    ]
    if missing:
        raise InputError(
            f"missing {unit}s: {first_few(missing)}. To score part of a split, set a limit"
        )


def first_few(names: list[str]) -> str:
    """List a few ids for a message, and count the rest."""
    shown = ", ".join(printable(name[:_CHARACTERS_SHOWN]) for name in names[:_IDS_SHOWN])
    if len(names) > _IDS_SHOWN:
        return f"{shown} and {len(names) - _IDS_SHOWN} more"
    return shown
