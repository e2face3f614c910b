"""The metrics of one pair. A metric that does not apply to the pair is absent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.truth import Flags, Labels, Truth


def unit_vectors(vectors: NDArray[Any]) -> NDArray[np.float64]:
    """Scale each row to length 1. Zero rows, which stand for unassigned objects, stay zero."""
    doubles = vectors.astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", doubles, doubles))[:, None]
    return np.asarray(doubles / np.where(lengths > 0, lengths, 1))


def distances(before: NDArray[Any], after: NDArray[Any]) -> NDArray[np.float64]:
    """Return how far each vector moved, once both are scaled to length 1."""
    return np.asarray(np.linalg.norm(unit_vectors(before) - unit_vectors(after), axis=1))


def semantic_scores(
    truth: Truth, before: Labels, after: Labels, trusted: Flags
) -> dict[str, float]:
    """Judge the labels decoded from both frames.

    `trusted` flags the objects that were matched in both frames. `metrics.py` defines each score.
    """
    before, after = truth.align(before, after)
    _, true_after = truth.align(truth.before, truth.after)
    # These are [objects, factors].
    is_right = after == true_after
    seen_changes = (before != after) & trusted[:, None]
    is_new = truth.changed | truth.added[:, None]

    has_false_change = (seen_changes & ~truth.changed).any(axis=1)
    new_values_right = is_right[is_new].all()
    scene_right = is_right[trusted & ~truth.removed].all()
    changes_right = (seen_changes == truth.changed).all()
    scores = {
        "sgia": scene_right and changes_right,
        "delta_sgia": new_values_right and changes_right,
        "uop": not has_false_change[~truth.edited].any(),
        "scene_graph_exact": scene_right,
    }
    if is_new.any():
        scores["tfa"] = new_values_right
    if (truth.edited & truth.kept).any():
        scores["nfp"] = not has_false_change[truth.edited].any()
    if not truth.changes_attributes:
        scores["invariance"] = changes_right
    return {metric: float(score) for metric, score in scores.items()}


def localization_scores(
    truth: Truth, change: NDArray[np.float64], trusted: Flags, *, first_wins_ties: bool = False
) -> dict[str, float]:
    """Judge whether the edited objects' vectors moved most. `change` is how far each moved.

    An unedited object that moved just as far spoils `eoa`. With `first_wins_ties`, as in an
    argmax, it does so only if it comes before an edited one.
    """
    trusted = trusted & truth.kept
    if not truth.changes_attributes:
        return {"ned": float(change[trusted].mean())} if trusted.any() else {}
    edited = truth.changed.any(axis=1)
    if not trusted[edited].all():
        return {"eoa": 0.0, "cls": 0.0}
    # An object that is edited in another way, such as by a move, is right to change its vector.
    trusted = trusted & (edited | ~truth.edited)
    least_edited_change = change[edited].min()
    rivals = trusted & ~edited & (change >= least_edited_change)
    if first_wins_ties:
        last_edited = np.flatnonzero(edited)[-1]
        rivals[last_edited:] &= change[last_edited:] > least_edited_change
    total = change[trusted].sum()
    edited_share = float(change[edited].sum() / total) if total else 0.0
    return {"eoa": float(not rivals.any()), "cls": edited_share}
