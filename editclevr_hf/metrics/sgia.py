"""The logic of the `editclevr_sgia` evaluate module: check a batch, score each row, average."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError, about
from editclevr_hf.metrics.inputs import as_numbers, as_records, as_vectors, require_finite
from editclevr_hf.metrics.references import field, read_labels, read_truth, suites_of, unpadded
from editclevr_hf.metrics.rows import (
    LOCALIZATION,
    SEMANTIC,
    Labels,
    Truth,
    distances,
    localization_scores,
    semantic_scores,
)
from editclevr_hf.scenes.clevr import CLEVR
from editclevr_hf.scenes.pairs import FRAMES

Row = Mapping[str, Any]

_OBJECTS = tuple(f"objects_{frame}" for frame in FRAMES)
_VECTORS = tuple(f"vectors_{frame}" for frame in FRAMES)
_REFERENCE_FIELDS = ("pair_id", "suite", *_OBJECTS, "edited_object", "edit_factor")
_PREDICTION_FIELDS = ("pair_id", *_OBJECTS, *_VECTORS, "change")
_COUNTED = ("sgia", "eoa", "ned")


def score_batch(predictions: Any, references: Any) -> tuple[list[str], list[str]]:
    """Each row's scores and its suites, as JSON text, which `evaluate` stores without coercing."""
    with about("predictions"):
        predicted = _rows(predictions, _PREDICTION_FIELDS)
    with about("references"):
        expected = _rows(references, _REFERENCE_FIELDS)
    if len(predicted) != len(expected):
        raise InputError(f"{len(predicted)} predictions for {len(expected)} references")
    scores, suites = [], []
    for number, (prediction, reference) in enumerate(zip(predicted, expected, strict=True)):
        name = reference.get("pair_id")
        with about(f"pair {name}" if name else f"pair {number} of the batch"):
            if name and prediction.get("pair_id", name) != name:
                raise InputError(f"pair_id: the prediction is for {prediction['pair_id']}")
            with about("reference"):
                truth = read_truth(reference)
            room = len(as_records(reference["objects_before"], CLEVR.factors))
            scores.append(json.dumps(_score_row(prediction, truth, room)))
        suite = reference.get("suite")
        suites.append(json.dumps(suites_of(str(suite).strip().lower(), truth) if suite else []))
    return scores, suites


def summarize(scores: Iterable[str], suites: Iterable[str]) -> dict[str, float]:
    groups = defaultdict(list)
    for row, names in zip(map(json.loads, scores), map(json.loads, suites), strict=True):
        for prefix in ("", *(f"{name}/" for name in names)):
            groups[prefix].append(row)
    summary: dict[str, float] = {"n": 0}
    for prefix, rows in groups.items():
        summary[f"{prefix}n"] = len(rows)
        for metric in SEMANTIC + LOCALIZATION:
            if values := [row[metric] for row in rows if metric in row]:
                summary[prefix + metric] = float(np.mean(values))
                if metric in _COUNTED:
                    summary[f"{prefix}n_{metric}"] = len(values)
    return summary


def _rows(batch: Any, fields: tuple[str, ...]) -> list[Row]:
    if isinstance(batch, Mapping) and not any(name in batch for name in fields):
        raise InputError(f"it has none of the fields {', '.join(fields)}")
    if hasattr(batch, "select_columns"):  # a Dataset, whose images need not be decoded
        batch = batch.select_columns([name for name in fields if name in batch.column_names])
    return as_records(batch, fields)


def _score_row(prediction: Row, truth: Truth, room: int) -> dict[str, float]:
    """`room` is the reference's length with its padding, up to which predictions may be padded."""
    given = {name for name in _PREDICTION_FIELDS[1:] if prediction.get(name) is not None}
    if not given:
        raise InputError(f"the prediction has none of {', '.join(_PREDICTION_FIELDS[1:])}")
    if "change" in given and not given.isdisjoint(_VECTORS):
        raise InputError("change: give either this or the vectors, not both")
    count, scores = len(truth.before), dict[str, float]()
    everyone = np.ones(count, bool)
    if not given.isdisjoint(_OBJECTS):
        before, after = (_labels(prediction, name, count, room) for name in _OBJECTS)
        if truth.is_edit:
            scores |= semantic_scores(truth, before, after, everyone)
    if not given.issubset(_OBJECTS):
        scores |= localization_scores(truth, _change(prediction, count, room), everyone)
    return scores


def _require_count(entries: Sized, count: int, room: int) -> None:
    if not count <= len(entries) <= room:
        raise InputError(f"it has {len(entries)} objects, and the reference has {count}")


def _labels(prediction: Row, name: str, count: int, room: int) -> Labels:
    with about(name):
        objects = unpadded(as_records(field(prediction, name), CLEVR.factors))
        _require_count(objects, count, room)
        return read_labels(objects[:count])


def _vectors(prediction: Row, name: str, count: int, room: int) -> NDArray[Any]:
    with about(name):
        vectors = as_vectors(field(prediction, name))
        _require_count(vectors, count, room)
        require_finite(vectors := vectors[:count])
        if not (nonzero := vectors.any(axis=1)).all():
            raise InputError(f"object {nonzero.argmin()} has a zero vector, which has no direction")
        return vectors


def _change(prediction: Row, count: int, room: int) -> NDArray[np.float64]:
    if prediction.get("change") is None:
        before, after = (_vectors(prediction, name, count, room) for name in _VECTORS)
        if before.shape != after.shape:
            raise InputError(
                f"vectors_before are {before.shape[1]} wide, and vectors_after {after.shape[1]}"
            )
        return distances(before, after)
    with about("change"):
        change = as_numbers(prediction["change"]).astype(np.float64)
        if change.ndim != 1:
            raise InputError(f"expected one distance per object, not shape {change.shape}")
        _require_count(change, count, room)
        require_finite(change := change[:count])
        if change.min() < 0:
            raise InputError(f"object {change.argmin()} has a negative distance, {change.min()}")
        return change
