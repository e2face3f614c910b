"""Bring results of version 1 of `changes` and `vqa` as far up to date as their columns allow."""

from typing import Any

from editclevr_hf.stats.metric import Metric
from editclevr_hf.stats.summary import ScoredRow, summarize

Stored = dict[str, Any]

_CORRECT = Metric("correct", "correct", "The reply is exactly right.")


def with_current_figures(result: Stored) -> Stored:
    """Return a result that can be ranked as today's are. Its own figures stay as they are."""
    if result["task_version"] != 1:
        return result
    if result["task"] == "changes" and _CORRECT.name not in result["columns"]:
        return _with_correct(result)
    if result["task"] == "vqa" and _is_of_plain_answers(result):
        return result | {"task_version": 2}
    return result


def _is_of_plain_answers(result: Stored) -> bool:
    """Tell whether the answers were a classifier's, which both versions read alike."""
    has_replies = any("unparsed" in figures for figures in result["suites"].values())
    return not has_replies and not result["invalid"]["n"]


def _with_correct(result: Stored) -> Stored:
    """Add `correct`. Version 1 called every wrong reply to a pair without an edit a false alarm."""
    columns = result["columns"]
    tags = {tag for by_tag in result["breakdowns"].values() for tag in by_tag}
    rows = []
    for index, suites in enumerate(columns["suites"]):
        row = {name: values[index] for name, values in columns.items()}
        has_an_edit = row.get("change_exact") is not None
        correct = row["change_exact"] if has_an_edit else 1 - row["false_alarm"]
        rows.append(ScoredRow(suites, {_CORRECT.name: correct}, {tag: row[tag] for tag in tags}))
    gaps = [name.split(" to ") for name in result["gaps"]]
    added: Stored = dict(summarize(rows, [_CORRECT], gaps=gaps, tags=sorted(tags)))
    added["columns"] = {_CORRECT.name: [row.scores[_CORRECT.name] for row in rows]}
    return _merged(result, added)


def _merged(stored: Stored, added: Stored) -> Stored:
    merged = dict(stored)
    for key, value in added.items():
        merged[key] = _merged(stored[key], value) if key in stored else value
    return merged
