"""Join predictions to a dataset's pairs, and match each frame. Nothing doubtful gets through."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.metrics.matching import Match, match_frame, match_true_masks
from editclevr_hf.scoring.objects.predictions import Objects
from editclevr_hf.scoring.objects.selection import LabeledPair
from editclevr_hf.scoring.objects.submissions import checked
from editclevr_hf.scoring.tables import printable

Matches = dict[str, list[Match]]  # by pair id, one for each frame that is needed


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


def match_rows(
    rows: Iterable[Mapping[str, Any]],
    cases: Mapping[str, LabeledPair],
    known: Collection[str],
    *,
    soft: bool,
    authors: bool,
) -> Matches:
    matches, ids, threads = {}, [], ThreadpoolController()
    for prediction in checked(rows):
        ids.append(prediction.pair_id)
        if case := cases.get(prediction.pair_id):
            # The matrices are small, and starting threads for them costs more than it saves.
            with error_context(f"pair {case.pair_id}"), threads.limit(limits=1, user_api="blas"):
                matches[case.pair_id] = [
                    _match(case, frame, prediction.frames.get(frame), soft, authors)
                    for frame in case.frames
                ]
    require_ids(ids, {name: case.split for name, case in cases.items()}, known)
    return matches


def _match(
    case: LabeledPair, frame: str, objects: Objects | None, soft: bool, authors: bool
) -> Match:
    if objects is None:
        raise InputError(f"vectors_{frame} is missing")
    count, vectors = len(case.truth.before), objects.vectors
    if objects.masks is not None:
        labels = case.labels(frame)
        match = match_frame(vectors, objects.masks, labels, count, soft=soft, authors=authors)
    elif len(vectors) != count:
        raise InputError(
            f"vectors_{frame} has {len(vectors)} vectors for {count} objects. "
            "A model that finds its own objects must give their masks"
        )
    else:
        match = match_true_masks(vectors)
    if (blank := match.assigned & ~np.any(match.vectors, axis=1)).any() and not case.masks_suspect:
        raise InputError(f"vectors_{frame}: object {blank.argmax()} gets a zero vector")
    return match
