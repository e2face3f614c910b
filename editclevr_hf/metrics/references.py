"""The ground truth of a pair, and the suites that it counts towards, read from a dataset row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.metrics.inputs import PADDING, as_integer, as_records, class_id
from editclevr_hf.metrics.rows import Labels, Truth
from editclevr_hf.scenes.clevr import CLEVR, is_core_edit
from editclevr_hf.specs.pairs import EDIT_FACTORS, FRAMES, NO_EDIT

CORE_SUITES = {"atomic_id": "atomic_id_core", "cogent_ood": "cogent_ood_core"}


def field(row: Mapping[str, Any], name: str) -> Any:
    if row.get(name) is None:
        raise InputError("it is missing")
    return row[name]


def unpadded(objects: list[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    count = len(objects)
    while count and all(_is_padding(objects[count - 1].get(name)) for name in CLEVR.factors):
        count -= 1
    return objects[:count]


def _is_padding(label: Any) -> bool:
    return np.ndim(label) == 0 and bool(label == PADDING)


def read_labels(objects: list[Mapping[str, Any]]) -> Labels:
    ids = []
    for index, thing in enumerate(objects):
        for factor, names in CLEVR.factors.items():
            try:
                ids.append(class_id(field(thing, factor), names))
            except InputError as error:
                raise InputError(f"{factor} of object {index}: {error}") from None
    return np.array(ids, np.int64).reshape(len(objects), len(CLEVR.factors))


def read_truth(row: Mapping[str, Any]) -> Truth:
    labels = []
    for frame in FRAMES:
        with error_context(f"objects_{frame}"):
            objects = as_records(field(row, f"objects_{frame}"), CLEVR.factors)
            labels.append(read_labels(unpadded(objects)))
    before, after = labels
    if not len(before) or len(before) != len(after):
        raise InputError(f"objects_before has {len(before)} objects, objects_after {len(after)}")
    with error_context("edit_factor"):
        factor = class_id(field(row, "edit_factor"), EDIT_FACTORS)
    target, edit = -1, []
    if EDIT_FACTORS[factor] != NO_EDIT:
        with error_context("edited_object"):
            target = as_integer(field(row, "edited_object"))
            if not 0 <= target < len(before):
                raise InputError(f"there is no object {target} among {len(before)}")
        edit = [[target, factor]]
    if (changed := np.argwhere(before != after).tolist()) != edit:
        raise InputError(
            f"edit_factor and edited_object say that {_sites(edit)} changes, "
            f"but between objects_before and objects_after {_sites(changed)} does"
        )
    return Truth(before, after, target, factor if edit else -1)


def _sites(sites: list[list[int]]) -> str:
    return " and ".join(f"the {EDIT_FACTORS[f]} of object {i}" for i, f in sites) or "nothing"


def label_names(ids: Labels) -> dict[str, str]:
    return {factor: names[i] for (factor, names), i in zip(CLEVR.factors.items(), ids, strict=True)}


def suites_of(suite: str, truth: Truth) -> list[str]:
    """A row's own suite, and the core of that suite if it belongs there."""
    if suite in CORE_SUITES and truth.is_edit:
        before, after = (label_names(ids[truth.target]) for ids in (truth.before, truth.after))
        if is_core_edit(EDIT_FACTORS[truth.factor], before, after):
            return [suite, CORE_SUITES[suite]]
    return [suite]
