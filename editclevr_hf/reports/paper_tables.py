"""Markdown tables in the shape of the paper's Tables 1 to 6."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from editclevr_hf.reports.published import ID, OOD
from editclevr_hf.results.printing import mask_warning
from editclevr_hf.results.result import Result, further_suites
from editclevr_hf.results.text import (
    TITLES,
    markdown_table,
    markdown_text,
    mean_of,
    with_interval,
)
from editclevr_hf.stats.metric_names import OF_REPLIES
from editclevr_hf.tasks.objects.outcomes import DISCOVERY

Column = tuple[str, Callable[[Result], str]]

PAPER_GAP = f"{ID} to {OOD}"
_LABELS = {ID: "ID", OOD: "OOD", "no_edit": ""}
_BOTH = ("sgia", "delta_sgia")
_HONEST = ("coverage", "sgia_all")
_OF_FURTHER_SUITES = (
    *("sgia_all", *_BOTH, "coverage", "invariance", "eoa", "cls", "ned"),
    *("position_error", "relation_accuracy", "fg_ari", "mbo", *OF_REPLIES),
)


def figure(result: Result, suite: str, metric: str) -> Any:
    return result.suites.get(suite, {}).get(metric)


def _columns(suite: str, *metrics: str, show: Callable[[Any], str] = mean_of) -> list[Column]:
    def column(metric: str) -> Column:
        title = f"{_LABELS.get(suite, f'`{suite}`')} {TITLES[metric]}".strip()
        return title, lambda result: show(figure(result, suite, metric))

    return [column(metric) for metric in metrics]


def _gap(name: str, title: str, metric: str = "delta_sgia") -> Column:
    return title, lambda result: mean_of(result["gaps"].get(name, {}).get(metric), "+")


def has_papers_suites(result: Result) -> bool:
    return result.task == "objects" and len(further_suites(result.suites)) < len(result.suites)


def _further_layouts(result: Result) -> Iterator[tuple[str, list[Column]]]:
    for suite in further_suites(result.suites) if has_papers_suites(result) else result.suites:
        metrics = [metric for metric in _OF_FURTHER_SUITES if metric in result.suites[suite]]
        columns = zip(metrics, _columns(suite, *metrics, show=with_interval), strict=True)
        yield markdown_text(suite), [(TITLES[metric], cell) for metric, (_, cell) in columns]
    metric, gaps = (
        "delta_sgia" if result.task == "objects" else "change_exact",
        list(result["gaps"]),
    )
    gaps = [n for n in gaps if further_suites(n.split(" to ")) or not has_papers_suites(result)]
    if gaps:
        yield f"Gaps in {TITLES[metric]}", [_gap(n, markdown_text(n), metric) for n in gaps]


def _layouts(result: Result) -> Iterator[tuple[str, list[Column]]]:
    if not has_papers_suites(result):
        return
    drift = _columns("no_edit", "ned")
    if result["probe"] == "mlp":
        headline = [c for suite in (ID, OOD) for c in _columns(suite, *_BOTH, "tfa", *_HONEST)]
        yield "Table 4. MLP probes", headline
    if result["matching"] == "soft":
        headline = [c for suite in (ID, OOD) for c in _columns(suite, *_BOTH, *_HONEST)]
        yield "Table 5. Soft matching", [*headline, *_columns(ID, "eoa"), *drift]
    if (result["probe"], result["matching"]) == ("linear", "strict"):
        gaps = [_gap(PAPER_GAP, "ΔSGIA gap"), _gap(f"atomic_id_core to {OOD}", "ΔSGIA gap, core")]
        known = _columns(ID, *_BOTH, "eoa", "cls", *_HONEST)
        shifted = _columns(OOD, *_BOTH, "eoa", "tfa", *_HONEST)
        yield "Table 1. In and out of distribution", [*known, *shifted, *drift, *gaps]
    suites = (ID, "hard_distractor", "cogent_ood", OOD)
    yield "Table 2. Every suite", [c for s in suites for c in _columns(s, *_BOTH, *_HONEST)] + drift
    intervals = [c for s in (ID, OOD) for c in _columns(s, *_BOTH, *_HONEST, show=with_interval)]
    yield "Table 3. 95% intervals", intervals


def markdown(groups: Sequence[Sequence[Result]]) -> str:
    blocks = [
        "# EditCLEVR results",
        "ID is `atomic_id` and OOD is `cogent_ood_core`. "
        * any(has_papers_suites(g[0]) for g in groups)
        + "Models are ranked by SGIA (all), or by the exact changes in their replies, and only "
        "against those that share their data and protocol.",
    ]
    for group in groups:
        first = group[0]
        blocks += [f"## {markdown_text(first.setting)}", markdown_text(first.data)]
        blocks += [
            f"**Warning on {markdown_text(result['model'])}:** {warning}"
            for result in group
            if (warning := mask_warning(result))
        ]
        tables = [(title, columns, group) for title, columns in _layouts(first)]
        native = [result for result in group if result.get("masks") == "predicted"]
        if native and has_papers_suites(first):
            tables.append(("Table 6. Object discovery", _columns(ID, *DISCOVERY), native))
        tables += [(title, columns, group) for title, columns in _further_layouts(first)]
        for title, columns, results in tables:
            rows = [[result["model"], *(cell(result) for _, cell in columns)] for result in results]
            blocks += [f"### {title}", markdown_table([["Model", *(c[0] for c in columns)], *rows])]
    return "\n\n".join(blocks) + "\n"
