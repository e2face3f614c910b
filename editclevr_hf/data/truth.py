"""The true labels of a pair, and what changes between its frames."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.edits import MOVE, EditRecord

Labels = NDArray[np.int64]  # [objects, factors] class ids
Flags = NDArray[np.bool_]

ABSENT = -1


@dataclass(frozen=True)
class Truth:
    """Both frames' labels, each in its frame's order, and the pair's edits.

    Its flags run over the pair's objects: those of the before frame, and then any that are added.
    An edit's `object` is an index into those.
    """

    before: Labels
    after: Labels
    # For each object of the before frame, its index in the after frame, or ABSENT. None if both
    # frames list the same objects in the same order.
    successors: tuple[int, ...] | None = None
    edits: tuple[EditRecord, ...] = ()

    def align(self, before: NDArray[Any], after: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Reorder an array of each frame, to give both an entry for each of the pair's objects.

        An object that is in one frame only gets that frame's entry in both.
        """
        if self.successors is None:
            return before, after
        added = after[self._indices_of_added]
        both = np.concatenate([before, after])
        places = [i if j == ABSENT else len(before) + j for i, j in enumerate(self.successors)]
        return np.concatenate([before, added]), np.concatenate([both[places], added])

    def in_both(self, before: Flags, after: Flags) -> Flags:
        """Flag the objects whose flag is set in every frame that has them."""
        return np.asarray(np.logical_and(*self.align(before, after)))

    @cached_property
    def _indices_of_added(self) -> list[int]:
        """The places in the after frame of the objects that are added."""
        if self.successors is None:
            return []
        return [index for index in range(len(self.after)) if index not in self.successors]

    @property
    def numbers_after(self) -> list[int]:
        """Where each object of the after frame is among the pair's objects."""
        places = [*(self.successors or range(len(self.before))), *self._indices_of_added]
        return [places.index(index) for index in range(len(self.after))]

    @cached_property
    def added(self) -> Flags:
        return np.arange(len(self.before) + len(self._indices_of_added)) >= len(self.before)

    @cached_property
    def removed(self) -> Flags:
        gone = [index for index, place in enumerate(self.successors or ()) if place == ABSENT]
        return self._flags(gone)

    @cached_property
    def kept(self) -> Flags:
        return ~(self.added | self.removed)

    @cached_property
    def changed(self) -> Flags:
        """[objects, factors]: whether the label differs between the frames."""
        return np.asarray(np.not_equal(*self.align(self.before, self.after)))

    @property
    def moved(self) -> tuple[int, ...]:
        """The objects that a move puts elsewhere."""
        return tuple(edit.object for edit in self.edits if edit.kind == MOVE)

    @cached_property
    def edited(self) -> Flags:
        """The objects that any edit touches."""
        named = self._flags([edit.object for edit in self.edits])
        return np.asarray(self.changed.any(axis=1) | ~self.kept | named)

    @cached_property
    def changes_attributes(self) -> bool:
        return bool(self.changed.any())

    @cached_property
    def is_edit(self) -> bool:
        return bool(self.edits) or bool(self.edited.any())

    def _flags(self, indices: Collection[int]) -> Flags:
        return np.array([index in indices for index in range(len(self.added))])
