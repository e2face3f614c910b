"""Read objects' places from their vectors, and judge that reading on a pair with a move."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.metrics.inputs import as_array, as_records
from editclevr_hf.metrics.matching import Match
from editclevr_hf.metrics.rows import Truth, unit_vectors
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.mesh import Floats
from editclevr_hf.scenes.relations import flipped, sides
from editclevr_hf.scenes.studio import CLEVR_STUDIO, Camera

POSITION = ("position_error", "relation_accuracy")


@dataclass(frozen=True)
class Layout:
    """Each object's x and y on the floor in both frames, and the camera's axes there."""

    before: Floats
    after: Floats
    axes: Floats


def layout_of(row: Mapping[str, Any]) -> Layout | None:
    """A user's own rows may have no positions."""
    frames = [as_records(row[f"objects_{frame}"]) for frame in FRAMES]
    if any(one.get("position") is None for objects in frames for one in objects):
        return None
    before, after = (np.array([as_array(one["position"])[:2] for one in x], float) for x in frames)
    return Layout(before, after, camera_of(row, "before").ground_axes)


def camera_of(row: Mapping[str, Any], frame: str) -> Camera:
    """The authors' rows have none, and theirs is never far from the studio's."""
    position = as_array(row.get(f"camera_{frame}", ()))
    return Camera(tuple(position.tolist())) if position.size == 3 else CLEVR_STUDIO.camera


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
