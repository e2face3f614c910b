"""Nothing changes. Such a pair has no record, and shows how still a model keeps."""

from dataclasses import replace

import numpy as np

from editclevr_hf.edits.draft import Draft, Drawn, SplitPlan
from editclevr_hf.edits.kind import EditKind, Records
from editclevr_hf.edits.wording import Clause, EditedScene, Refer
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import NO_EDIT, Edit, EditRecord, Pair
from editclevr_hf.scenes.scene import Scene

_CAMERA_JITTER, _LIGHT_JITTER = 0.075, 0.15


def with_jitter(pair: Pair, rng: np.random.RandomState) -> Pair:
    """Move the lights a little in the after frame, and the camera unless an edit moves it."""
    studio = pair.after.studio
    camera_jitter = _CAMERA_JITTER if studio.camera == pair.before.studio.camera else 0
    return replace(pair, studio_after=studio.jittered(rng, camera_jitter, _LIGHT_JITTER))


class NoEditKind(EditKind):
    name = NO_EDIT
    objects_edited = 0

    def require_possible(self, plan: SplitPlan, edit: str) -> None:
        """Allow any split, since no object changes."""

    def draw(self, draft: Draft, edit: str) -> Drawn:
        return Drawn()

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        raise InputError("a pair without an edit has no entry in `edits`")

    def accepts(self, records: Records, plan: SplitPlan) -> bool:
        return not records

    def claim(self, record: EditRecord) -> None:
        """Claim nothing: a right reply is an empty list."""

    def describe(self, record: EditRecord, object_name: str) -> str:
        return "no edit"

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        instructions = ("leave the scene as it is", "change nothing", "keep every object as it is")
        captions = ("nothing changed", "there is no change", "the scenes are the same")
        return [Clause(instructions, captions)]
