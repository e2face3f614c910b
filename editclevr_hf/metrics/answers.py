"""Read VQA answers as people write them, and the logic of the `clevrtex_vqa` evaluate module."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from editclevr_hf.errors import InputError, about
from editclevr_hf.metrics.inputs import as_array, as_records
from editclevr_hf.questions.programs import ANSWERS

INVALID = -1
_IDS = {name: index for index, name in enumerate(ANSWERS)}
_IDS |= {"true": _IDS["yes"], "false": _IDS["no"]}
_TRAILING_ZEROS = re.compile(r"(?<=\d)[.,]0*$")
_FIELDS = ("question_id", "answer", "family")


def answer_id(answer: Any) -> int:
    """The class of "Yes.", true, 2, "2.0" or "Red_Leather"; INVALID for anything outside the 28."""
    text = " ".join(str(answer).lower().replace("_", " ").split()).removesuffix(".")
    return _IDS.get(_TRAILING_ZEROS.sub("", text), INVALID)


def score_batch(predictions: Any, references: Any) -> tuple[list[str], list[str]]:
    """Each answer's verdict (right, wrong or invalid), and its question's family."""
    with about("predictions"):
        given = _entries(predictions)
    with about("references"):
        expected = _entries(references)
    if len(given) != len(expected):
        raise InputError(f"{len(given)} predictions for {len(expected)} references")
    verdicts = []
    for number, (prediction, reference) in enumerate(zip(given, expected, strict=True)):
        name = reference.get("question_id")
        with about(f"question {name}" if name else f"question {number} of the batch"):
            if name and prediction.get("question_id", name) != name:
                raise InputError(f"the prediction is for {prediction['question_id']}")
            answer, truth = _class_of(prediction), _class_of(reference)
            if truth == INVALID:
                raise InputError(f"the reference {reference['answer']!r} is none of the 28 answers")
        verdicts.append("right" if answer == truth else "invalid" if answer == INVALID else "wrong")
    return verdicts, [str(reference.get("family") or "") for reference in expected]


def _entries(batch: Any) -> list[Mapping[str, Any]]:
    if hasattr(batch, "select_columns"):  # a Dataset, whose images need not be looked up
        batch = batch.with_format(None).select_columns(
            [name for name in _FIELDS if name in batch.column_names]
        )[:]
    if isinstance(batch, Mapping):
        if "answer" not in batch:
            raise InputError("it has no column `answer`")
        return as_records(batch, _FIELDS)
    if isinstance(batch, str) or not isinstance(batch, Iterable):
        raise InputError(f"expected one answer for each question, not {batch!r:.60}")
    return [entry if isinstance(entry, Mapping) else {"answer": entry} for entry in batch]


def _class_of(entry: Mapping[str, Any]) -> int:
    """Here, unlike in a file, an integer is a class id. For counts that is the same thing."""
    if "answer" not in entry:
        raise InputError("`answer` is missing")
    if (value := as_array(entry["answer"])).ndim:
        raise InputError(f"expected one answer, not shape {value.shape}; take the argmax of logits")
    answer = value.item()
    if type(answer) in (int, float) and answer in range(len(ANSWERS)):
        return int(answer)
    return answer_id(answer)


def summarize(verdicts: list[str], families: list[str]) -> dict[str, float]:
    groups = defaultdict(list)
    for verdict, family in zip(verdicts, families, strict=True):
        for prefix in {"", family and f"{family}/"}:
            groups[prefix].append(verdict)
    summary: dict[str, float] = {"n": 0, "n_invalid": verdicts.count("invalid")}
    for prefix, members in sorted(groups.items()):
        summary[f"{prefix}accuracy"] = members.count("right") / len(members)
        summary[f"{prefix}n"] = len(members)
    return summary
