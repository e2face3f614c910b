"""The true labels of a pair, and what changes between its frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Labels = NDArray[np.int64]  # [objects, factors] class ids
Flags = NDArray[np.bool_]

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
