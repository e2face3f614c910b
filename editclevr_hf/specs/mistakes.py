"""Find what a spec's author cannot have meant: names that refer to nothing, or that collide.

Such a spec can still be built, and a stored one may be like this. So these checks run only when a
user passes a spec, and `checks.py` holds those that every spec must pass.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from editclevr_hf.arguments import one_of
from editclevr_hf.errors import InputError
from editclevr_hf.progress import logger
from editclevr_hf.specs.object_types import conditions_of, excluded_targets
from editclevr_hf.specs.old_manifests import frozen_spec
from editclevr_hf.specs.sections import Condition, Core, Pattern, Split

if TYPE_CHECKING:
    from editclevr_hf.specs.spec import Spec

_KEYS_OF_IMAGE_SPLITS = ("size", "objects", "exclude", "only", "condition", "suite", "role")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


def require_no_mistakes(spec: "Spec", stored: "Spec | None" = None) -> None:
    """Refuse a spec for its first mistake. Those of a folder's `stored` spec have to stay."""
    kept = set(_mistakes(stored)) if stored else set()
    for mistake in _mistakes(spec):
        if mistake not in kept:
            raise InputError(mistake)


def warn_of_unread_values(spec: "Spec") -> None:
    """Name each value that a split shows and the probes, which see before frames, never do."""
    if not spec.has_pairs or spec.train_split is None:
        return
    train = spec.train_split
    learned = {entry for kind in spec.types[train].world.types for entry in kind.items()}
    splits_by_value: dict[tuple[str, str], list[str]] = {}
    for name, types in spec.types.items():
        for entry in sorted(types.values() - learned):
            splits_by_value.setdefault(entry, []).append(name)
    for (factor, value), names in splits_by_value.items():
        if train in names:
            logger.warning(
                f"{train} shows the {factor} {value} only after an edit. Probes are fitted on "
                "the before frames, so none can read it."
            )
        else:
            logger.warning(
                f"{', '.join(names)} shows the {factor} {value}, which {train} never shows and no "
                "probe can read."
            )


def _mistakes(spec: "Spec") -> Iterator[str]:
    yield from _colliding_names(spec)
    if not spec.has_pairs:
        yield from _mistakes_of_questions(spec)
    # A copy of a built-in spec may keep its core and conditions, and drop what they speak of.
    if spec.core and spec.core != Core(**frozen_spec("editclevr")["core"]):
        yield from _mistakes_of_core(spec, spec.core)
    for name, condition in spec.conditions.items():
        if condition != conditions_of(spec.world).get(name):
            yield from _absent_values(spec, f"conditions.{name}", _entries(condition))
    for name, split in spec.splits.items():
        yield from _absent_values(spec, f"splits.{name}", [*_entries(split), *split.target])
        for target in excluded_targets(spec, name):
            yield (
                f"splits.{name}: the split allows none of the target {target}, so edits would only "
                "make its other targets. Give that target a split of its own"
            )


def _colliding_names(spec: "Spec") -> Iterator[str]:
    for name in spec.splits:
        suite = spec.suite_of(name)
        place = f"splits.{name}"
        if _WINDOWS_DEVICE.fullmatch(name) or _WINDOWS_DEVICE.fullmatch(suite):
            yield f"{place}: Windows keeps this name for a device, and could not store its folder"
        if spec.role_of(name) != "test":
            continue
        if suite in ("train", "val"):
            yield f"{place}: a test suite cannot be called {suite}, which names the {suite} split"
        elif suite != name and suite in spec.splits:
            yield f"{place}: its suite {suite} has the name of another split"
    in_configs = Counter((spec.suite_of(name), spec.role_of(name)) for name in spec.splits)
    for (suite, role), count in in_configs.items():
        if count > 1:
            yield f"two splits are the {role} split of the suite {suite}"


def _mistakes_of_core(spec: "Spec", core: Core) -> Iterator[str]:
    if not core.suites or not core.edits:
        yield "core: it needs both `suites` and `edits`, or no pair belongs to it"
    test_suites = [spec.suite_of(name) for name in spec.test_splits]
    for suite in core.suites:
        if suite not in test_suites:
            try:
                one_of("test suite", suite, test_suites)
            except InputError as error:
                yield f"core: {error}"
    yield from _absent_values(spec, "core", core.objects)


def _entries(condition: Condition) -> list[Pattern | str]:
    return [*condition.exclude, *condition.only]


def _absent_values(spec: "Spec", place: str, entries: Iterable[Pattern | str]) -> Iterator[str]:
    """Name the values in some patterns that the world has, but this spec's objects do not."""
    patterns = [entry for entry in entries if not isinstance(entry, str)]
    for pattern in patterns:
        for factor, values in pattern.items():
            for value in values:
                if value not in spec.factors[factor]:
                    yield f"{place}: no object can be {value}; list it under [factors], in {factor}"


def _mistakes_of_questions(spec: "Spec") -> Iterator[str]:
    for key in ("core", "passes"):
        if getattr(spec, key):
            yield f"{key}: it is for pairs, and this spec has questions about single images"
    for name, split in spec.splits.items():
        for key, field in Split.model_fields.items():
            if key not in _KEYS_OF_IMAGE_SPLITS and getattr(split, key) != field.default:
                yield f"splits.{name}: {key} is for pairs, and this spec has single images"
    values = [value for names in spec.factors.values() for value in names]
    for value, count in Counter([*values, "yes", "no"]).items():
        if count > 1 or value.isdecimal() or "," in value:
            yield f"factors: the answer {value} could not be told from others; rename that value"
