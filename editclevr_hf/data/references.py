"""The ground truth of a pair, and the suites that it counts towards, read from a dataset row."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from editclevr_hf.data.inputs import PADDING, as_integer, as_records, class_id, field
from editclevr_hf.data.old_rows import are_standard, is_standard
from editclevr_hf.data.reference_edits import read_edits
from editclevr_hf.data.truth import ABSENT, Labels, Truth
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.world import Attributes, Factors
from editclevr_hf.specs.spec import EDITCLEVR, built_in
from editclevr_hf.specs.worlds import MAX_COLORS, WORLDS, Vocabulary, world_from_json

Row = Mapping[str, Any]

# Stands for the values of a factor whose names are not known.
_UNNAMED = tuple(map(str, range(2 * MAX_COLORS)))


def declared_vocabulary(features: Any) -> Vocabulary | None:
    """Return the vocabulary of a dataset whose objects' factors are `ClassLabel`s."""
    objects = features.get("objects_before") if isinstance(features, Mapping) else None
    fields = getattr(objects, "feature", objects)  # a list of dicts, or a dict of lists
    if not isinstance(fields, Mapping):
        return None
    factors = {}
    for name, feature in fields.items():
        label: Any = getattr(feature, "feature", feature)
        if hasattr(label, "names"):
            factors[name] = tuple(value.strip().lower() for value in label.names)
    if not factors:
        return None
    main = built_in(EDITCLEVR).vocabulary
    return main if factors == main.factors else Vocabulary(factors)


def vocabulary_of(row: Row, declared: Vocabulary | None = None) -> Vocabulary:
    """Return the vocabulary in a row's `world`; without that, its dataset's, or EditCLEVR's."""
    if row.get("world"):
        return world_from_json(str(row["world"])).vocabulary
    return declared or _unnamed_vocabulary(row) or built_in(EDITCLEVR).vocabulary


def _unnamed_vocabulary(row: Row) -> Vocabulary | None:
    """Recognise another spec's objects. Their class ids compare, but names would be guesses."""
    objects = row.get("objects_before")
    if isinstance(objects, list | tuple | np.ndarray) and len(objects):
        objects = objects[0]
    if not isinstance(objects, Mapping) or not {"id", "bbox", "visibility"} <= set(objects):
        return None
    if are_standard(objects):
        return None
    worlds = [world for world in WORLDS.values() if set(world.factors) <= set(objects)]
    if not worlds:
        return None
    factors = max((world.factors for world in worlds), key=len)
    if any(isinstance(objects[factor], str) for factor in factors):
        return None
    return Vocabulary(dict.fromkeys(factors, _UNNAMED))


def require_names(vocabulary: Vocabulary) -> Vocabulary:
    if _UNNAMED in vocabulary.factors.values():
        raise InputError("the names of its values are in the column `world`, which is missing")
    return vocabulary


def unpadded(objects: list[Row], factors: Factors) -> list[Row]:
    """Drop the entries with which a batch has filled up a list of objects."""
    count = len(objects)
    while count and all(_is_padding(objects[count - 1].get(name)) for name in factors):
        count -= 1
    return objects[:count]


def _is_padding(label: Any) -> bool:
    if type(label) is int:  # most labels are, and numpy is slow on one number
        return label == PADDING
    return np.ndim(label) == 0 and bool(label == PADDING)


def read_labels(objects: list[Row], factors: Factors) -> Labels:
    """Return the objects' class ids, which may be given by name."""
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
    """Read a pair's labels and edits, and refuse a row in which they disagree."""
    before, ids_before = _read_frame(row, "before", vocabulary.factors)
    after, ids_after = _read_frame(row, "after", vocabulary.factors)
    has_ids = bool(ids_before and ids_after)
    counts = f"objects_before has {len(before)} objects, objects_after {len(after)}"
    if not len(before) or not len(after):
        raise InputError(counts)
    if len(before) != len(after) and not has_ids:
        raise InputError(f"{counts}, and they have no `id` to tell which is which")

    successors = None
    ids = ids_before or list(range(len(before)))
    if has_ids and ids_before != ids_after:
        successors = tuple(ids_after.index(id) if id in ids_after else ABSENT for id in ids_before)
        ids = ids_before + [id for id in ids_after if id not in ids_before]
    labels = Truth(before, after, successors)
    truth = replace(labels, edits=read_edits(row, labels, ids, vocabulary))
    if has_ids and row.get("edits") is None and not truth.is_edit:
        _require_no_edited_object(row)
    return truth


def _require_no_edited_object(row: Row) -> None:
    if as_integer(row.get("edited_object", -1)) >= 0 and not is_standard(row):
        raise InputError("an object is edited, and only the column `edits` says how; keep that")


def _read_frame(row: Row, frame: str, factors: Factors) -> tuple[Labels, list[int]]:
    """Return a frame's labels, and its objects' ids if they have any."""
    column = f"objects_{frame}"
    with error_context(column):
        objects = unpadded(as_records(field(row, column), (*factors, "id")), factors)
        labels = read_labels(objects, factors)
        ids = [as_integer(thing["id"]) for thing in objects if thing.get("id") is not None]
        if ids and len(set(ids)) < len(objects):
            raise InputError(f"each object needs an id of its own, and they have {ids}")
    return labels, ids


def label_names(ids: Labels, vocabulary: Vocabulary) -> Attributes:
    """Return the attributes of one object, from its class ids."""
    return vocabulary.attributes_of(dict(zip(vocabulary.factors, ids.tolist(), strict=True)))


def named_objects(
    truth: Truth, vocabulary: Vocabulary
) -> tuple[list[Attributes], list[Attributes]]:
    """Return the attributes of the pair's objects, before and after."""
    before, after = truth.align(truth.before, truth.after)
    return (
        [label_names(ids, vocabulary) for ids in before],
        [label_names(ids, vocabulary) for ids in after],
    )


def suites_of(suite: str, truth: Truth, vocabulary: Vocabulary) -> list[str]:
    """Return a row's own suite, and the core of that suite if it belongs there."""
    core = vocabulary.core_of(suite)
    if core is None:
        return [suite]
    before, after = truth.align(truth.before, truth.after)
    edited = np.flatnonzero(truth.edited)
    old = [label_names(before[index], vocabulary) for index in edited]
    new = [label_names(after[index], vocabulary) for index in edited]
    return [suite, core] if vocabulary.is_core(old, new) else [suite]
