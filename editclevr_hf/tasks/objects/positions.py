"""Read objects' places from their vectors, and judge that reading on a pair with a move."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.positions import Layout
from editclevr_hf.data.truth import Truth
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.relations import flipped, sides
from editclevr_hf.tasks.objects.matching import Match
from editclevr_hf.tasks.objects.pair_scores import unit_vectors


def fit_position_probe(vectors: NDArray[Any], places: Floats, c: float) -> Floats:
    """Fit a ridge regression, with the linear probes' penalty. The bias is the last row.

    It centres `vectors` in place, which saves a copy of them.
    """
    from sklearn.linear_model import Ridge

    model = Ridge(alpha=1 / (2 * c), copy_X=False).fit(vectors, places)
    return np.ascontiguousarray(np.vstack([model.coef_.T, model.intercept_]))


def position_scores(
    truth: Truth, layout: Layout, probe: Floats, before: Match, after: Match
) -> dict[str, float]:
    """Judge where the probe puts the moved objects, and the relations that the move flips.

    A flipped relation counts as read if it is right in both frames, so no fixed guess scores.
    """
    true_places = truth.align(layout.before, layout.after)
    read_places = truth.align(_read_places(probe, before), _read_places(probe, after))
    found = truth.in_both(before.assigned, after.assigned)
    moved = list(truth.moved)
    scores = {}
    if found[moved].all():
        offsets = np.subtract(read_places, true_places)  # [frames, objects, coordinates]
        scores["position_error"] = float(np.linalg.norm(offsets[:, moved], axis=2).mean())
    is_flipped = flipped(*true_places, layout.axes)  # [objects, objects, axes]
    if is_flipped.any():
        both_found = found[:, None] & found[None, :]
        is_right = both_found[:, :, None]
        for read, true in zip(read_places, true_places, strict=True):
            is_right = is_right & (sides(read, layout.axes, 0) == sides(true, layout.axes))
        scores["relation_accuracy"] = float(is_right[is_flipped].mean())
    return scores


def _read_places(probe: Floats, match: Match) -> Floats:
    weights, bias = probe[:-1], probe[-1]
    return np.asarray(unit_vectors(match.vectors) @ weights + bias)
