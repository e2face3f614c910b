"""The logic of the `editclevr_sgia` evaluate module: check a batch, score each row, average."""

import json
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.errors import InputError, error_context
from editclevr_hf.metrics.batches import plain_batch, row_id
from editclevr_hf.metrics.default_collate import uncollated
from editclevr_hf.metrics.inputs import as_numbers, as_records, as_vectors, require_finite
from editclevr_hf.metrics.references import (
    declared_vocabulary,
    field,
    read_labels,
    read_truth,
    suites_of,
    unpadded,
    vocabulary_of,
)
from editclevr_hf.metrics.rows import (
    LOCALIZATION,
    OF_ANY_PAIR,
    SEMANTIC,
    Labels,
    Truth,
    distances,
    localization_scores,
    semantic_scores,
)
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.scenes.world import Factors

Row = Mapping[str, Any]

_OBJECTS = tuple(f"objects_{frame}" for frame in FRAMES)
_VECTORS = tuple(f"vectors_{frame}" for frame in FRAMES)
_REFERENCE_FIELDS = (
    "pair_id",
    "suite",
    *_OBJECTS,
    "edited_object",
    "edit_factor",
    "edits",
    "world",
)
_PREDICTION_FIELDS = ("pair_id", *_OBJECTS, *_VECTORS, "change")
_COUNTED = ("sgia", "eoa", "ned")
_CORE_ONLY = (
    "Every {suite} pair given is in {core}, so the {suite}/ figures are not those of the whole "
    "suite. Report them as {core}."
)
_TRUE_LABELS = (
    "The predictions hold the dataset's own objects_before and objects_after beside your vectors, "
    "so SGIA scores the true labels, and not your model. Leave those two columns out."
)


def score_batch(predictions: Any, references: Any) -> tuple[list[str], list[str]]:
    """Each row's scores, and its suites and identity, as JSON text."""
    declared = declared_vocabulary(getattr(references, "features", None))
    predictions, references = uncollated(predictions, references)
    with error_context("predictions"):
        predicted = _rows(plain_batch(predictions, _PREDICTION_FIELDS), _PREDICTION_FIELDS)
    with error_context("references"):
        batch = plain_batch(references, _REFERENCE_FIELDS, stored_suffices="objects_before")
        expected = _rows(batch, _REFERENCE_FIELDS)
    if len(predicted) != len(expected):
        raise InputError(f"{len(predicted)} predictions for {len(expected)} references")
    scores, pairs = [], []
    for number, (prediction, reference) in enumerate(zip(predicted, expected, strict=True)):
        name, claimed = row_id(reference, "pair_id"), row_id(prediction, "pair_id")
        with error_context(f"pair {name}" if name else f"pair {number} of the batch"):
            if name and claimed and claimed != name:
                raise InputError(f"pair_id: the prediction is for {claimed}")
            with error_context("reference"):
                vocabulary = vocabulary_of(reference, declared)
                truth = read_truth(reference, vocabulary)
            room = [len(as_records(reference[name], vocabulary.factors)) for name in _OBJECTS]
            scores.append(json.dumps(_score_row(prediction, truth, vocabulary.factors, room)))
        suite, name = reference.get("suite"), name or claimed
        suite = str(suite or "").strip().lower()
        suites = suites_of(suite, truth, vocabulary) if suite else []
        # With the labels, since pairs of two datasets may share an id.
        identity = name and digest_of(name, truth.before.tobytes(), truth.after.tobytes())[:16]
        pairs.append(json.dumps([suites, identity, vocabulary.core_of(suite)]))
    return scores, pairs


