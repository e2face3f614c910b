"""Work out which types of object each split allows, from its patterns and conditions."""

from collections.abc import Mapping, Sequence

import numpy as np

from editclevr_hf.arguments import one_of
from editclevr_hf.errors import error_context
from editclevr_hf.scenes.split_types import SplitTypes, Types
from editclevr_hf.specs.sections import Condition, Pattern, Split
from editclevr_hf.specs.worlds import WorldSpec


def types_by_split(
    spec: WorldSpec, conditions: Mapping[str, Condition], splits: Mapping[str, Split]
) -> dict[str, SplitTypes]:
    """Return each split's allowed types, and the targets of its edits."""
    named: dict[str, Types] = {}
    for name, condition in conditions.items():
        with error_context(f"conditions.{name}"):
            named[name] = _allowed_by(spec, condition, named)
    types = {}
    for name, split in splits.items():
        with error_context(f"splits.{name}"):
            allowed = _allowed_by(spec, split, named)
            if split.condition:
                allowed &= named[one_of("condition", split.condition, named)]
            targets = _any_of(spec, split.target, named, patterns_within=allowed)
            targets &= ~_matching(spec, split.exclude)
            types[name] = SplitTypes(spec.full_world, allowed, targets)
    return types


def _allowed_by(spec: WorldSpec, condition: Condition, named: Mapping[str, Types]) -> Types:
    return _any_of(spec, condition.only, named) & ~_matching(spec, condition.exclude)


def _any_of(
    spec: WorldSpec,
    entries: Sequence[Pattern | str],
    named: Mapping[str, Types],
    patterns_within: Types | bool = True,
) -> Types:
    """Flag the types that match a pattern or a named condition. With no entry, all match."""
    patterns = [entry for entry in entries if not isinstance(entry, str)] if entries else [{}]
    found = _matching(spec, patterns) & patterns_within
    for entry in entries:
        if isinstance(entry, str):
            found |= named[one_of("condition", entry, named)]
    return found


def _matching(spec: WorldSpec, patterns: Sequence[Pattern]) -> Types:
    spec.check_patterns(patterns)
    found = np.zeros([len(values) for values in spec.factors.values()], bool)
    for pattern in patterns:
        along_each_axis = [
            [value in pattern.get(factor, values) for value in values]
            for factor, values in spec.factors.items()
        ]
        found[np.ix_(*along_each_axis)] = True
    return found
