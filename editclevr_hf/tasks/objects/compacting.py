"""Put a prediction's large soft masks into the form in which they are stored."""

from collections.abc import Callable
from dataclasses import replace

from editclevr_hf.errors import error_context
from editclevr_hf.tasks.objects.compact_masks import (
    CompactMasks,
    is_large_and_soft,
    is_worth_compacting,
)
from editclevr_hf.tasks.objects.overlaps import soft_iou
from editclevr_hf.tasks.objects.predictions import Objects, Prediction, require_upright
from editclevr_hf.tasks.pairs.selection import LabeledPair


def compacted(prediction: Prediction, find_pair: Callable[[str], LabeledPair | None]) -> Prediction:
    """Round a prediction's large soft masks, keeping all that its figures need exactly.

    That takes the true objects. The masks of a pair that `find_pair` does not know stay whole.
    """
    frames = dict(prediction.frames)
    for frame, objects in prediction.frames.items():
        masks = objects.masks
        if not is_large_and_soft(masks):
            continue
        pair = find_pair(prediction.pair_id)
        if pair is None:
            continue
        is_scored = frame in pair.frames  # the after frame of a training pair is not
        labels = pair.label_map(frame if is_scored else "before")
        with error_context(f"pair {pair.pair_id}"):
            require_upright(masks.shape, labels.shape, frame)
        if is_worth_compacting(masks, labels.shape):
            compact = CompactMasks.of(masks, labels.shape)
            exact_iou = soft_iou(masks, labels, pair.count(frame)) if is_scored else None
            frames[frame] = Objects(objects.vectors, replace(compact, soft_iou=exact_iou))
    return Prediction(prediction.pair_id, frames)
