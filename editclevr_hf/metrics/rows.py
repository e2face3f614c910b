"""The metrics of one pair. A metric that does not apply to the pair is absent."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.int64]  # [objects, factors] class ids
Flags = NDArray[np.bool_]

SEMANTIC = ("sgia", "delta_sgia", "tfa", "nfp", "uop", "scene_graph_exact")
LOCALIZATION = ("eoa", "cls", "ned")
# All that a pair without any edit adds to, so that it never thins the edits' own figures.
OF_ANY_PAIR = ("sgia_all", "invariance")
# Of replies to the task `changes`.
OF_EDITS = ("change_exact", "change_detected", "change_object", "change_factor", "change_value")
OF_REPLIES = (*OF_EDITS, "false_alarm", "unparsed")
ABSENT = -1


@dataclass(frozen=True)
class Truth:
    """Both frames' labels, each in its frame's order.

    Its flags run over the pair's objects: those of the before frame, and then any that are added.
    """

    before: Labels
    after: Labels
    # Where the frames differ in their objects or order: the place of each in the after frame.
    successors: tuple[int, ...] | None = None
    moved: tuple[int, ...] = ()  # the objects that change their place
    new_view: bool = False

    def align(self, before: NDArray[Any], after: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Both frames' arrays over the pair's objects. An absent one takes its other frame's."""
        if self.successors is None:
            return before, after
        added, both = after[self._added], np.concatenate([before, after])
        places = [i if j == ABSENT else len(before) + j for i, j in enumerate(self.successors)]
        return np.concatenate([before, added]), np.concatenate([both[places], added])

    def in_both(self, before: Flags, after: Flags) -> Flags:
        """Whether a flag holds in every frame that has the object."""
        return np.asarray(np.logical_and(*self.align(before, after)))

    @cached_property
    def _added(self) -> list[int]:
        known = range(len(self.after)) if self.successors is None else self.successors
        return [index for index in range(len(self.after)) if index not in known]

    @property
    def numbers_after(self) -> list[int]:
        """Where each object of the after frame is among the pair's objects."""
        places = [*(self.successors or range(len(self.before))), *self._added]
        return [places.index(index) for index in range(len(self.after))]

    @cached_property
    def added(self) -> Flags:
        return np.arange(len(self.before) + len(self._added)) >= len(self.before)

    @cached_property
    def removed(self) -> Flags:
        gone = [index for index, place in enumerate(self.successors or ()) if place == ABSENT]
        return self._flags(gone)

    @cached_property
    def kept(self) -> Flags:
        return ~(self.added | self.removed)

    @cached_property
    def changed(self) -> Flags:
        """[objects, factors]"""
        return np.asarray(np.not_equal(*self.align(self.before, self.after)))

    @cached_property
    def edited(self) -> Flags:
        """The objects that change an attribute, move, appear or go."""
        return np.asarray(self.changed.any(axis=1) | ~self.kept | self._flags(self.moved))

    @cached_property
    def changes_attributes(self) -> bool:
        return bool(self.changed.any())

    @cached_property
    def is_edit(self) -> bool:
        return self.new_view or bool(self.edited.any())

    def _flags(self, indices: Sequence[int]) -> Flags:
        return np.array([index in indices for index in range(len(self.added))])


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
