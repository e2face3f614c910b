"""The logic of the `editclevr_sgia` evaluate module: check a batch, score each row, average."""

from collections.abc import Mapping, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from editclevr_hf.data.batches import plain_batch
from editclevr_hf.data.inputs import as_numbers, as_records, as_vectors, field, require_finite
from editclevr_hf.data.references import (
    declared_vocabulary,
    read_labels,
    unpadded,
)
from editclevr_hf.data.truth import Labels, Truth
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.edits import FRAMES
from editclevr_hf.scenes.world import Factors
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.tasks.evaluating.default_collate import uncollated
from editclevr_hf.tasks.evaluating.pair_batches import average, rows_of, score_rows
from editclevr_hf.tasks.objects.outcomes import without_edit_metrics
from editclevr_hf.tasks.objects.pair_scores import distances, localization_scores, semantic_scores
from editclevr_hf.tasks.objects.task import TASK
from editclevr_hf.tasks.objects.which_object import which_object_scores
from editclevr_hf.tasks.pairs.graded import graded_edit

Row = Mapping[str, Any]
Scores = dict[str, float]

_OBJECTS = tuple(f"objects_{frame}" for frame in FRAMES)
_VECTORS = tuple(f"vectors_{frame}" for frame in FRAMES)
_SCORED_FIELDS = (*_OBJECTS, *_VECTORS, "change")
_PREDICTION_FIELDS = ("pair_id", *_SCORED_FIELDS)
_TRUE_LABELS = (
    "The predictions hold the dataset's own objects_before and objects_after beside your vectors, "
    "so SGIA would score the true labels, and not your model. Leave those two columns out; or, if "
    "they are your model's readings, give each object its factors alone"
)


class _ObjectCount(NamedTuple):
    """How many objects a frame has. A prediction may be padded as far as its reference is."""

    real: int
    padded: int


def score_batch(predictions: Any, references: Any) -> tuple[list[str], list[str]]:
    """Score each row. Return each pair's scores and its description, both as text."""
    declared = declared_vocabulary(getattr(references, "features", None))
    predictions, references = uncollated(predictions, references)
    with error_context("predictions"):
        predicted = rows_of(plain_batch(predictions, _PREDICTION_FIELDS), _PREDICTION_FIELDS)
    echoes: list[bool] = []

    def judge(prediction: Row, reference: Row, truth: Truth, vocabulary: Vocabulary) -> Scores:
        scores = _score_row(prediction, reference, truth, vocabulary)
        if graded_edit(truth) is None:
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
    objects = as_records(prediction["objects_before"], ["bbox"])
    return any("bbox" in record for record in objects)


def summarize(scores: list[str], pairs: list[str], intervals: bool = False) -> dict[str, float]:
    """Average the scores that `score_batch` returned."""
    return average(scores, pairs, TASK.metrics, intervals, TASK.threshold_credit)


def _score_row(prediction: Row, reference: Row, truth: Truth, vocabulary: Vocabulary) -> Scores:
    """Score the labels that a prediction gives, and its vectors or distances."""
    factors = vocabulary.factors
    count_before = _ObjectCount(
        len(truth.before), len(as_records(reference["objects_before"], factors))
    )
    count_after = _ObjectCount(
        len(truth.after), len(as_records(reference["objects_after"], factors))
    )
    given = {name for name in _SCORED_FIELDS if prediction.get(name) is not None}
    if not given:
        raise InputError(f"the prediction has none of {', '.join(_SCORED_FIELDS)}")
    has_labels = not given.isdisjoint(_OBJECTS)
    has_vectors = not given.isdisjoint(_VECTORS)
    if "change" in given and has_vectors:
        raise InputError("change: give either this or the vectors, not both")

    everyone = np.ones_like(truth.kept)  # the objects are given, so all are trusted
    scores: Scores = {}
    graded = graded_edit(truth)
    if has_labels and not graded:  # no label changes in a graded pair
        before = _read_labels(prediction, "objects_before", factors, count_before)
        after = _read_labels(prediction, "objects_after", factors, count_after)
        scores = semantic_scores(truth, before, after, everyone)
        scores["sgia_all"] = scores["sgia"]
        if not truth.is_edit:
            scores = without_edit_metrics(scores)
    if has_vectors:
        change = _change_of_vectors(prediction, truth, count_before, count_after)
    elif "change" in given:
        change = _read_change(prediction, truth, count_before)
    else:
        return scores
    if graded:
        return which_object_scores(graded, change, everyone)
    return scores | localization_scores(truth, change, everyone)


def _require_count(entries: Sized, count: _ObjectCount) -> None:
    if not count.real <= len(entries) <= count.padded:
        raise InputError(f"it has {len(entries)} objects, and the reference has {count.real}")


def _read_labels(prediction: Row, name: str, factors: Factors, count: _ObjectCount) -> Labels:
    with error_context(name):
        objects = unpadded(as_records(field(prediction, name), factors), factors)
        _require_count(objects, count)
        return read_labels(objects[: count.real], factors)


def _read_vectors(prediction: Row, name: str, count: _ObjectCount) -> NDArray[Any]:
    with error_context(name):
        vectors = as_vectors(field(prediction, name))
        _require_count(vectors, count)
        vectors = vectors[: count.real]
        require_finite(vectors)
        nonzero = vectors.any(axis=1)
        if not nonzero.all():
            raise InputError(f"object {nonzero.argmin()} has a zero vector, which has no direction")
        return vectors


def _change_of_vectors(
    prediction: Row, truth: Truth, count_before: _ObjectCount, count_after: _ObjectCount
) -> NDArray[np.float64]:
    """Return how far each object's vector moved."""
    before = _read_vectors(prediction, "vectors_before", count_before)
    after = _read_vectors(prediction, "vectors_after", count_after)
    if before.shape[1] != after.shape[1]:
        raise InputError(
            f"vectors_before are {before.shape[1]} wide, and vectors_after {after.shape[1]}"
        )
    return distances(*truth.align(before, after))


def _read_change(prediction: Row, truth: Truth, count: _ObjectCount) -> NDArray[np.float64]:
    """Return the distances that the prediction gives, and a 0 for each added object."""
    with error_context("change"):
        change = as_numbers(prediction["change"]).astype(np.float64)
        if change.ndim != 1:
            raise InputError(f"expected one distance per object, not shape {change.shape}")
        _require_count(change, count)
        change = change[: count.real]
        require_finite(change)
        if change.min() < 0:
            raise InputError(f"object {change.argmin()} has a negative distance, {change.min()}")
        return np.pad(change, (0, truth.added.sum()))
