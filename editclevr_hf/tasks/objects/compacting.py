"""Put a prediction's large soft masks into the form in which they are stored."""

from collections.abc import Callable

from editclevr_hf.errors import error_context
from editclevr_hf.specs.spec import PAIRS, built_in
from editclevr_hf.tasks.objects.masks import CompactMasks, is_large_and_soft, is_worth_compacting
from editclevr_hf.tasks.objects.matching import compact_for
from editclevr_hf.tasks.objects.predictions import Objects, Prediction, require_upright
from editclevr_hf.tasks.pairs.selection import LabeledPair


def compacted(prediction: Prediction, case_of: Callable[[str], LabeledPair | None]) -> Prediction:
    """For an unknown pair, only masks of the built-in frames' very size are taken to be of it."""
    frames = dict(prediction.frames)
    for frame, objects in prediction.frames.items():
        if not is_large_and_soft(masks := objects.masks):
            continue
        if (case := case_of(prediction.pair_id)) and frame in case.frames:
            labels = case.labels(frame)
            with error_context(f"pair {case.pair_id}"):
                require_upright(masks.shape, labels.shape, frame)
            if is_worth_compacting(masks, labels.shape):
                masks = compact_for(masks, labels, case.count(frame))
        elif masks.shape[1:] == built_in(PAIRS).resolution[::-1]:
            masks = CompactMasks.of(masks, masks.shape[1:])
        frames[frame] = Objects(objects.vectors, masks)
    return Prediction(prediction.pair_id, frames)
