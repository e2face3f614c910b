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
    pair: LabeledPair
    prediction: Prediction
    matches: list[Match]  # one for each frame that is needed


def match_rows(
    rows: Iterable[Mapping[str, Any]],
    pairs: Mapping[str, LabeledPair],
    known: Collection[str],
    options: Options,
    *,
    stored: bool,
) -> Iterator[MatchedPair]:
    """Match the rows that are about `pairs`, and at the end refuse any that are missing.

    Only `stored` rows are read ahead, since a user's model may write each into the same memory.
    """
    ids: list[str] = []
    threads = ThreadpoolController()

    def wanted() -> Iterator[Prediction]:
        predictions = checked(rows)
        # The authors' scorer stretches whatever masks a cache holds, and its figures must repeat.
        if not (stored and options.as_authors):
            predictions = aligned(predictions, pairs.get)
        for prediction in predictions:
            ids.append(prediction.pair_id)
            if prediction.pair_id in pairs:
                yield prediction

    def match(prediction: Prediction) -> MatchedPair:
        pair, found = pairs[prediction.pair_id], prediction.frames
        with error_context(f"pair {pair.pair_id}"):
            matches = [_match(pair, name, found.get(name), options) for name in pair.frames]
        return MatchedPair(pair, prediction, matches)

    if stored:
        batches = in_batches(wanted(), _count_values, _VALUES_PER_BATCH)
        for matched in threaded_map(lambda batch: list(map(match, batch)), batches):
            yield from matched
    else:
        for prediction in wanted():
            # The matrices are small, and starting BLAS's threads costs more than it saves.
            with threads.limit(limits=1, user_api="blas"):
                yield match(prediction)
    require_ids(ids, {name: pair.split for name, pair in pairs.items()}, known)


def _count_values(prediction: Prediction) -> int:
    count = 0
    for objects in prediction.frames.values():
        count += objects.vectors.size
        if objects.masks is not None:
            count += math.prod(objects.masks.shape)
    return count


def _match(pair: LabeledPair, frame: str, objects: Objects | None, options: Options) -> Match:
    if objects is None:
        raise InputError(f"vectors_{frame} is missing")
    count, vectors = pair.count(frame), objects.vectors
    if objects.masks is not None:
        labels = pair.label_map(frame)
        require_upright(objects.masks.shape, labels.shape, frame)
        # A graded pair's true masks span both frames. By overlap, the floor's mask could win one.
        matching = "iou" if pair.graded else options.matching
        match = match_frame(
            vectors, objects.masks, labels, count, matching=matching, authors=options.as_authors
        )
    elif len(vectors) != count:
        raise InputError(
            f"vectors_{frame} has {len(vectors)} vectors for {count} objects. "
            "A model that finds its own objects must give their masks"
        )
    else:
        match = match_true_masks(vectors)
    blank = match.assigned & ~np.any(match.vectors, axis=1)
    if blank.any() and not pair.masks_suspect:
        raise InputError(f"vectors_{frame}: object {blank.argmax()} gets a zero vector")
    return match
