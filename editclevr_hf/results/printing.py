"""A result as tables for the terminal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from editclevr_hf.results.comparability import why_invalid
from editclevr_hf.results.description import Content, TaskDescription
from editclevr_hf.results.registry import metrics_of, task_of
from editclevr_hf.results.scored_suite import ScoredSuite
from editclevr_hf.results.text import plain_table, printable, with_interval
from editclevr_hf.results.thresholds import thresholds_of
from editclevr_hf.stats.metric import Metric


def printed_blocks(result: Content) -> Iterator[str]:
    """Yield a table for each group of metrics, the gaps, thresholds, remarks and warnings."""
    task = task_of(result)
    present = {name for figures in result["suites"].values() for name in figures}
    printed = [
        metric for metric in task.metrics if metric.name in present and metric.group is not None
    ]
    more_columns = task.printed_columns(result)
    for group in dict.fromkeys(metric.group for metric in printed):
        metrics = [metric for metric in printed if metric.group == group]
        yield _suite_table(result, task, metrics, more_columns)
        more_columns = {}
    if note := trivial_figures_note([result], [metric.name for metric in printed]):
        yield note
    if gaps := _gap_table(result, task):
        yield gaps
    if thresholds := _thresholds_in_words(result):
        yield thresholds
    yield from task.printed_blocks(result)
    for warning in warnings_about(result):
        yield printable(f"Warning: {warning}")


def warnings_about(result: Content) -> list[str]:
    """List what would mislead a reader of this result's figures."""
    faults = dict.fromkeys(why_invalid(ScoredSuite(result, suite)) for suite in result["suites"])
    warnings = [f"{fault}, so its figures are too high." for fault in faults if fault]
    return warnings + task_of(result).warnings(result)


def trivial_figures_note(results: Sequence[Content], metrics: Iterable[str]) -> str | None:
    """Name the suites on which one of `metrics`, which ranks elsewhere, rewards a trivial model."""
    declared = metrics_of(results)
    doubtful = [metric for metric in metrics if declared[metric].trivial_on]
    suites_by_metric: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(suite for result in results for suite in result["suites"]):
        suites = [ScoredSuite(result, name) for result in results if name in result["suites"]]
        for metric in doubtful:
            if not all(suite.ranks(metric) for suite in suites if metric in suite.figures):
                suites_by_metric[metric].append(name)
    if not suites_by_metric:
        return None
    figures = "; ".join(
        f"{declared[metric].title} on {', '.join(suites)}"
        for metric, suites in suites_by_metric.items()
    )
    return f"A trivial model can win these, so they rank nothing: {figures}."


def _suite_table(
    result: Content,
    task: TaskDescription,
    metrics: Sequence[Metric],
    more_columns: Mapping[str, Mapping[str, Any]],
) -> str:
    rows = [["suite", task.counted_noun, *(metric.title for metric in metrics), *more_columns]]
    for suite, figures in result["suites"].items():
        if any(metric.name in figures for metric in metrics):
            count = max(estimate["n"] for estimate in figures.values())
            cells = [with_interval(figures.get(metric.name)) for metric in metrics]
            cells += [str(column[suite]) for column in more_columns.values()]
            rows.append([suite, str(count), *cells])
    return plain_table(rows)


def _thresholds_in_words(result: Content) -> str | None:
    thresholds, rows = thresholds_of(result), []
    for name in result["suites"]:
        if name in thresholds:
            rows.append([name, thresholds[name].in_words()])
        elif "amount" in result["columns"] and any(ScoredSuite(result, name).column("amount")):
            rows.append([name, "is not fitted, since it mixes units: give each edit its own split"])
    if not rows:
        return None
    heading = "Thresholds: halfway from chance to perfect at telling which object changed"
    return f"{heading}\n{plain_table(rows)}"


def _gap_table(result: Content, task: TaskDescription) -> str | None:
    present = {name for gap in result["gaps"].values() for name in gap}
    shown = present.intersection(task.main_metrics)
    metrics = [metric for metric in task.metrics if metric.name in shown]
    if not metrics:
        return None
    rows = [["gap", *(metric.title for metric in metrics)]]
    for name, gap in result["gaps"].items():
        rows.append([name, *(with_interval(gap.get(metric.name), "+") for metric in metrics)])
    return plain_table(rows)
