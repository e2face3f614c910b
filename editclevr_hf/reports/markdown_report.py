"""The Markdown report, whose tables have the shape of the paper's Tables 1 to 6."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from editclevr_hf.reports.footnotes import representative
from editclevr_hf.reports.overview import Overview
from editclevr_hf.reports.published import ID, OOD
from editclevr_hf.reports.sections import has_only_thresholds, leads_in_words, metrics_on
from editclevr_hf.results.printing import trivial_figures_note, warnings_about
from editclevr_hf.results.readouts import CEILING_NOTE, is_ceiling
from editclevr_hf.results.registry import metrics_of, task_of
from editclevr_hf.results.result import Result, suites_beyond_paper
from editclevr_hf.results.text import markdown_table, markdown_text, mean_of, with_interval
from editclevr_hf.stats.metric import Metric
from editclevr_hf.tasks.objects.task import TASK as PAPER_TASK

_LABELS = {ID: "ID", OOD: "OOD-core", "no_edit": ""}
# The columns of the paper's tables.
_SGIA = ("sgia", "delta_sgia")
_OVER_ALL_PAIRS = ("coverage", "sgia_all")
_DISCOVERY = ("fg_ari", "ari", "match_bo", "match_iou", "low_confidence", "mbo", "miou")


@dataclass(frozen=True)
class _Column:
    title: str
    cell: Callable[[Result], str]


_Layout = tuple[str, list[_Column]]  # a table's title and columns


def markdown(overviews: Sequence[Overview], sections: Sequence[Sequence[Result]]) -> str:
    blocks = ["# EditCLEVR results"]
    if any(_has_paper_suites(section[0]) for section in sections):
        blocks.append(
            f"ID is `{ID}` and OOD-core is `{OOD}`. A table keeps its number in every report, "
            "and one that does not apply is left out."
        )
    blocks.append("Each section holds results that are comparable.")
    for overview in overviews:
        blocks += _overview(overview)
    for section in sections:
        blocks += _section(section)
    return "\n\n".join(blocks) + "\n"


def _overview(overview: Overview) -> Iterator[str]:
    yield f"## {markdown_text(overview.title)}"
    yield from map(markdown_text, overview.sentences)
    yield f"![{markdown_text(overview.title)}]({overview.file_name}.png)"
    if overview.table:
        yield markdown_table([[row[0], *map(markdown_text, row[1:])] for row in overview.table])


def _section(results: Sequence[Result]) -> Iterator[str]:
    example = representative(results)
    yield f"## {markdown_text(example.setting)}"
    yield from map(markdown_text, dict.fromkeys(result.data for result in results))
    task = task_of(example)
    if is_ceiling(example):
        yield CEILING_NOTE
    elif has_only_thresholds(example):
        yield "The rows are in the order of their thresholds."
    else:
        yield markdown_text(f"The rows are in the order of {task.metric(task.ranked_by).title}.")
    printed = [name for name, metric in metrics_of(results).items() if metric.group is not None]
    for note in (leads_in_words(results), trivial_figures_note(results, printed)):
        if note:
            yield markdown_text(note)
    for result in results:
        for warning in warnings_about(result):
            yield f"**Warning on {markdown_text(result['model'])}:** {markdown_text(warning)}"
    if _has_paper_suites(example):
        for layout in _paper_layouts(example):
            yield from _table(layout, results)
        predicted = [result for result in results if result["masks"] == "predicted"]
        if predicted:
            yield from _table(("Table 6. Object discovery", _columns(ID, *_DISCOVERY)), predicted)
    for layout in _other_layouts(results):
        yield from _table(layout, results)


def _table(layout: _Layout, results: Sequence[Result]) -> Iterator[str]:
    title, columns = layout
    rows = [[result["model"], *(column.cell(result) for column in columns)] for result in results]
    yield f"### {title}"
    yield markdown_table([["Model", *(column.title for column in columns)], *rows])


def _figure_column(title: str, suite: str, metric: str, show: Callable[[Any], str]) -> _Column:
    return _Column(title, lambda result: show(result.estimate(suite, metric)))


def _columns(suite: str, *metrics: str, show: Callable[[Any], str] = mean_of) -> list[_Column]:
    label = _LABELS.get(suite, f"`{suite}`")
    return [
        _figure_column(f"{label} {PAPER_TASK.metric(metric).title}".strip(), suite, metric, show)
        for metric in metrics
    ]


def _on_each(
    suites: Sequence[str], *metrics: str, show: Callable[[Any], str] = mean_of
) -> list[_Column]:
    return [column for suite in suites for column in _columns(suite, *metrics, show=show)]


def _gap_column(title: str, gap: str, metric: str = "delta_sgia") -> _Column:
    return _Column(title, lambda result: mean_of(result["gaps"].get(gap, {}).get(metric), "+"))


def _has_paper_suites(result: Result) -> bool:
    in_paper = set(result.suites) - set(suites_beyond_paper(result.suites))
    return task_of(result).in_paper and bool(in_paper)


def _paper_layouts(result: Result) -> Iterator[_Layout]:
    drift = _columns("no_edit", "ned")
    is_soft = result["matching"] == "soft"
    if result["probe"] == "mlp":
        yield "Table 4. MLP probes", _on_each([ID, OOD], *_SGIA, "tfa", *_OVER_ALL_PAIRS)
    if is_soft:
        headline = _on_each([ID, OOD], *_SGIA, *_OVER_ALL_PAIRS)
        yield "Table 5. Soft matching", [*headline, *_columns(ID, "eoa"), *drift]
    if result["probe"] != "mlp" and not is_soft:
        columns = [
            *_columns(ID, *_SGIA, "eoa", "cls", *_OVER_ALL_PAIRS),
            *_columns(OOD, *_SGIA, "eoa", "tfa", *_OVER_ALL_PAIRS),
            *drift,
            _gap_column("ΔSGIA gap", f"{ID} to {OOD}"),
            _gap_column("ΔSGIA gap, core", f"atomic_id_core to {OOD}"),
        ]
        yield "Table 1. In and out of distribution", columns
    suites = [ID, "hard_distractor", "cogent_ood", OOD]
    yield "Table 2. Every suite", _on_each(suites, *_SGIA, *_OVER_ALL_PAIRS) + drift
    intervals = _on_each([ID, OOD], *_SGIA, *_OVER_ALL_PAIRS, show=with_interval)
    yield "Table 3. 95% intervals", intervals


def _other_layouts(results: Sequence[Result]) -> Iterator[_Layout]:
    """Lay out the suites, metrics and gaps that the paper's tables do not show."""
    example = representative(results)
    task = task_of(example)
    suites, gaps = list(example.suites), list(example["gaps"])
    if _has_paper_suites(example):
        suites = suites_beyond_paper(suites)
        gaps = [gap for gap in gaps if suites_beyond_paper(gap.split(" to "))]
        yield from _added_metric_layouts(results)
    for suite in suites:
        printed = [metric for metric in metrics_on(results, suite) if metric.group is not None]
        printed.sort(key=lambda metric: metric.name != task.ranked_by)
        headline = [_metric_column(suite, metric) for metric in printed if metric.headline]
        others = [_metric_column(suite, metric) for metric in printed if not metric.headline]
        if headline:
            yield markdown_text(suite), headline
        if others:
            yield markdown_text(f"{suite}, other figures"), others
    if gaps:
        for name in task.main_metrics:
            if any(name in example["gaps"][gap] for gap in gaps):
                columns = [_gap_column(markdown_text(gap), gap, name) for gap in gaps]
                yield markdown_text(f"Gaps in {task.metric(name).title}"), columns


def _added_metric_layouts(results: Sequence[Result]) -> Iterator[_Layout]:
    """Lay out each metric that a user added to the paper's task, on every suite that has it."""
    for metric in metrics_of(results).values():
        if metric in PAPER_TASK.metrics:
            continue
        columns = [
            _figure_column(markdown_text(suite), suite, metric.name, with_interval)
            for suite in results[0].suites
            if metric in metrics_on(results, suite)
        ]
        if columns:
            yield markdown_text(metric.title), columns


def _metric_column(suite: str, metric: Metric) -> _Column:
    return _figure_column(markdown_text(metric.title), suite, metric.name, with_interval)
