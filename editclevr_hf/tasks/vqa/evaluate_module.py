"""The logic of the `clevrtex_vqa` evaluate module: judge each answer, and average."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from editclevr_hf.data.batches import plain_batch, row_id
from editclevr_hf.data.inputs import as_array, as_records
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.stats.intervals import Estimate, interval_entries, ratio_of_totals
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id

# Beside a column of one of these names, `answer` is often the true answer.
PREDICTION_COLUMNS = (
    *("prediction", "predictions", "pred", "preds", "predicted", "predicted_answer"),
    *("pred_answer", "answer_pred", "model_answer", "model_prediction"),
    *("response", "reply", "output", "model_output", "model_response", "completion"),
)
_FIELDS = ("question_id", "answer", "family")


def score_batch(predictions: Any, references: Any) -> tuple[list[str], list[str]]:
    """Each answer's verdict (right, wrong or invalid), and as JSON its question's family and id."""
    with error_context("predictions"):
        fields = (*_FIELDS, *PREDICTION_COLUMNS)
        given = _entries(plain_batch(predictions, fields), fields)
    with error_context("references"):
        expected = _entries(plain_batch(references, _FIELDS, stored_suffices="answer"), _FIELDS)
    if len(given) != len(expected):
        raise InputError(f"{len(given)} predictions for {len(expected)} references")
    verdicts, questions = [], []
    for number, (prediction, reference) in enumerate(zip(given, expected, strict=True)):
        name, claimed = row_id(reference, "question_id"), row_id(prediction, "question_id")
        with error_context(f"question {name}" if name else f"question {number} of the batch"):
            if name and claimed and claimed != name:
                raise InputError(f"the prediction is for {claimed}")
            if (truth := _class_of(reference, "answer")) == INVALID:
                raise InputError(f"the reference {reference['answer']!r} is none of the 28 answers")
            answer = _predicted_class(prediction, truth)
        verdicts.append("right" if answer == truth else "invalid" if answer == INVALID else "wrong")
        name = name or claimed
        questions.append(
            json.dumps([str(reference.get("family") or ""), name and f"{name} {truth}"])
        )
    return verdicts, questions


def _entries(batch: Any, fields: tuple[str, ...]) -> list[Mapping[str, Any]]:
    if isinstance(batch, Mapping):
        if {"answer", *PREDICTION_COLUMNS}.isdisjoint(set(batch) & set(fields)):
            raise InputError("it has no column `answer`")
        return as_records(batch, fields)
    if isinstance(batch, str) or not isinstance(batch, Iterable):
        raise InputError(f"expected one answer for each question, not {batch!r:.60}")
    return [entry if isinstance(entry, Mapping) else {"answer": entry} for entry in batch]


def _predicted_class(entry: Mapping[str, Any], truth: int) -> int:
    """A row of the dataset with a prediction added still holds the true `answer`."""
    named = {name: _class_of(entry, name) for name in PREDICTION_COLUMNS if name in entry}
    if not named:
        return _class_of(entry, "answer")
    if "answer" in entry and (answer := _class_of(entry, "answer")) != truth:
        named["answer"] = answer
    if len(set(named.values())) > 1:
        raise InputError(f"{' and '.join(named)} differ; pass only the one that is to be scored")
    return next(iter(named.values()))


def _class_of(entry: Mapping[str, Any], column: str) -> int:
    """Here, unlike in a file, an integer is a class id. For counts that is the same thing."""
    if column not in entry:
        raise InputError(f"`{column}` is missing")
    if (value := as_array(entry[column])).ndim:
        raise InputError(f"expected one answer, not shape {value.shape}; take the argmax of logits")
    answer = value.item()
    if type(answer) in (int, float) and answer in range(len(ANSWERS)):
        return int(answer)
    return answer_id(answer)


def summarize(
    verdicts: list[str], questions: list[str], intervals: bool = False
) -> dict[str, float]:
    """A question that was added again counts once, by its first answer."""
    first: dict[Any, tuple[str, str]] = {}
    for number, (verdict, question) in enumerate(zip(verdicts, questions, strict=True)):
        family, name = json.loads(question)
        first.setdefault(name or number, (verdict, family))
    groups = defaultdict[str, dict[Any, str]](dict)
    for name, (verdict, family) in first.items():
        for prefix in {"", family and f"{family}/"}:
            groups[prefix][name] = verdict
    summary: dict[str, float] = {"n": 0, "n_invalid": 0, "n_repeated": len(verdicts) - len(first)}
    for prefix, members in sorted(groups.items()):
        counts = Counter(members.values())
        summary[f"{prefix}accuracy"] = counts["right"] / len(members)
        summary[f"{prefix}n"], summary[f"{prefix}n_invalid"] = len(members), counts["invalid"]
        if intervals:
            summary |= interval_entries(f"{prefix}accuracy", _by_image(members))
    return summary


def _by_image(verdicts: Mapping[Any, str]) -> Estimate:
    """Questions about one image are not independent. A question's id begins with its image's."""
    if not all(isinstance(name, str) for name in verdicts):
        raise InputError("intervals resample images, so each reference needs its question_id")
    images = np.unique([name.rpartition("-")[0] or name for name in verdicts], return_inverse=True)[
        1
    ]
    right = np.bincount(images, [verdict == "right" for verdict in verdicts.values()])
    return ratio_of_totals("accuracy", right, np.bincount(images)).estimate()
