"""Join predictions to a dataset's pairs, and match each frame. Nothing doubtful gets through."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.prefetch import in_batches, threaded_map
from editclevr_hf.tasks.ids import require_ids
from editclevr_hf.tasks.objects.alignment import aligned
from editclevr_hf.tasks.objects.matching import Match, match_frame, match_true_masks
from editclevr_hf.tasks.objects.options import Options
from editclevr_hf.tasks.objects.predictions import Objects, Prediction, require_upright
from editclevr_hf.tasks.objects.submissions import checked
from editclevr_hf.tasks.pairs.selection import LabeledPair

_VALUES_PER_BATCH = 2**20  # given pair by pair, threads mostly hand Python's lock back and forth


@dataclass(frozen=True)
class MatchedPair:
    case: LabeledPair
    prediction: Prediction
    matches: list[Match]  # one for each frame that is needed


def match_rows(
    rows: Iterable[Mapping[str, Any]],
    cases: Mapping[str, LabeledPair],
    known: Collection[str],
    options: Options,
    *,
    stored: bool,
) -> Iterator[MatchedPair]:
    """Only `stored` rows are read ahead: a user's model may write each into the same memory."""
    ids: list[str] = []
    threads = ThreadpoolController()

    def wanted() -> Iterator[Prediction]:
        for prediction in aligned(checked(rows), cases.get):
            ids.append(prediction.pair_id)
            if prediction.pair_id in cases:
                yield prediction

    def match(prediction: Prediction) -> MatchedPair:
        case, found = cases[prediction.pair_id], prediction.frames
        with error_context(f"pair {case.pair_id}"):
            matches = [_match(case, name, found.get(name), options) for name in case.frames]
        return MatchedPair(case, prediction, matches)

    if stored:
        batches = in_batches(wanted(), _count_values, _VALUES_PER_BATCH)
        for matched in threaded_map(lambda batch: list(map(match, batch)), batches):
            yield from matched
    else:
        for prediction in wanted():
            # The matrices are small, and starting BLAS's threads costs more than it saves.
            with threads.limit(limits=1, user_api="blas"):
                yield match(prediction)
    require_ids(ids, {name: case.split for name, case in cases.items()}, known)


def _count_values(prediction: Prediction) -> int:
    arrays = (x for one in prediction.frames.values() for x in (one.vectors, one.masks))
    return sum(math.prod(array.shape) for array in arrays if array is not None)


def _match(case: LabeledPair, frame: str, objects: Objects | None, options: Options) -> Match:
    if objects is None:
        raise InputError(f"vectors_{frame} is missing")
    count, vectors = case.count(frame), objects.vectors
    if objects.masks is not None:
        labels = case.labels(frame)
        require_upright(objects.masks.shape, labels.shape, frame)
        match = match_frame(
            vectors,
            objects.masks,
            labels,
            count,
            matching=options.matching,
            authors=options.as_authors,
        )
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
