"""The logic of the `clevrtex_vqa` evaluate module: judge each answer, and average."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import datasets

from editclevr_hf.data.batches import plain_batch, row_id
from editclevr_hf.data.inputs import as_array, as_records
from editclevr_hf.errors import InputError, error_context
from editclevr_hf.language.programs import ANSWERS, answers_about, choices_of
from editclevr_hf.specs.worlds import BUILT_IN_WORLDS, WORLDS
from editclevr_hf.stats import summary
from editclevr_hf.stats.intervals import interval_entries
from editclevr_hf.stats.summary import ScoredRow
from editclevr_hf.tasks.replies.columns import (
    PREDICTION_COLUMNS,
    REPLY_COLUMNS,
    STATUS_COLUMNS,
    columns_with_replies,
    reply_of_cell,
)
from editclevr_hf.tasks.replies.thinking import is_truncated, text_to_judge
from editclevr_hf.tasks.vqa.metrics import METRICS
from editclevr_hf.tasks.vqa.questions import image_of
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id

_FIELDS = ("question_id", "answer", "family", "choices")
_TRUNCATED = -2  # stands for the class of a reply that was cut off
_YES_AND_NO = (ANSWERS.index("yes"), ANSWERS.index("no"))
_OWN_YES_AND_NO = tuple(answers_about({}).index(name) for name in ("yes", "no"))
_LEAST_EVIDENCE = 5  # replies, that bare class ids are not CLEVRTex's


def score_batch(predictions: Any, references: Any) -> tuple[list[str], list[str]]:
    """Return each answer's verdict (right, wrong, invalid or truncated), and its question."""
    with error_context("predictions"):
        fields = (*_FIELDS, *PREDICTION_COLUMNS, *STATUS_COLUMNS)
        given = _entries(plain_batch(predictions, fields), fields)
    with error_context("references"):
        expected = _entries(plain_batch(references, _FIELDS, label_column="answer"), _FIELDS)
    if len(given) != len(expected):
        raise InputError(f"{len(given)} predictions for {len(expected)} references")
    declared = _declared_choices(references)
    verdicts, questions = [], []
    for number, (prediction, reference) in enumerate(zip(given, expected, strict=True)):
        name, claimed = row_id(reference, "question_id"), row_id(prediction, "question_id")
        with error_context(f"question {name}" if name else f"question {number} of the batch"):
            if name and claimed and claimed != name:
                raise InputError(f"the prediction is for {claimed}")
            choices = _choices_for(reference, declared)
            truth = _true_class(reference, choices)
            answer = _predicted_class(prediction, truth, choices)
        if answer == truth:
            verdicts.append("right")
        elif answer == INVALID:
            verdicts.append("invalid")
        elif answer == _TRUNCATED:
            verdicts.append("truncated")
        else:
            verdicts.append("wrong")
        name = name or claimed
        identity = f"{name} {truth}" if name else None
        is_guessed = not (declared or reference.get("choices"))
        is_bare_id = is_guessed and _is_class_id(_unwrapped(reference["answer"]), choices)
        id_at_yes_or_no = truth if is_bare_id and answer in _YES_AND_NO else None
        family = str(reference.get("family") or "")
        questions.append(json.dumps([family, identity, id_at_yes_or_no]))
    return verdicts, questions


def _declared_choices(references: Any) -> tuple[str, ...] | None:
    """Return the names of the class ids of a dataset of questions, or of its column of answers."""
    features = getattr(references, "features", None)
    label = features.get("answer") if isinstance(features, Mapping) else features
    return tuple(label.names) if isinstance(label, datasets.ClassLabel) else None


def _choices_for(reference: Mapping[str, Any], declared: tuple[str, ...] | None) -> tuple[str, ...]:
    """Return the answers that a question may have. By default they are CLEVRTex's."""
    if reference.get("choices"):
        return choices_of(reference)
    if declared:
        return declared
    name = reference.get("answer")
    if isinstance(name, str) and name not in ANSWERS:
        for world in BUILT_IN_WORLDS:
            choices = answers_about(WORLDS[world].factors)
            if name in choices:
                return choices
    return ANSWERS


def _entries(batch: Any, fields: tuple[str, ...]) -> list[Mapping[str, Any]]:
    if isinstance(batch, Mapping):
        if set(REPLY_COLUMNS).isdisjoint(set(batch) & set(fields)):
            raise InputError("it has no column `answer`")
        return as_records(batch, fields)
    if isinstance(batch, str) or not isinstance(batch, Iterable):
        raise InputError(f"expected one answer for each question, not {batch!r:.60}")
    return [entry if _is_row(entry) else {"answer": entry} for entry in batch]


def _is_row(entry: Any) -> bool:
    """Tell a row from a client's message, which is a mapping too."""
    return isinstance(entry, Mapping) and any(name in entry for name in (*_FIELDS, *REPLY_COLUMNS))


