"""`EditKind`: all that the package needs to know about one kind of edit."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from editclevr_hf.edits.draft import Draft, Drawn, SplitPlan
from editclevr_hf.edits.wording import Clause, EditedScene, Refer
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import Edit, EditRecord, Pair
from editclevr_hf.scenes.scene import Scene

Records = Sequence[EditRecord]
TOLERANCE = 1e-4  # of lengths and angles that have been stored or rounded


class EditKind(ABC):
    """A kind of edit, from the spec that asks for it to the reply that reports it.

    Its `Edit` class applies it and records it. In `tags`, `claim` and `clauses`, a record's
    `object` is an index into the pair's objects; elsewhere it is an id.
    """

    name: str  # in a spec's `edits`, and as a record's `kind`
    # If it is drawn by an amount: the range for a split that states no `amount`.
    default_amount: tuple[float, float] | None = None
    # If it is graded, so that a model has a threshold for it: the unit of `record.amount`,
    # such as "degrees of hue".
    unit: str | None = None
    # The factor whose value an edit keeps in name, but may make untrue to the eye.
    blurred_factor: str | None = None
    name_fits_up_to = math.inf  # the amount beyond which a reply may call that value otherwise
    displaces = False  # whether a graded edit takes the object off its place
    objects_edited = 1  # by one edit of this kind
    count_change = 0  # how many more objects the after frame has
    tag_titles: Mapping[str, str] = MappingProxyType({})  # of the keys that `tags` returns
    # A line that tells a vision-language model how to report it, if the prompt does not already.
    prompt_line = ""

    # Planning

    def require_possible(self, plan: SplitPlan, edit: str) -> None:
        """Raise an `InputError` if no pair of the split could have this edit."""
        if not plan.types.targets.any():
            raise InputError(f"no allowed type is a target, so there is nothing to {edit}")

    @abstractmethod
    def draw(self, draft: Draft, edit: str) -> Drawn:
        """Draw the edit that the spec calls `edit`. The layout will suit both frames."""

    def finish(self, draft: Draft, drawn: Drawn, pair: Pair) -> Pair | None:
        """Add what depends on the objects' places. Return None to ask for another layout."""
        return pair

    def amount_range(self, plan: SplitPlan) -> tuple[float, float]:
        """Return the least and the most amount in a split."""
        amount = plan.amount or self.default_amount
        if amount is None:
            raise TypeError(f"the edit {self.name} has no default_amount")
        return amount

    # Reading a row

    @abstractmethod
    def restore(self, record: EditRecord, after: Scene) -> Edit:
        """Return the edit that made a record. `after` is the after frame, as the row stores it."""

    def select(self, records: Records) -> list[EditRecord]:
        """Return those of a pair's records that are of this kind."""
        return [record for record in records if record.kind == self.name]

    def name_in_spec(self, records: Records) -> str:
        """Return the entry of a spec's `edits` that gives such records."""
        return self.name

    # Validating

    def accepts(self, records: Records, plan: SplitPlan) -> bool:
        """Tell whether drawing this kind in the split could give just these records."""
        return len(records) == 1 and records[0].kind == self.name

    def faults(self, pair: Pair, records: Records, plan: SplitPlan) -> Iterator[str]:
        """Yield each rule of this kind that a stored pair breaks."""
        if self.default_amount is None:
            return
        least, most = self.amount_range(plan)
        for record in records:
            if not least - TOLERANCE <= record.amount <= most + TOLERANCE:
                yield f"its amount is {record.amount:g}, not {least:g} to {most:g}"

    # Scoring

    def tags(self, records: Records) -> dict[str, str]:
        """Return the groups that the pair falls in, by which results are broken down."""
        return {}

    @abstractmethod
    def claim(self, record: EditRecord) -> tuple[str, str] | None:
        """Return the `attribute` and `new_value` of a right reply, or None if it names neither."""

    # Wording

    @abstractmethod
    def describe(self, record: EditRecord, object_name: str) -> str:
        """Describe the edit in a few words, for a contact sheet."""

    @abstractmethod
    def clauses(self, records: Records, scene: EditedScene, refer: Refer) -> list[Clause]:
        """Word this kind's records, for `with_text`."""


def band(value: float, width: int) -> str:
    """Name the band of this width that holds a value, such as "20 to 30"."""
    start = int(value // width) * width
    return f"{start} to {start + width}"


def require_two_objects(plan: SplitPlan, edit: str) -> None:
    if plan.counts[0] < 2:
        raise InputError(f"a {edit} needs two objects, and a scene may have one")
