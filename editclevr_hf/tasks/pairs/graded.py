"""Graded pairs: one object changes by a stated amount, and the question is which."""

from dataclasses import dataclass

from editclevr_hf.data.source import Source
from editclevr_hf.data.truth import Truth
from editclevr_hf.edits.registry import kind_named
from editclevr_hf.scenes.edits import NO_OBJECT
from editclevr_hf.specs.spec import EDITCLEVR


@dataclass(frozen=True)
class GradedEdit:
    """The one edit of a graded pair."""

    kind: str
    unit: str
    object: int  # its index in both frames
    amount: float  # without a sign
    chance: float  # that a guess names the object

    @property
    def is_trial(self) -> bool:
        """Whether it says anything about a threshold. Any guess is right in a scene of one."""
        return self.chance < 1 and self.amount > 0


def goes_without_probes(source: Source) -> bool:
    """Tell whether data that can have no probes still gets the figures that need none.

    That holds for pairs in memory, and for a spec without a train split that has a graded suite.
    """
    if source.in_memory:
        return True
    spec = source.manifest.spec(EDITCLEVR)
    return spec.train_split is None and any(map(spec.asks_which_object, spec.test_splits))


def graded_edit(truth: Truth) -> GradedEdit | None:
    """Return a pair's graded edit, unless it has none or any other object is edited too."""
    records = [record for record in truth.edits if record.object != NO_OBJECT]
    if len(records) != 1 or truth.successors is not None:
        return None
    [record] = records
    unit = kind_named(record.kind).unit
    if unit is None:
        return None
    return GradedEdit(record.kind, unit, record.object, abs(record.amount), 1 / len(truth.before))
