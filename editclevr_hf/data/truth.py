"""The true labels of a pair, and what changes between its frames."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.scenes.edits import MOVE, NO_OBJECT, EditRecord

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
    # Where the frames differ in their objects or order: the place of each in the after frame.
    successors: tuple[int, ...] | None = None
    edits: tuple[EditRecord, ...] = ()

    def align(self, before: NDArray[Any], after: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        """Put both frames' arrays over the pair's objects. An absent one repeats its entry."""
        if self.successors is None:
            return before, after
        added, both = after[self._added], np.concatenate([before, after])
        places = [i if j == ABSENT else len(before) + j for i, j in enumerate(self.successors)]
        return np.concatenate([before, added]), np.concatenate([both[places], added])

    def in_both(self, before: Flags, after: Flags) -> Flags:
        """Flag the objects whose flag is set in every frame that has them."""
        return np.asarray(np.logical_and(*self.align(before, after)))

    @cached_property
    def _added(self) -> list[int]:
        """The places in the after frame of the objects that are added."""
        if self.successors is None:
            return []
        return [index for index in range(len(self.after)) if index not in self.successors]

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
        """[objects, factors]: whether the label differs between the frames."""
        return np.asarray(np.not_equal(*self.align(self.before, self.after)))

    @property
    def moved(self) -> tuple[int, ...]:
        """The objects that a move puts elsewhere."""
        return tuple(edit.object for edit in self.edits if edit.kind == MOVE)

    @property
    def new_view(self) -> bool:
        """Whether an edit is of the camera, and not of an object."""
        return any(edit.object == NO_OBJECT for edit in self.edits)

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
