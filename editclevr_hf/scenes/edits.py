"""What every edit is, and the pair of scenes that edits make. The kinds are in `edits/`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.studio import Studio

FRAMES = ("before", "after")
NO_EDIT = "none"
MOVE, ADD, REMOVE, SWAP = "move", "add", "remove", "swap"
NO_OBJECT = -1


@dataclass(frozen=True)
class EditRecord:
    """What a row says of one edit: an entry of its column `edits`."""

    kind: str
    object: int = NO_OBJECT
    factor: str = NO_EDIT
    old_value: str = NO_EDIT
    new_value: str = NO_EDIT
    amount: float = 0.0  # in the kind's own unit, without a sign; 0 if the kind has none


class Edit(ABC):
    """One change to a scene. Subclasses are frozen dataclasses, and name their object by id."""

    object: int

    @abstractmethod
    def apply(self, scene: Scene) -> Scene:
        """Return the edited scene."""

    @abstractmethod
    def record(self, scene: Scene) -> EditRecord:
        """Say what the edit does to this scene."""

    def with_ids(self, new_ids: Sequence[int]) -> Self:
        """Return the same edit for a scene in which object `i` has the id `new_ids[i]`."""
        if self.object == NO_OBJECT:
            return self
        return replace(self, object=new_ids[self.object])  # type: ignore[type-var]


@dataclass(frozen=True)
class Pair:
    """A scene and its edits. `after` is the scene that they make.

    Args:
        before: A scene, as from `Spec.scene`.
        edits: Applied in order. There may be none.
        seeds: Of each frame's render noise. Equal seeds share it.
        studio_after: A slightly moved camera and lights, which count as no edit.
    """

    before: Scene
    edits: tuple[Edit, ...] = ()
    seeds: tuple[int, int] = (0, 0)
    studio_after: Studio | None = None

    @cached_property
    def after(self) -> Scene:
        scene = self.before
        for edit in self.edits:
            scene = edit.apply(scene)
        return replace(scene, studio=self.studio_after or scene.studio)

    def records(self) -> list[EditRecord]:
        """Say what each edit does to the scene that the earlier ones leave."""
        scene, records = self.before, []
        for edit in self.edits:
            records.append(edit.record(scene))
            scene = edit.apply(scene)
        return records

    def first_idle_edit(self) -> Edit | None:
        """Return the first edit that leaves the scene as it is, if there is one."""
        scene = self.before
        for edit in self.edits:
            edited = edit.apply(scene)
            if edited == scene:
                return edit
            scene = edited
        return None
