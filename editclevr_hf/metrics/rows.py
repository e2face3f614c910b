"""The metrics of one pair. A metric that does not apply to the pair is absent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.int64]  # [objects, factors] class ids
Flags = NDArray[np.bool_]

SEMANTIC = ("sgia", "delta_sgia", "tfa", "nfp", "uop", "scene_graph_exact")
LOCALIZATION = ("eoa", "cls", "ned")


@dataclass(frozen=True)
class Truth:
    before: Labels
    after: Labels

    @cached_property
    def changed(self) -> Flags:
        """[objects, factors]"""
        return np.asarray(self.before != self.after)

    @cached_property
    def edited(self) -> Flags:
        return np.asarray(self.changed.any(axis=1))

    @cached_property
    def is_edit(self) -> bool:
        return bool(self.edited.any())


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
    """Judge the labels decoded from both frames of an edit, over the trusted objects."""
    moved = (before != after) & trusted[:, None]
    stray, right = (moved & ~truth.changed).any(axis=1), after == truth.after
    tfa, exact = right[truth.changed].all(), right[trusted].all()
    nfp, uop = not stray[truth.edited].any(), not stray[~truth.edited].any()
    same_changes = (moved == truth.changed).all()
    scores = (exact and same_changes, tfa and same_changes, tfa, nfp, uop, exact)
    return dict(zip(SEMANTIC, map(float, scores), strict=True))


def localization_scores(
    truth: Truth, change: NDArray[np.float64], trusted: Flags, *, first_wins_ties: bool = False
) -> dict[str, float]:
    """Judge how far each object's vector moved."""
    if not truth.is_edit:
        return {"ned": float(change[trusted].mean())} if trusted.any() else {}
    if not trusted[truth.edited].all():
        return {"eoa": 0.0, "cls": 0.0}
    own, total = change[truth.edited], change[trusted].sum()
    rivals = trusted & ~truth.edited & (change >= own.min())
    if first_wins_ties:
        last = np.flatnonzero(truth.edited)[-1]
        rivals[last:] &= change[last:] > own.min()
    return {"eoa": float(not rivals.any()), "cls": float(own.sum() / total) if total else 0.0}
