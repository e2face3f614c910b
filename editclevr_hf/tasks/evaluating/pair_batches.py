"""What the evaluate modules of pairs share: read the references, and average by suite."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np

from editclevr_hf.data.batches import plain_batch, row_id
from editclevr_hf.data.inputs import as_records
from editclevr_hf.data.references import read_truth, suites_of, vocabulary_of
from editclevr_hf.data.truth import Truth
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.scenes.seeds import digest_of
from editclevr_hf.specs.worlds import Vocabulary
from editclevr_hf.stats.intervals import estimate_means, interval_entries, table_of

Row = Mapping[str, Any]
Judge = Callable[[Row, Row, Truth, Vocabulary], dict[str, float]]  # a prediction and its reference

_FIELDS = (
    *("pair_id", "suite", "objects_before", "objects_after"),
    *("edited_object", "edit_factor", "edits", "world"),
)


def rows_of(batch: Any, fields: tuple[str, ...]) -> list[Row]:
    if isinstance(batch, Mapping) and not any(name in batch for name in fields):
        raise InputError(f"it has none of the fields {', '.join(fields)}")
    return as_records(batch, fields)


def score_rows(
    predicted: Sequence[Row], references: Any, declared: Vocabulary | None, judge: Judge
) -> tuple[list[str], list[str]]:
    """Each row's scores, and its suites and identity, as JSON text."""
    with error_context("references"):
        batch = plain_batch(references, _FIELDS, stored_suffices="objects_before")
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
        suite, name = reference.get("suite"), name or claimed
        suite = str(suite or "").strip().lower()
        suites = suites_of(suite, truth, vocabulary) if suite else []
        # With the labels, since pairs of two datasets may share an id.
        identity = name and digest_of(name, truth.before.tobytes(), truth.after.tobytes())[:16]
        pairs.append(json.dumps([suites, identity, vocabulary.core_of(suite)]))
    return scores, pairs


def average(
    scores: list[str],
    pairs: list[str],
    metrics: Sequence[str],
    counted: Collection[str],
    intervals: bool = False,
) -> dict[str, float]:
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
    for suite, core in cores.items():
        if f"{suite}/" in groups:
            core_only = len(groups[f"{suite}/"]) == len(groups.get(f"{core}/", ()))
            summary[f"{suite}/core_only"] = int(core_only)
            if core_only:  # these are the core's figures, and get no other name
                del groups[f"{suite}/"]
    for prefix, rows in groups.items():
        summary[f"{prefix}n"] = len(rows)
        for metric in metrics:
            if values := [row[metric] for row in rows if metric in row]:
                summary[prefix + metric] = float(np.mean(values))
                if metric in counted:
                    summary[f"{prefix}n_{metric}"] = len(values)
        for metric, one in (
            estimate_means(table_of(rows, metrics), metrics).items() if intervals else ()
        ):
            summary |= interval_entries(prefix + metric, one)
    return summary