def summarize(scores: list[str], pairs: list[str]) -> dict[str, float]:
    """A pair that was added again counts once, by its first scores."""
    first: dict[Any, tuple[Row, list[str]]] = {}
    cores: dict[str, str] = {}
    for number, (text, pair) in enumerate(zip(scores, pairs, strict=True)):
        suites, identity, core = json.loads(pair)
        cores |= {suites[0]: core} if core else {}
        earlier, suites = first.get(identity) or (dict[str, Any](), suites)
        first[identity or number] = {**json.loads(text), **earlier}, suites
    groups = defaultdict(list)
    for row, suites in first.values():
        for prefix in ("", *(f"{name}/" for name in suites)):
            groups[prefix].append(row)
    summary: dict[str, float] = {"n": 0, "n_repeated": len(scores) - len(first)}
    for prefix, rows in groups.items():
        summary[f"{prefix}n"] = len(rows)
        for metric in SEMANTIC + OF_ANY_PAIR + LOCALIZATION:
            if values := [row[metric] for row in rows if metric in row]:
                summary[prefix + metric] = float(np.mean(values))
                if metric in _COUNTED:
                    summary[f"{prefix}n_{metric}"] = len(values)
    for suite, core in cores.items():
        if f"{suite}/n" in summary:
            core_only = summary[f"{suite}/n"] == summary.get(f"{core}/n")
            summary[f"{suite}/core_only"] = int(core_only)
            if core_only:
                warnings.warn(_CORE_ONLY.format(suite=suite, core=core), stacklevel=1)
    return summary


def _rows(batch: Any, fields: tuple[str, ...]) -> list[Row]:
    if isinstance(batch, Mapping) and not any(name in batch for name in fields):
        raise InputError(f"it has none of the fields {', '.join(fields)}")
    return as_records(batch, fields)


def _score_row(
    prediction: Row, truth: Truth, factors: Factors, room: list[int]
) -> dict[str, float]:
    """`room` has the reference's lengths with padding, up to which predictions may be padded."""
    given = {name for name in _PREDICTION_FIELDS[1:] if prediction.get(name) is not None}
    if not given:
        raise InputError(f"the prediction has none of {', '.join(_PREDICTION_FIELDS[1:])}")
    if "change" in given and not given.isdisjoint(_VECTORS):
        raise InputError("change: give either this or the vectors, not both")
    sizes = list(zip((len(truth.before), len(truth.after)), room, strict=True))
    everyone, scores = np.ones_like(truth.kept), dict[str, float]()
    if not given.isdisjoint(_OBJECTS):
        before, after = (
            _labels(prediction, name, factors, *size)
            for name, size in zip(_OBJECTS, sizes, strict=True)
        )
        scores = semantic_scores(truth, before, after, everyone)
        scores["sgia_all"] = scores["sgia"]  # the objects are given, so none is lost
        if not truth.is_edit:
            scores = {metric: scores[metric] for metric in OF_ANY_PAIR}
    if not given.issubset(_OBJECTS):
        scores |= localization_scores(truth, _change(prediction, truth, sizes), everyone)
        if (
            scores.get("sgia")
            and "bbox" in as_records(prediction["objects_before"], ["bbox", *factors])[0]
        ):
            warnings.warn(_TRUE_LABELS, stacklevel=1)
    return scores


def _require_count(entries: Sized, count: int, room: int) -> None:
    if not count <= len(entries) <= room:
        raise InputError(f"it has {len(entries)} objects, and the reference has {count}")


def _labels(prediction: Row, name: str, factors: Factors, count: int, room: int) -> Labels:
    with error_context(name):
        objects = unpadded(as_records(field(prediction, name), factors), factors)
        _require_count(objects, count, room)
        return read_labels(objects[:count], factors)


def _vectors(prediction: Row, name: str, count: int, room: int) -> NDArray[Any]:
    with error_context(name):
        vectors = as_vectors(field(prediction, name))
        _require_count(vectors, count, room)
        require_finite(vectors := vectors[:count])
        if not (nonzero := vectors.any(axis=1)).all():
            raise InputError(f"object {nonzero.argmin()} has a zero vector, which has no direction")
        return vectors


def _change(prediction: Row, truth: Truth, sizes: list[tuple[int, int]]) -> NDArray[np.float64]:
    if prediction.get("change") is None:
        before, after = (
            _vectors(prediction, name, *size) for name, size in zip(_VECTORS, sizes, strict=True)
        )
        if before.shape[1] != after.shape[1]:
            raise InputError(
                f"vectors_before are {before.shape[1]} wide, and vectors_after {after.shape[1]}"
            )
        return distances(*truth.align(before, after))
    count, room = sizes[0]
    with error_context("change"):
        change = as_numbers(prediction["change"]).astype(np.float64)
        if change.ndim != 1:
            raise InputError(f"expected one distance per object, not shape {change.shape}")
        _require_count(change, count, room)
        require_finite(change := change[:count])
        if change.min() < 0:
            raise InputError(f"object {change.argmin()} has a negative distance, {change.min()}")
        return np.pad(change, (0, truth.added.sum()))
