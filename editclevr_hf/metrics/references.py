"""The ground truth of a pair, and the suites that it counts towards, read from a dataset row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.metrics.inputs import PADDING, as_integer, as_records, class_id
from editclevr_hf.metrics.rows import Labels, Truth
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.world import Attributes, Factors
from editclevr_hf.specs.spec import PAIRS, built_in
from editclevr_hf.specs.worlds import MAX_COLORS, WORLDS, Vocabulary, world_from_json

Row = Mapping[str, Any]

_UNNAMED = tuple(map(str, range(2 * MAX_COLORS)))


def declared_vocabulary(features: Any) -> Vocabulary | None:
    """That of a dataset whose objects' factors are `ClassLabel`s."""
    objects = features.get("objects_before") if isinstance(features, Mapping) else None
    fields = getattr(objects, "feature", objects)
    labels: dict[str, Any] = (
        {k: getattr(v, "feature", v) for k, v in fields.items()}
        if isinstance(fields, Mapping)
        else {}
    )
    factors = {
        k: tuple(n.strip().lower() for n in v.names)
        for k, v in labels.items()
        if hasattr(v, "names")
    }
    usual = built_in(PAIRS).vocabulary
    if not factors:
        return None
    return usual if factors == usual.factors else Vocabulary(factors)


def vocabulary_of(row: Row, declared: Vocabulary | None = None) -> Vocabulary:
    """A row of a user's spec says it in `world`. Any other has its dataset's, or EditCLEVR's."""
    if row.get("world"):
        return world_from_json(str(row["world"])).vocabulary
    objects = row.get("objects_before")
    first = (
        objects[0] if isinstance(objects, list | tuple | np.ndarray) and len(objects) else objects
    )
    if not declared and isinstance(first, Mapping) and {"id", "bbox", "visibility"} <= set(first):
        # Of a user's spec, without its `world`: the ids still compare, but names would be guesses.
        for world in WORLDS.values():
            if set(world.factors) <= set(first) and not isinstance(first["shape"], str):
                return Vocabulary(dict.fromkeys(world.factors, _UNNAMED))
    return declared or built_in(PAIRS).vocabulary


def field(row: Row, name: str) -> Any:
    if row.get(name) is None:
        raise InputError("it is missing")
    return row[name]


def unpadded(objects: list[Row], factors: Factors) -> list[Row]:
    count = len(objects)
    while count and all(_is_padding(objects[count - 1].get(name)) for name in factors):
        count -= 1
    return objects[:count]


def _is_padding(label: Any) -> bool:
    return np.ndim(label) == 0 and bool(label == PADDING)


def read_labels(objects: list[Row], factors: Factors) -> Labels:
    ids = []
    for index, thing in enumerate(objects):
        for factor, names in factors.items():
            try:
                if names is _UNNAMED and isinstance(thing.get(factor), str):
                    raise InputError("names need the references' column `world`; or give class ids")
                ids.append(class_id(field(thing, factor), names))
            except InputError as error:
                raise InputError(f"{factor} of object {index}: {error}") from None
    return np.array(ids, np.int64).reshape(len(objects), len(factors))


def read_truth(row: Row, vocabulary: Vocabulary) -> Truth:
    labels, factors = [], vocabulary.factors
    for frame in FRAMES:
        with error_context(f"objects_{frame}"):
            objects = as_records(field(row, f"objects_{frame}"), factors)
            labels.append(read_labels(unpadded(objects, factors), factors))
    before, after = labels
    if not len(before) or len(before) != len(after):
        raise InputError(f"objects_before has {len(before)} objects, objects_after {len(after)}")
    truth, names = Truth(before, after), vocabulary.edit_factors
    with error_context("edit_factor"):
        factor = class_id(field(row, "edit_factor"), names)
    stated, source = [], "edit_factor and edited_object say"
    if factor < len(factors):
        with error_context("edited_object"):
            target = as_integer(field(row, "edited_object"))
            if not 0 <= target < len(before):
                raise InputError(f"there is no object {target} among {len(before)}")
        stated = [[target, factor]]
    changed = np.argwhere(truth.changed).tolist()
    if row.get("edits") is not None and stated and stated[0] in changed:
        with error_context("edits"):
            edits, source = as_records(row["edits"], ("object", "factor")), "edits says"
            stated = sorted(
                [as_integer(field(one, "object")), class_id(field(one, "factor"), names)]
                for one in edits
            )
    if changed != stated:
        raise InputError(
            f"{source} that {_sites(stated, names)} changes, "
            f"but between objects_before and objects_after {_sites(changed, names)} does"
        )
    return truth


def _sites(sites: list[list[int]], names: tuple[str, ...]) -> str:
    return " and ".join(f"the {names[f]} of object {i}" for i, f in sites) or "nothing"


def label_names(ids: Labels, vocabulary: Vocabulary) -> Attributes:
    return vocabulary.attributes_of(dict(zip(vocabulary.factors, ids.tolist(), strict=True)))


def suites_of(suite: str, truth: Truth, vocabulary: Vocabulary) -> list[str]:
    """A row's own suite, and the core of that suite if it belongs there."""
    if core := vocabulary.core_of(suite):
        kinds = (
            [label_names(ids, vocabulary) for ids in labels[truth.edited]]
            for labels in (truth.before, truth.after)
        )
        if vocabulary.is_core(*kinds):
            return [suite, core]
    return [suite]
