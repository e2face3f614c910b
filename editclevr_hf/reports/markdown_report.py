"""The Markdown report, whose tables have the shape of the paper's Tables 1 to 6."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from editclevr_hf.reports.footnotes import representative
from editclevr_hf.reports.published import ID, OOD
from editclevr_hf.reports.sections import leads_in_words
from editclevr_hf.results.printing import trivial_figures_note, warnings_about
from editclevr_hf.results.result import Result, suites_beyond_paper
from editclevr_hf.results.text import markdown_table, markdown_text, mean_of, with_interval
from editclevr_hf.stats.catalog import METRICS
from editclevr_hf.stats.change_metrics import CHANGE_METRICS

_LABELS = {ID: "ID", OOD: "OOD", "no_edit": ""}
_SGIA = ("sgia", "delta_sgia")
_OVER_ALL_PAIRS = ("coverage", "sgia_all")
_DISCOVERY = ("fg_ari", "match_bo", "match_iou", "low_confidence", "mbo", "miou")
_OF_OTHER_SUITES = (
    *("sgia_all", *_SGIA, "coverage", "invariance", "eoa", "cls", "ned"),
    *("position_error", "relation_accuracy", "fg_ari", "mbo"),
    *(metric.name for metric in CHANGE_METRICS),
)


@dataclass(frozen=True)
class _Column:
    title: str
    cell: Callable[[Result], str]


_Layout = tuple[str, list[_Column]]  # a table's title and columns


def markdown(sections: Sequence[Sequence[Result]]) -> str:
    blocks = ["# EditCLEVR results"]
    if any(_has_paper_suites(section[0]) for section in sections):
        blocks.append(f"ID is `{ID}` and OOD is `{OOD}`.")
    blocks.append(
        "Each section holds results that are comparable. They are in the order of SGIA (all), or "
        "of the exact changes in their replies."
    )
    for section in sections:
        blocks += _section(section)
    return "\n\n".join(blocks) + "\n"


def _section(results: Sequence[Result]) -> Iterator[str]:
    example = representative(results)
    yield f"## {markdown_text(example.setting)}"
    yield from map(markdown_text, dict.fromkeys(result.data for result in results))
    for note in (leads_in_words(results), trivial_figures_note(results, _OF_OTHER_SUITES)):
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
    for layout in _other_layouts(example):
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
        _figure_column(f"{label} {METRICS[metric].title}".strip(), suite, metric, show)
        for metric in metrics
    ]


def _on_each(
    suites: Sequence[str], *metrics: str, show: Callable[[Any], str] = mean_of
) -> list[_Column]:
    return [column for suite in suites for column in _columns(suite, *metrics, show=show)]


def _gap_column(title: str, gap: str, metric: str = "delta_sgia") -> _Column:
    return _Column(title, lambda result: mean_of(result["gaps"].get(gap, {}).get(metric), "+"))


def _has_paper_suites(result: Result) -> bool:
    return result.task == "objects" and len(suites_beyond_paper(result.suites)) < len(result.suites)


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


def _other_layouts(result: Result) -> Iterator[_Layout]:
    """Lay out the suites and gaps that the paper's tables do not show."""
    suites, gaps = list(result.suites), list(result["gaps"])
    if _has_paper_suites(result):
        suites = suites_beyond_paper(suites)
        gaps = [gap for gap in gaps if suites_beyond_paper(gap.split(" to "))]
    for suite in suites:
        columns = [
            _figure_column(METRICS[metric].title, suite, metric, with_interval)
            for metric in _OF_OTHER_SUITES
            if metric in result.suites[suite]
        ]
        yield markdown_text(suite), columns
    if gaps:
        metric = "delta_sgia" if result.task == "objects" else "change_exact"
        columns = [_gap_column(markdown_text(gap), gap, metric) for gap in gaps]
        yield f"Gaps in {METRICS[metric].title}", columns
