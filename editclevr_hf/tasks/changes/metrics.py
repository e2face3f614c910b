"""The metrics of replies that say what changed."""

from dataclasses import replace

from editclevr_hf.edits.registry import EDIT_KINDS
from editclevr_hf.scenes.edits import ADD, MOVE, REMOVE
from editclevr_hf.stats.metric import Metric, ResultRows
from editclevr_hf.tasks.asking.reply_task import UNPARSED
from editclevr_hf.tasks.pairs.summary import mostly_edits_every_object


def _kinds_of_edit(rows: ResultRows) -> set[str]:
    return {row["edit_factor"] for row in rows if row.get("change_exact") is not None}


def _has_one_kind_of_edit(rows: ResultRows) -> bool:
    """Say whether a fixed reply names the right attribute for every pair."""
    return len(_kinds_of_edit(rows)) == 1


def _has_one_new_value(rows: ResultRows) -> bool:
    """Say whether a fixed reply, such as "moved", names the right value for every pair."""
    graded = [name for name, kind in EDIT_KINDS.items() if kind.unit]
    kinds = _kinds_of_edit(rows)
    return any(kinds == {kind} for kind in (MOVE, ADD, REMOVE, *graded))


def _has_no_edit(rows: ResultRows) -> bool:
    """Say whether a model that never sees a change is always right."""
    return not _kinds_of_edit(rows)


METRICS = (
    Metric(
        "correct",
        "correct",
        "The reply is exactly right: it names every change and nothing else, or says that nothing "
        "changed where nothing did. Rank by this.",
        trivial_on=_has_no_edit,
        group="whole",
    ),
    Metric(
        "change_exact",
        "exact change",
        "The reply names every change, with its object, attribute and new value, and nothing else.",
        group="parts",
        counted=True,
    ),
    Metric(
        "change_f1",
        "change F1",
        "The F1 score of the single changes that the reply names, averaged over the pairs with an "
        "edit. A change counts if its object, attribute and new value are right.",
        proportion=False,
        group="whole",
    ),
    Metric(
        "change_detected",
        "detected",
        "The reply says that something changed. A model that always says so scores 1.",
        better=None,
        group="parts",
    ),
    Metric(
        "change_object",
        "right object",
        "It names exactly the objects that changed.",
        trivial_on=mostly_edits_every_object,
        group="parts",
    ),
    Metric(
        "change_factor",
        "right attribute",
        "It names exactly the attributes that changed, of whichever objects.",
        trivial_on=_has_one_kind_of_edit,
        group="parts",
    ),
    Metric(
        "change_value",
        "right value",
        "It names exactly those attributes and their new values.",
        trivial_on=_has_one_new_value,
        group="parts",
    ),
    Metric(
        "false_alarm",
        "false alarm",
        "No object changed, and the reply names a change. A model that never sees a change scores "
        "0, and so does one whose replies cannot be read.",
        better=None,
        group="whole",
        counted=True,
    ),
    replace(UNPARSED, group="whole"),
)
