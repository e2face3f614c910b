"""Join predictions to a dataset's pairs, and match each frame. Nothing doubtful gets through."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.metrics.matching import Match, match_frame, match_true_masks
from editclevr_hf.scoring.ids import require_ids
from editclevr_hf.scoring.objects.predictions import Objects, require_upright
from editclevr_hf.scoring.objects.submissions import checked
from editclevr_hf.scoring.pairs.selection import LabeledPair

Matches = dict[str, list[Match]]  # by pair id, one for each frame that is needed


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
    count, vectors = case.count(frame), objects.vectors
    if objects.masks is not None:
        labels = case.labels(frame)
        require_upright(objects.masks.shape, labels.shape, frame)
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
