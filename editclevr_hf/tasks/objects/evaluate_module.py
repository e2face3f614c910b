"""The logic of the `editclevr_sgia` evaluate module: check a batch, score each row, average."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.batches import plain_batch
from editclevr_hf.data.inputs import as_numbers, as_records, as_vectors, require_finite
from editclevr_hf.data.references import (
    declared_vocabulary,
    field,
    read_labels,
    unpadded,
)
from editclevr_hf.data.truth import Labels, Truth
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.stats.metric_names import LOCALIZATION, OF_ANY_PAIR, SEMANTIC
from editclevr_hf.tasks.evaluating.default_collate import uncollated
from editclevr_hf.tasks.evaluating.pair_batches import average, rows_of, score_rows
from editclevr_hf.tasks.objects.pair_scores import distances, localization_scores, semantic_scores

Row = Mapping[str, Any]
Scores = dict[str, float]

_OBJECTS = tuple(f"objects_{frame}" for frame in FRAMES)
_VECTORS = tuple(f"vectors_{frame}" for frame in FRAMES)
_PREDICTION_FIELDS = ("pair_id", *_OBJECTS, *_VECTORS, "change")
_COUNTED = ("sgia", "eoa", "ned")
_TRUE_LABELS = (
    "The predictions hold the dataset's own objects_before and objects_after beside your vectors, "
    "so SGIA would score the true labels, and not your model. Leave those two columns out; or, if "
    "they are your model's readings, give each object its factors alone"
)


def score_batch(predictions: Any, references: Any) -> tuple[list[str], list[str]]:
    declared = declared_vocabulary(getattr(references, "features", None))
    predictions, references = uncollated(predictions, references)
    with error_context("predictions"):
        predicted = rows_of(plain_batch(predictions, _PREDICTION_FIELDS), _PREDICTION_FIELDS)
    echoes: list[bool] = []

    def judge(prediction: Row, reference: Row, truth: Truth, vocabulary: Vocabulary) -> Scores:
        scores = _score_row(prediction, reference, truth, vocabulary)
        echoes.append(_echoes_the_dataset(prediction, scores))
        return scores

    scored = score_rows(predicted, references, declared, judge)
    if echoes and all(echoes):
        raise InputError(_TRUE_LABELS)
    return scored


def _echoes_the_dataset(prediction: Row, scores: Scores) -> bool:
    """Tell whether a prediction is a dataset's row to which a model's vectors were added."""
    has_vectors = any(prediction.get(name) is not None for name in (*_VECTORS, "change"))
    if not (has_vectors and scores.get("sgia_all")):
        return False
    # No model predicts a stored box along with its labels.
    return any("bbox" in thing for thing in as_records(prediction["objects_before"], ["bbox"]))


def summarize(scores: list[str], pairs: list[str], intervals: bool = False) -> dict[str, float]:
    return average(scores, pairs, SEMANTIC + OF_ANY_PAIR + LOCALIZATION, _COUNTED, intervals)


def _score_row(
    prediction: Row, reference: Row, truth: Truth, vocabulary: Vocabulary
) -> dict[str, float]:
    factors = vocabulary.factors
    # Predictions may be padded as far as their reference is.
    room = [len(as_records(reference[name], factors)) for name in _OBJECTS]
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