def _predicted_class(entry: Mapping[str, Any], truth: int, choices: tuple[str, ...]) -> int:
    """Return the class that an entry predicts. Its columns of replies must agree."""
    classes = {
        column: _class_of_reply(entry, column, truth, choices)
        for column in (*PREDICTION_COLUMNS, "answer")
        if column in entry
    }
    if not classes:
        raise InputError("`answer` is missing")
    columns = columns_with_replies(classes, answer_is_true=lambda: classes["answer"] == truth)
    if len({classes[column] for column in columns}) > 1:
        names = " and ".join(column for column in classes if column in columns)
        raise InputError(f"{names} differ; pass only the one that is to be scored")
    return classes[columns[0]]


def _true_class(reference: Mapping[str, Any], choices: tuple[str, ...]) -> int:
    if "answer" not in reference:
        raise InputError("`answer` is missing")
    answer = _unwrapped(reference["answer"])
    truth = int(answer) if _is_class_id(answer, choices) else answer_id(answer, choices)
    if truth == INVALID:
        raise InputError(
            f"the reference {answer!r:.60} is none of the {len(choices)} answers. For a spec of "
            "your own, pass the questions themselves, as per_question gives them"
        )
    return truth


def _class_of_reply(
    entry: Mapping[str, Any], column: str, truth: int, choices: tuple[str, ...]
) -> int:
    """Return the class that a column of an entry holds. A failed call is refused."""
    answer = _unwrapped(entry[column])
    if _is_class_id(answer, choices):
        return int(answer)
    reply = reply_of_cell(answer, entry)
    return _TRUNCATED if is_truncated(reply) else answer_id(text_to_judge(reply), choices, truth)


def _unwrapped(cell: Any) -> Any:
    """Take one number or text out of an array or a tensor. A client's message stays as it is."""
    is_a_list_of_replies = isinstance(cell, list) and any(
        isinstance(part, str | Mapping) for part in cell
    )
    if isinstance(cell, str | Mapping) or is_a_list_of_replies:
        return cell
    value = as_array(cell)
    if value.ndim:
        raise InputError(f"expected one answer, not shape {value.shape}; take the argmax of logits")
    return value.item()


def _is_class_id(answer: Any, choices: tuple[str, ...]) -> bool:
    """Here, unlike in a file, an integer is a class id. For counts that is the same thing."""
    return type(answer) in (int, float) and answer in range(len(choices))


def _require_ids_of_clevrtex(ids_at_yes_or_no: list[int | None]) -> None:
    """Refuse bare class ids that were taken for CLEVRTex's, if they are plainly another spec's.

    The sign is that the replies yes and no stand where a user's spec has those answers.
    """
    own = sum(id in _OWN_YES_AND_NO for id in ids_at_yes_or_no)
    if own >= _LEAST_EVIDENCE and own > sum(id in _YES_AND_NO for id in ids_at_yes_or_no):
        raise InputError(
            "the references are bare class ids, which do not look like CLEVRTex's. Pass the "
            "questions themselves, as per_question gives them, or the answers' names"
        )


def summarize(
    verdicts: list[str], questions: list[str], intervals: bool = False
) -> dict[str, float]:
    """Average the verdicts, overall and by family. A repeated question keeps its first answer."""
    described = [json.loads(question) for question in questions]
    _require_ids_of_clevrtex([id for _, _, id in described])
    rows: dict[str | int, ScoredRow] = {}
    for number, (verdict, (family, name, _)) in enumerate(zip(verdicts, described, strict=True)):
        if intervals and not name:
            raise InputError("intervals resample images, so each reference needs its question_id")
        prefixes = ["", f"{family}/"] if family else [""]
        scores = {
            "accuracy": float(verdict == "right"),
            "unparsed": float(verdict in ("invalid", "truncated")),
            "truncated": float(verdict == "truncated"),
        }
        image = (image_of(name) or name) if name else None
        rows.setdefault(name or number, ScoredRow(prefixes, scores, cluster=image))
    # Sorted, so that the intervals do not depend on the order of the batches.
    ordered = sorted(rows.values(), key=lambda row: row.cluster or "")
    by_prefix = summary.summarize(ordered, METRICS, intervals=intervals)["suites"]
    figures: dict[str, float] = {"n": 0, "n_invalid": 0, "n_repeated": len(verdicts) - len(rows)}
    for prefix, estimates in sorted(by_prefix.items()):
        accuracy = estimates["accuracy"]
        figures[f"{prefix}accuracy"] = accuracy["mean"]
        figures[f"{prefix}n"] = accuracy["n"]
        figures[f"{prefix}n_invalid"] = round(estimates["unparsed"]["mean"] * accuracy["n"])
        figures[f"{prefix}truncated"] = estimates["truncated"]["mean"]
        if intervals:
            figures |= interval_entries(f"{prefix}accuracy", accuracy)
    return figures
