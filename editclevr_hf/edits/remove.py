"""An object disappears."""

from dataclasses import dataclass, replace

from editclevr_hf.edits.draft import Draft, Drawn
from editclevr_hf.edits.kind import EditKind, Records
from editclevr_hf.edits.wording import Clause, EditedScene, Refer
from editclevr_hf.scenes.edits import REMOVE, Edit, EditRecord, Pair
from editclevr_hf.scenes.scene import Scene
from editclevr_hf.scenes.world import name_of

PRESENCE, REMOVED = "presence", "removed"


@dataclass(frozen=True)
class Remove(Edit):
    """Take an object out of the scene.

    Args:
        object: The object's id.
    """

    object: int

    def apply(self, scene: Scene) -> Scene:
        gone = scene.object_with(self.object)
        return replace(scene, objects=tuple(thing for thing in scene.objects if thing is not gone))

    def record(self, scene: Scene) -> EditRecord:
        name = name_of(scene.object_with(self.object).attributes)
        return EditRecord(REMOVE, self.object, old_value=name)


class RemoveKind(EditKind):
    name = REMOVE
    count_change = -1

    def draw(self, draft: Draft, edit: str) -> Drawn:
        return Drawn(target=draft.choose_target())

    def finish(self, draft: Draft, drawn: Drawn, pair: Pair) -> Pair:
        return replace(pair, edits=(*pair.edits, Remove(drawn.target)))

    def restore(self, record: EditRecord, after: Scene) -> Edit:
        return Remove(record.object)

    def claim(self, record: EditRecord) -> tuple[str, str]:
        return PRESENCE, REMOVED

    def describe(self, record: EditRecord, object_name: str) -> str:
        return f"remove the {object_name}"

    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        instructions = ("remove {it}", "take {it} away", "delete {it}")
        captions = ("{it} is gone", "{it} was removed", "{it} disappeared")
        removed = sorted(record.object for record in records)
        return [Clause(instructions, captions, {"it": refer(index)}) for index in removed]
