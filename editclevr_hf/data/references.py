"""The ground truth of a pair, and the suites that it counts towards, read from a dataset row."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from editclevr_hf.data.inputs import PADDING, as_integer, as_records, class_id
from editclevr_hf.data.truth import ABSENT, Labels, Truth
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.edits import (
    ADD,
    ATTRIBUTE,
    FRAMES,
    MOVE,
    NO_EDIT,
    REMOVE,
    SCENE_EDITS,
    VIEWPOINT,
    Site,
)
from editclevr_hf.scenes.world import Attributes, Factors
from editclevr_hf.specs.spec import PAIRS, built_in
from editclevr_hf.specs.tables import one_of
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


def require_names(vocabulary: Vocabulary) -> Vocabulary:
    if _UNNAMED in vocabulary.factors.values():
        raise InputError("the names of its values are in the column `world`, which is missing")
    return vocabulary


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
    """The labels decide what changes. The columns of the edit must agree with them."""
    labels, ids, factors = [], [], vocabulary.factors
    for frame in FRAMES:
        with error_context(f"objects_{frame}"):
            objects = unpadded(
                as_records(field(row, f"objects_{frame}"), (*factors, "id")), factors
            )
            labels.append(read_labels(objects, factors))
            ids.append(_ids_of(objects))
    (before, after), (old, new) = labels, ids
    if not (len(before) and len(after)) or (len(before) != len(after) and not (old and new)):
        raise InputError(
            f"objects_before has {len(before)} objects, objects_after {len(after)}"
            + ", and they have no `id` to tell which is which" * bool(len(before) and len(after))
        )
    successors = None
    if old and new and old != new:
        successors = tuple(new.index(id) if id in new else ABSENT for id in old)
    old = old or list(range(len(before)))
    with error_context("edits"):
        edits = None if row.get("edits") is None else _read_edits(row["edits"], old, vocabulary)
    moved = tuple(index for index, what in edits or () if what == MOVE)
    truth = Truth(before, after, successors, moved, (ABSENT, VIEWPOINT) in (edits or ()))
    _require_agreement(row, truth, edits, vocabulary)
    if (
        new
        and edits is None
        and not truth.is_edit
        and as_integer(row.get("edited_object", -1)) >= 0
    ):
        raise InputError("an object is edited, and only the column `edits` says how; keep that")
    return truth


def _ids_of(objects: list[Row]) -> list[int]:
    ids = [as_integer(one["id"]) for one in objects if one.get("id") is not None]
    if ids and len(set(ids)) < len(objects):
        raise InputError(f"each object needs an id of its own, and they have {ids}")
    return ids


def _read_edits(edits: Any, ids: list[int], vocabulary: Vocabulary) -> list[Site]:
    """With each object as its place in the before frame."""
    sites, names = [], vocabulary.edit_factors
    for edit in as_records(edits, ("kind", "object", "factor")):
        kind = str(edit.get("kind") or ATTRIBUTE).strip().lower()
        one_of("kind", kind, (ATTRIBUTE, *SCENE_EDITS))
        id = as_integer(field(edit, "object"))
        if id not in ids and kind not in (ADD, VIEWPOINT):
            raise InputError(f"objects_before has no object {id}")
        what = names[class_id(field(edit, "factor"), names)] if kind == ATTRIBUTE else kind
        sites.append((ABSENT if kind in (ADD, VIEWPOINT) else ids.index(id), what))
    return sites


def _require_agreement(
    row: Row, truth: Truth, edits: list[Site] | None, vocabulary: Vocabulary
) -> None:
    names = vocabulary.edit_factors
    with error_context("edit_factor"):
        factor = names[class_id(field(row, "edit_factor"), names)]
    stated, source = list[Site](), "edit_factor and edited_object say"
    if factor != NO_EDIT:
        with error_context("edited_object"):
            target = as_integer(field(row, "edited_object"))
            if not 0 <= target < len(truth.before):
                raise InputError(f"there is no object {target} among {len(truth.before)}")
        stated = [(target, factor)]
    found = [(index, names[f]) for index, f in np.argwhere(truth.changed).tolist()]
    if edits is not None and set(stated) <= set(found):
        stated, source = [site for site in edits if site[1] not in (MOVE, VIEWPOINT)], "edits says"
        found += [(index, REMOVE) for index in np.flatnonzero(truth.removed).tolist()]
        found += [(ABSENT, ADD)] * int(truth.added.sum())
    if sorted(found) != sorted(stated):
        raise InputError(
            f"{source} that {_in_words(stated)} changes, "
            f"but between objects_before and objects_after {_in_words(found)} does"
        )


def _in_words(sites: list[Site]) -> str:
    words = {ADD: "the presence of a new object", REMOVE: "the presence of object {0}"}
    phrases = (words.get(site[1], "the {1} of object {0}").format(*site) for site in sites)
    return " and ".join(phrases) or "nothing"


def label_names(ids: Labels, vocabulary: Vocabulary) -> Attributes:
    return vocabulary.attributes_of(dict(zip(vocabulary.factors, ids.tolist(), strict=True)))


def suites_of(suite: str, truth: Truth, vocabulary: Vocabulary) -> list[str]:
    """A row's own suite, and the core of that suite if it belongs there."""
    if core := vocabulary.core_of(suite):
        kinds = (
            [label_names(ids, vocabulary) for ids in labels[truth.edited]]
            for labels in truth.align(truth.before, truth.after)
        )
        if vocabulary.is_core(*kinds):
            return [suite, core]
    return [suite]
