"""Judge one reply at a time, as harnesses do, with the package's own reader."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from editclevr_hf.data.references import read_truth, vocabulary_of
from editclevr_hf.data.schema import Row
from editclevr_hf.language.programs import ANSWERS
from editclevr_hf.language.prompts import CHANGES
from editclevr_hf.tasks.asking.requests import Requests
from editclevr_hf.tasks.changes.judging import as_reply, judge_reply, true_changes
from editclevr_hf.tasks.pairs.selection import Selection
from editclevr_hf.tasks.vqa.reading import INVALID, answer_id
from editclevr_hf.tasks.vqa.scores import Questions

_LABELS = ("pair_id", "objects_before", "objects_after", "edited_object", "edit_factor")


def judge(task: str, reply: str, reference: Mapping[str, Any]) -> dict[str, float]:
    if task == CHANGES:
        vocabulary = vocabulary_of(reference)
        return judge_reply(reply, read_truth(reference, vocabulary), vocabulary)
    answer = answer_id(reply)
    return {"accuracy": float(answer == reference["answer"]), "unparsed": float(answer == INVALID)}


def right_reply(task: str, reference: Mapping[str, Any]) -> str:
    if task == CHANGES:
        vocabulary = vocabulary_of(reference)
        return as_reply(true_changes(read_truth(reference, vocabulary), vocabulary))
    return str(ANSWERS[reference["answer"]])


def references(requests: Requests) -> dict[str, tuple[str, Row]]:
    """By id: the right reply, and the `reference` that `judge` needs with its `suites`."""
    source, found = requests.source, {}
    cases = (
        Selection(source, requests.limits, masks=False).askable if requests.task == CHANGES else {}
    )
    for split in dict.fromkeys(requests.splits.values()):
        spec = source.spec_of(split)
        if cases:
            rows = source.rows(split, (*_LABELS, "edits", "world"))
        else:
            table = Questions.read(source, split, requests.limits.get(split)).table
            rows = table.select(["question_id", "answer"]).to_pylist()
        for row in rows:
            if (name := row[requests.id_column]) in requests.splits:
                suites = cases[name].suites if cases else [spec.suite_of(split)]
                found[name] = (
                    right_reply(requests.task, row),
                    {"reference": row, "suites": [*suites]},
                )
    return found


def means_by_suite(scored: Iterable[tuple[Mapping[str, Any], Sequence[str]]]) -> dict[str, float]:
    groups = defaultdict(list)
    for scores, suites in scored:
        for suite in suites:
            for metric, value in scores.items():
                groups[f"{suite}/{metric}"].append(value)
    return {name: fmean(values) for name, values in sorted(groups.items())}
