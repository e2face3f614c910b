"""The metrics of one pair. A metric that does not apply to the pair is absent."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.truth import Flags, Labels, Truth


def unit_vectors(vectors: NDArray[Any]) -> NDArray[np.float64]:
    """Scale each row to length 1. Zero rows, which stand for unassigned objects, stay zero."""
    wide = vectors.astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", wide, wide))[:, None]
    return np.asarray(wide / np.where(lengths > 0, lengths, 1))


def distances(before: NDArray[Any], after: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray(np.linalg.norm(unit_vectors(before) - unit_vectors(after), axis=1))


def semantic_scores(
    truth: Truth, before: Labels, after: Labels, trusted: Flags
) -> dict[str, float]:
    """Judge the labels decoded from both frames, over the trusted objects."""
    before, after = truth.align(before, after)
    read_changes = (before != after) & trusted[:, None]
    right = after == truth.align(truth.before, truth.after)[1]
    stray, new = (read_changes & ~truth.changed).any(axis=1), truth.changed | truth.added[:, None]
    tfa, exact = right[new].all(), right[trusted & ~truth.removed].all()
    same_changes = (read_changes == truth.changed).all()
    scores = {
        "sgia": exact and same_changes,
        "delta_sgia": tfa and same_changes,
        "uop": not stray[~truth.edited].any(),
        "scene_graph_exact": exact,
    }
    if new.any():
        scores["tfa"] = tfa
    if (truth.edited & truth.kept).any():
        scores["nfp"] = not stray[truth.edited].any()
    if not truth.changes_attributes:
        scores["invariance"] = same_changes
    return {metric: float(score) for metric, score in scores.items()}


def localization_scores(
    truth: Truth, change: NDArray[np.float64], trusted: Flags, *, first_wins_ties: bool = False
) -> dict[str, float]:
    """Judge how far each object's vector moved."""
    trusted, edited = trusted & truth.kept, truth.changed.any(axis=1)
    if not truth.changes_attributes:
        return {"ned": float(change[trusted].mean())} if trusted.any() else {}
    if not trusted[edited].all():
        return {"eoa": 0.0, "cls": 0.0}
    own, total = change[edited], change[trusted].sum()
    rivals = trusted & ~edited & (change >= own.min())
    if first_wins_ties:
        last = np.flatnonzero(edited)[-1]
        rivals[last:] &= change[last:] > own.min()
    return {"eoa": float(not rivals.any()), "cls": float(own.sum() / total) if total else 0.0}
