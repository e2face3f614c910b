"""Score a graded pair: an encoder's answer is the object whose vector moves most."""

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.truth import Flags
from editclevr_hf.tasks.pairs.graded import GradedEdit


def which_object_scores(
    edit: GradedEdit, change: NDArray[np.float64], found: Flags
) -> dict[str, float]:
    """Judge the object that moved most, among those that were found in both frames.

    A model that singles out none is guessing. It earns the pair's chance level, unless its answer
    rules the changed object out.
    """
    if not found.any():
        return {"which_object": edit.chance}
    moved_most = found & (change == change[found].max())
    if not moved_most[edit.object]:
        return {"which_object": 0.0}
    return {"which_object": 1.0 if moved_most.sum() == 1 else edit.chance}
