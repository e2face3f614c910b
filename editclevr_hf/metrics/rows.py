"""The metrics of one pair. A metric that does not apply to the pair is absent."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.int64]  # [objects, factors] class ids
Flags = NDArray[np.bool_]

SEMANTIC = ("sgia", "delta_sgia", "tfa", "nfp", "uop", "scene_graph_exact")
LOCALIZATION = ("eoa", "cls", "ned")


@dataclass(frozen=True)
class Truth:
    """`target` and `factor` are indices into the labels, both -1 without an edit."""

    before: Labels
    after: Labels
    target: int
    factor: int

    @property
    def is_edit(self) -> bool:
        return self.target >= 0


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
    target, factor = truth.target, truth.factor
    moved = (before != after) & trusted[:, None]
    in_target, at_site = np.count_nonzero(moved[target]), bool(moved[target, factor])
    tfa = after[target, factor] == truth.after[target, factor]
    nfp = in_target == at_site
    uop = np.count_nonzero(moved) == in_target
    exact = not (after != truth.after)[trusted].any()
    single_site = at_site and nfp and uop
    scores = (exact and single_site, tfa and single_site, tfa, nfp, uop, exact)
    return dict(zip(SEMANTIC, map(float, scores), strict=True))


def localization_scores(
    truth: Truth, change: NDArray[np.float64], trusted: Flags, *, first_wins_ties: bool = False
) -> dict[str, float]:
    """Judge how far each object's vector moved."""
    if not truth.is_edit:
        return {"ned": float(change[trusted].mean())} if trusted.any() else {}
    if not trusted[truth.target]:
        return {"eoa": 0.0, "cls": 0.0}
    own, total = change[truth.target], change[trusted].sum()
    rivals = trusted & (change >= own)
    if first_wins_ties:
        rivals[truth.target :] &= change[truth.target :] > own
    rivals[truth.target] = False
    return {"eoa": float(not rivals.any()), "cls": float(own / total) if total else 0.0}
