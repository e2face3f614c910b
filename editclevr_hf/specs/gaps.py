"""Which suites of a spec are compared, to measure how a model generalises."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from editclevr_hf.scenes.edits import NO_EDIT

if TYPE_CHECKING:
    from editclevr_hf.specs.spec import Spec


def is_shifted(spec: "Spec", split: str) -> bool:
    """Tell whether a split is drawn from other types, or other numbers of objects, than `train`."""
    train = spec.train_split
    if train is None:
        return False
    other_types = spec.types[split].key != spec.types[train].key
    return other_types or spec.counts_of(split) != spec.counts_of(train)


def compared_suites(spec: "Spec") -> list[tuple[str, str]]:
    """Return the (familiar, shifted) pairs of suites whose scores are compared.

    Each shifted suite, or its core if it has one, is compared with the first suite that is drawn
    like `train` and has the same sort of edits. Where both have a core, those are compared too.
    """
    edited = [name for name in spec.test_splits if spec.edits_of(name) != (NO_EDIT,)]
    familiar_by_edits: dict[Hashable, str] = {}
    for name in edited:
        if not is_shifted(spec, name) and not spec.splits[name].distractor:
            familiar_by_edits.setdefault(_sort_of_edits(spec, name), name)
    pairs = []
    for name in edited:
        familiar = familiar_by_edits.get(_sort_of_edits(spec, name))
        if familiar is None or not is_shifted(spec, name):
            continue
        pairs.append((spec.suite_of(familiar), spec.cores.get(name, spec.suite_of(name))))
        if familiar in spec.cores and name in spec.cores:
            pairs.append((spec.cores[familiar], spec.cores[name]))
    return pairs


def _sort_of_edits(spec: "Spec", split: str) -> Hashable:
    """Return the number of a split's edits, their kinds that are not factors, and their sizes."""
    kinds = frozenset(spec.edits_of(split)) - {*spec.factors, NO_EDIT}
    keys = spec.splits[split]
    return keys.edits_per_pair, kinds, keys.amount, keys.orbit
