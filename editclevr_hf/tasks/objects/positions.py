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

POSITION = ("position_error", "relation_accuracy")


def fit_position_probe(vectors: NDArray[Any], places: Floats, c: float) -> Floats:
    """Ridge regression, with the linear probes' penalty. The bias is the last row.

    It centres `vectors` in place, which saves a copy of them.
    """
    from sklearn.linear_model import Ridge

    model = Ridge(alpha=1 / (2 * c), copy_X=False).fit(vectors, places)
    return np.ascontiguousarray(np.vstack([model.coef_.T, model.intercept_]))


def position_scores(
    truth: Truth, layout: Layout, probe: Floats, before: Match, after: Match
) -> dict[str, float]:
    """A flipped relation counts as read if it is right in both frames, so no fixed guess scores."""
    true, found = (
        truth.align(layout.before, layout.after),
        truth.in_both(before.assigned, after.assigned),
    )
    read = truth.align(*(unit_vectors(m.vectors) @ probe[:-1] + probe[-1] for m in (before, after)))
    scores, moved = {}, list(truth.moved)
    if found[moved].all():
        scores["position_error"] = float(
            np.linalg.norm(np.subtract(read, true)[:, moved], axis=2).mean()
        )
    if (flips := flipped(*true, layout.axes)).any():
        right = (found[:, None] & found)[..., None]
        for guessed, places in zip(read, true, strict=True):
            right = right & (sides(guessed, layout.axes, 0) == sides(places, layout.axes))
        scores["relation_accuracy"] = float(right[flips].mean())
    return scores
