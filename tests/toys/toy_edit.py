"""A kind of edit from outside the package: an object gets darker, by a percentage."""

from dataclasses import dataclass, replace
from types import MappingProxyType

from editclevr_hf.edits.draft import Drawn
from editclevr_hf.edits.kind import EditKind, band
from editclevr_hf.edits.registry import register_edit
from editclevr_hf.edits.wording import Clause
from editclevr_hf.scenes.edits import Edit, EditRecord


@dataclass(frozen=True)
class Dim(Edit):
    object: int
    percent: float

    def apply(self, scene):
        return scene.adjusted(self.object, self.darkened)

    def darkened(self, body):
        color = tuple(value * (1 - self.percent / 100) for value in body.material.color)
        return replace(body, material=replace(body.material, color=color, gloss_color=color))

    def record(self, scene):
        return EditRecord("dim", self.object, "brightness", "full", "darker", self.percent)


class DimKind(EditKind):
    name = "dim"
    default_amount = (20, 80)
    blurred_factor = "color"
    tag_titles = MappingProxyType({"dimming": "per cent darker"})
    prompt_line = (
        'For an object that got darker, "attribute" is "brightness" and "new_value" is "darker".'
    )

    def draw(self, draft, edit):
        percent = draft.log_uniform(*self.amount_range(draft.plan))
        return Drawn((Dim(draft.choose_target(), percent),))

    def restore(self, record, after):
        return Dim(record.object, record.amount)

    def tags(self, records):
        return {"dimming": band(max(record.amount for record in records), 20)}

    def claim(self, record):
        return "brightness", "darker"

    def describe(self, record, object_name):
        return f"dim the {object_name} by {record.amount:.0f}%"

    def clauses(self, records, scene, refer):
        instructions = ("dim {it} by {percent}%", "make {it} {percent}% darker")
        captions = ("{it} got {percent}% darker",)
        clauses = []
        for record in records:
            gaps = {"it": refer(record.object), "percent": f"{record.amount:.0f}"}
            clauses.append(Clause(instructions, captions, gaps))
        return clauses


def register():
    register_edit(DimKind())
