"""Work out which types of object each split allows, from its patterns and conditions."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from editclevr_hf.arguments import one_of
from editclevr_hf.errors import error_context
from editclevr_hf.scenes.split_types import SplitTypes, Types
from editclevr_hf.specs.old_manifests import frozen_spec
from editclevr_hf.specs.sections import Condition, Pattern
from editclevr_hf.specs.worlds import WorldSpec

if TYPE_CHECKING:
    from editclevr_hf.specs.spec import Spec

# For each world, the benchmark whose conditions any spec of that world may name.
_CONDITIONS_OF_WORLD = {"clevr": "editclevr", "clevrtex": "clevrtex"}


@cache
def conditions_of(world: str) -> dict[str, Condition]:
    """Return the conditions that any spec of this world may name, a stored one too."""
    if world not in _CONDITIONS_OF_WORLD:
        return {}
    tables = frozen_spec(_CONDITIONS_OF_WORLD[world])["conditions"]
    return {name: Condition(**table) for name, table in tables.items()}


def types_by_split(spec: "Spec") -> dict[str, SplitTypes]:
    """Return each split's allowed types, and the targets of its edits."""
    named = _named_types(spec)
    types = {}
    for name, split in spec.splits.items():
        with error_context(f"splits.{name}"):
            allowed = _allowed_by(spec, split, named)
            if split.condition:
                allowed &= named[one_of("condition", split.condition, named)]
            targets = _any_of(spec, split.target, named, patterns_within=allowed)
            targets &= ~_matching(spec, split.exclude)
            if split.target and not targets.any():
                # The target is what the split holds out, so only an edit makes such an object.
                targets = _any_of(spec, split.target, named)
            types[name] = SplitTypes(spec.full_world, allowed, targets)
    return types


def excluded_targets(spec: "Spec", split: str) -> list[Pattern | str]:
    """List the entries of a split's `target` that no edit can make."""
    entries, targets = spec.splits[split].target, spec.types[split].targets
    if not entries:
        return []
    named = _named_types(spec)
    return [entry for entry in entries if not (_any_of(spec, [entry], named) & targets).any()]


def _named_types(spec: "Spec") -> dict[str, Types]:
    """Flag the types of each condition."""
    named: dict[str, Types] = {}
    for name, condition in (conditions_of(spec.world) | spec.conditions).items():
        with error_context(f"conditions.{name}"):
            named[name] = _allowed_by(spec, condition, named)
    return named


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
