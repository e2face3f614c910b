"""Find all the edits that a pair's split may have, on which its prompt depends."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import datasets

from editclevr_hf.data.inputs import as_records
from editclevr_hf.data.split_edits import stated_edits
from editclevr_hf.edits.attribute import ATTRIBUTE
from editclevr_hf.edits.registry import EDIT_KINDS
from editclevr_hf.errors import InputError
from editclevr_hf.scenes.edits import NO_EDIT
from editclevr_hf.scenes.world import Factors
from editclevr_hf.tasks.training.exercises import split_of

Row = Mapping[str, Any]
_ROWS_OF_A_STREAM = 100  # that are looked at, if it does not state its edits


@dataclass(frozen=True)
class PromptEdits:
    """The edits that a dataset states by split or suite, and the kinds seen in each suite."""

    stated: Mapping[str, tuple[str, ...]]
    seen: Mapping[str, set[str]]

    @classmethod
    def of(cls, rows: Any) -> "PromptEdits":
        """Read them from a `Dataset` or a stream in the default format, or from a list of rows."""
        if isinstance(rows, list):
            return cls({}, _kinds_by_suite(rows))
        stated = stated_edits(rows.info.description)
        if rows.column_names is not None:
            if "edits" not in rows.column_names:
                return cls(stated, {})
            columns = [name for name in ("suite", "edits") if name in rows.column_names]
            rows = rows.select_columns(columns)
        if isinstance(rows, datasets.IterableDataset):
            rows = [] if stated else itertools.islice(rows, _ROWS_OF_A_STREAM)
        return cls(stated, _kinds_by_suite(rows))

    def of_split(self, row: Row, factors: Factors) -> tuple[str, ...]:
        """Return the edits of a pair's split, as a spec names them."""
        suite = _suite_of(row)
        edits = self.stated.get(split_of(row)) or self.stated.get(suite)
        if edits is None:
            seen = self.seen.get(suite, {ATTRIBUTE})
            edits = tuple(kind for kind in EDIT_KINDS if kind in seen and kind != ATTRIBUTE)
            if ATTRIBUTE in seen:
                edits = (*factors, *edits)
        for kind in _kinds_in(row) - set(edits):
            # Adding its line to this prompt alone would give the answer away.
            if kind in EDIT_KINDS and EDIT_KINDS[kind].prompt_line:
                raise InputError(
                    f"the prompt of its suite does not say how to report the edit {kind}, which "
                    "the dataset neither states nor has in its first rows; call as_chat on each "
                    "suite before you join them"
                )
        return edits


def _suite_of(row: Row) -> str:
    return str(row.get("suite") or "")


def _kinds_in(row: Row) -> set[str]:
    """Return a pair's kinds of edit. As in `edits_for_prompt`, "none" marks any count but 1."""
    if row.get("edits") is None:
        return {ATTRIBUTE}
    kinds = [str(edit.get("kind") or ATTRIBUTE) for edit in as_records(row["edits"], ("kind",))]
    return set(kinds) if len(kinds) == 1 else {*kinds, NO_EDIT}


def _kinds_by_suite(rows: Iterable[Row]) -> dict[str, set[str]]:
    kinds: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        kinds[_suite_of(row)] |= _kinds_in(row)
    return dict(kinds)
