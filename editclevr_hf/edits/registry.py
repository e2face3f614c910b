"""The kinds of edit that this process knows, by name."""

import re
from collections.abc import Collection

from editclevr_hf.edits.add import AddKind
from editclevr_hf.edits.attribute import ATTRIBUTE, AttributeKind
from editclevr_hf.edits.draft import SplitPlan
from editclevr_hf.edits.graded import GradedKind
from editclevr_hf.edits.hue import HueKind
from editclevr_hf.edits.kind import EditKind, Records
from editclevr_hf.edits.move import MoveKind
from editclevr_hf.edits.none import NoEditKind
from editclevr_hf.edits.remove import RemoveKind
from editclevr_hf.edits.scale import ScaleKind
from editclevr_hf.edits.shift import ShiftKind
from editclevr_hf.edits.swap import SwapKind
from editclevr_hf.edits.turn import TurnKind
from editclevr_hf.edits.viewpoint import ViewpointKind
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import NO_EDIT, EditRecord

# In the order in which a sentence tells them. A swap is looked for before single attributes.
_BUILT_IN = (
    SwapKind,
    AttributeKind,
    HueKind,
    ScaleKind,
    ShiftKind,
    TurnKind,
    MoveKind,
    AddKind,
    RemoveKind,
    ViewpointKind,
    NoEditKind,
)
BUILT_IN_KINDS = tuple(kind.name for kind in _BUILT_IN)

EDIT_KINDS: dict[str, EditKind] = {kind.name: kind() for kind in _BUILT_IN}
# The tags of every kind, with their titles in a report.
EDIT_TAGS = {tag: title for kind in EDIT_KINDS.values() for tag, title in kind.tag_titles.items()}

HOW_TO_REGISTER = (
    "If it is a kind of your own, first pass it to editclevr_hf.edits.registry.register_edit"
)


def register_edit(kind: EditKind) -> None:
    """Let specs and rows name a new kind of edit.

    A spec takes it along to any worker, which must be able to import the kind's module, unless
    that is the running script.
    """
    if not isinstance(kind, EditKind):
        raise InputError(f"register_edit takes an instance of an EditKind, not {kind!r:.60}")
    if not re.fullmatch(r"[a-z][a-z0-9_]*", kind.name):
        raise InputError(f"an edit's name is a word in lower case, not {kind.name!r:.60}")
    if kind.name in BUILT_IN_KINDS:
        raise InputError(f"{kind.name} is a built-in edit; choose another name")
    EDIT_KINDS[kind.name] = kind
    EDIT_TAGS.update(kind.tag_titles)


def kind_named(name: str) -> EditKind:
    """Return the kind that a record names."""
    if name not in EDIT_KINDS:
        known = ", ".join(EDIT_KINDS)
        raise InputError(f"unknown kind {name!r:.60}; the choices are: {known}. {HOW_TO_REGISTER}")
    return EDIT_KINDS[name]


def kind_in_spec(edit: str, factors: Collection[str]) -> EditKind:
    """Return the kind of an entry of a spec's `edits`, where a factor stands for its edit."""
    return kind_named(ATTRIBUTE if edit in factors else edit)


def graded_kinds(plan: SplitPlan) -> list[GradedKind]:
    """Return those of a split's kinds of edit that are graded."""
    kinds = [kind_in_spec(edit, plan.types.factors) for edit in plan.edits]
    return [kind for kind in kinds if isinstance(kind, GradedKind)]


def grouped_by_kind(records: Records) -> list[tuple[EditKind, list[EditRecord]]]:
    """Give each of a pair's records to the first kind that selects it."""
    if not records:
        return [(EDIT_KINDS[NO_EDIT], [])]
    groups, left = [], list(records)
    for kind in EDIT_KINDS.values():
        selected = kind.select(left)
        if selected:
            groups.append((kind, selected))
            left = [record for record in left if record not in selected]
    return groups
