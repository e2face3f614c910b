"""What the evaluate modules of pairs share: read the references, and average by suite."""

import json
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple
from typing import Any

from editclevr_hf.data.batches import plain_batch, row_id
from editclevr_hf.data.inputs import as_records
from editclevr_hf.data.references import read_truth, suites_of, vocabulary_of
from editclevr_hf.data.truth import Truth
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.stats.intervals import interval_entries
from editclevr_hf.stats.metric import Metric
from editclevr_hf.stats.summary import ScoredRow, summarize
from editclevr_hf.stats.threshold_difference import THRESHOLD
from editclevr_hf.tasks.pairs.graded import GradedEdit, graded_edit
from editclevr_hf.tasks.pairs.thresholds import Credit, fit_suites, trial_of

Row = Mapping[str, Any]
Judge = Callable[[Row, Row, Truth, Vocabulary], dict[str, float]]  # a prediction and its reference

_FIELDS = (
    "pair_id",
    "suite",
    "objects_before",
    "objects_after",
    "edited_object",
    "edit_factor",
    "edits",
    "world",
)


def rows_of(batch: Any, fields: tuple[str, ...]) -> list[Row]:
    """Return a batch as rows, whether it came as rows or as columns."""
    if isinstance(batch, Mapping) and not any(name in batch for name in fields):
        raise InputError(f"it has none of the fields {', '.join(fields)}")
    return as_records(batch, fields)


def score_rows(
    predicted: Sequence[Row], references: Any, declared: Vocabulary | None, judge: Judge
) -> tuple[list[str], list[str]]:
    """Judge a batch. Return each pair's scores and its description, both as JSON text."""
    with error_context("references"):
        batch = plain_batch(references, _FIELDS, label_column="objects_before")
        expected = rows_of(batch, _FIELDS)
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
            scores.append(json.dumps(judge(prediction, reference, truth, vocabulary)))
        pairs.append(_description(name or claimed, reference, truth, vocabulary))
    return scores, pairs


def _description(name: str | None, reference: Row, truth: Truth, vocabulary: Vocabulary) -> str:
    """Return a pair's suites, its identity if it has an id, its core suite, and any graded edit."""
    suite = str(reference.get("suite") or "").strip().lower()
    suites = suites_of(suite, truth, vocabulary) if suite else []
    identity = None
    if name:  # with the labels, since pairs of two datasets may share an id
        identity = digest_of(name, truth.before.tobytes(), truth.after.tobytes())[:16]
    edit = graded_edit(truth)
    return json.dumps([suites, identity, vocabulary.core_of(suite), edit and astuple(edit)])


def average(
    scores: list[str],
    pairs: list[str],
    metrics: Sequence[Metric],
    intervals: bool = False,
    credit: Credit = lambda scores, chance: None,
) -> dict[str, float]:
    """Average what `score_rows` returned, overall and as `SUITE/METRIC`.

    Graded pairs of one kind also give a `threshold`, from the task's `credit`.
    """
    rows, edits, cores = _distinct_rows(scores, pairs)
    thresholds = fit_suites(
        trial_of(row.suites, edit, row.scores, credit)
        for row, edit in zip(rows, edits, strict=True)
    )
    sizes = Counter(prefix for row in rows for prefix in row.suites)
    figures: dict[str, float] = {"n": 0, "n_repeated": len(scores) - len(rows)}
    for suite, core in cores.items():
        if f"{suite}/" in sizes:
            core_only = sizes[f"{suite}/"] == sizes[f"{core}/"]
            figures[f"{suite}/core_only"] = int(core_only)
            if core_only:  # these are the core's figures, and get no other name
                del sizes[f"{suite}/"]
    by_prefix = summarize(rows, metrics, intervals=intervals)["suites"]
    counted = {metric.name for metric in metrics if metric.counted}
    for prefix, size in sizes.items():
        figures[f"{prefix}n"] = size
        estimates = by_prefix[prefix]
        if prefix in thresholds:
            estimates[THRESHOLD.name] = thresholds[prefix].estimate()
            figures[f"{prefix}threshold_below_range"] = int(thresholds[prefix].fit.is_below_range)
        for name, estimate in estimates.items():
            figures[prefix + name] = estimate["mean"]
            if name in counted:
                figures[f"{prefix}n_{name}"] = estimate["n"]
            if intervals:
                figures |= interval_entries(prefix + name, estimate)
    return figures


def _distinct_rows(
    scores: list[str], pairs: list[str]
) -> tuple[list[ScoredRow], list[GradedEdit | None], dict[str, str]]:
    """Return a row for each pair, its graded edit if it has one, and each suite's core.

    A row's suites are the prefixes of its keys. A pair that was added again keeps its first
    scores, and gains those that it lacked.
    """
    rows: dict[str | int, ScoredRow] = {}
    edits: dict[str | int, GradedEdit | None] = {}
    cores = {}
    for number, (text, pair) in enumerate(zip(scores, pairs, strict=True)):
        suites, identity, core, edit = json.loads(pair)
        if core:
            cores[suites[0]] = core
        prefixes = ["", *(f"{suite}/" for suite in suites)]
        row = rows.setdefault(identity or number, ScoredRow(prefixes, {}))
        row.scores = {**json.loads(text), **row.scores}
        edits.setdefault(identity or number, GradedEdit(*edit) if edit else None)
    return list(rows.values()), list(edits.values()), cores
