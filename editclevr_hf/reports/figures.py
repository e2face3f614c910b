"""Figures for print, from results that share their data and protocol."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from editclevr_hf.reports.formats import suite_title
from editclevr_hf.results.readouts import LINEAR
from editclevr_hf.results.registry import task_of
from editclevr_hf.results.result import Result
from editclevr_hf.results.text import printable
from editclevr_hf.specs.spec import EDITCLEVR, built_in
from editclevr_hf.stats.metric import Metric

STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "text.parse_math": False,
    "text.usetex": False,
}
WIDTH = 6.75  # inches: the text width of two columns
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999")  # Okabe-Ito
MARKERS = "osD^vP*"
_MOST_SUITES, _MOST_NUMBERED_VALUES = 4, 8


def figures_of(group: Sequence[Result]) -> Iterator[tuple[str, Figure]]:
    """Draw each figure that the results can fill, and yield it with its file's name."""
    first = group[0]
    metric = task_of(first).ranked_by
    scored = [suite for suite, figures in first.suites.items() if metric in figures]
    ends = dict.fromkeys(end for gap in first["gaps"] for end in gap.split(" to "))
    paired = [suite for suite in ends if suite in scored and suite != "atomic_id_core"]
    in_paper = built_in(EDITCLEVR).suites if paired else ()
    others = [suite for suite in scored if suite not in (*paired, *in_paper)]
    for name, suites in (("id_against_ood", paired), ("suites", others)):
        series = {
            suite_title(suite): [result.suites[suite] for result in group] for suite in suites
        }
        yield from _dot_pages(name, group, series, "")
    shown = paired + others
    if not shown:
        return
    by_kind = [result["breakdowns"][shown[0]].get("edit_factor", {}) for result in group]
    # A suite that also has single edits may have a hundred combinations of them.
    edits = [kind for kind in by_kind[0] if "+" not in kind] or list(by_kind[0])
    series = {kind: [kinds.get(kind, {}) for kinds in by_kind] for kind in edits}
    yield from _dot_pages("by_edit_factor", group, series, f" on {suite_title(shown[0])}, by edit")
    failing = [suite for suite in shown if suite in first["failures"]]
    for suffix, suites in _pages(failing, _MOST_SUITES):
        yield f"failure_causes{suffix}", _causes(group, suites)
    for rank, result in enumerate(group, start=1):
        confused = [suite for suite in shown if suite in result.get("confusion", {})]
        for suffix, suites in _pages(confused, _MOST_SUITES):
            yield f"probe_confusion_{rank}{suffix}", _confusion(result, suites)


def _pages(names: list[str], size: int) -> Iterator[tuple[str, list[str]]]:
    """Divide names among figures, and yield each one's suffix: none, `_part2` and so on."""
    for number, start in enumerate(range(0, len(names), size), start=1):
        suffix = "" if number == 1 else f"_part{number}"
        yield suffix, names[start : start + size]


def _dot_pages(
    name: str, group: Sequence[Result], series: dict[str, list[Any]], note: str
) -> Iterator[tuple[str, Figure]]:
    task = task_of(group[0])
    metric = task.metric(task.ranked_by)
    for suffix, keys in _pages(list(series), len(MARKERS)):
        some = {key: [figures.get(metric.name) for figures in series[key]] for key in keys}
        yield name + suffix, _dots(group, some, metric, note)


def matching_note(results: Sequence[Result]) -> str:
    """Name the results' matching, to follow a label, if they agree on one."""
    predicted = [result for result in results if result.get("masks") == "predicted"]
    matchings = {result.get("matching") for result in predicted or results[:1]} - {None}
    return f", {matchings.pop()} matching" if len(matchings) == 1 else ""


def _protocol_note(group: Sequence[Result]) -> str:
    """Name a section's matching, and its probes if they are not the default ones."""
    if group[0].get("probe", LINEAR) == LINEAR:
        return matching_note(group)
    return f"{matching_note(group)}, {_probe_name(group[0])}"


def _probe_name(result: Result) -> str:
    return f"{printable(result['probe']).partition('(')[0]} probes"


def short_name(result: Result, length: int) -> str:
    """Cut the middle out of a long name. Its end tells a layer or a ceiling."""
    name = printable(result["model"])
    if len(name) <= length:
        return name
    return f"{name[: length // 2]}...{name[-(length // 2) :]}"


def _name_rows(axes: Axes, group: Sequence[Result]) -> None:
    names = [textwrap.fill(short_name(result, 70), 28) for result in group]
    axes.set_yticks(range(len(group)), names)
    axes.set_ylim(len(group) - 0.5, -0.5)


def _dots(
    group: Sequence[Result], series: dict[str, list[Any]], metric: Metric, note: str
) -> Figure:
    figure = Figure((WIDTH, 0.9 + len(group) * (0.2 + 0.08 * len(series))), layout="constrained")
    axes = figure.subplots()
    for number, (name, estimates) in enumerate(series.items()):
        rows = [row for row, estimate in enumerate(estimates) if estimate]
        mean = np.array([estimates[row]["mean"] for row in rows])
        low = np.array([estimates[row]["ci_low"] for row in rows])
        high = np.array([estimates[row]["ci_high"] for row in rows])
        shift = 0.7 * ((number + 0.5) / len(series) - 0.5)
        style: Any = {"color": COLORS[number], "fmt": MARKERS[number], "markersize": 4}
        errors = np.abs([mean - low, high - mean])
        axes.errorbar(mean, np.add(rows, shift), xerr=errors, label=name, linewidth=1, **style)
    _name_rows(axes, group)
    least, greatest = metric.bounds
    margin = 0.02 * (greatest - least)
    axes.set_xlim(least - margin, greatest + margin)
    axes.set_xlabel(f"{metric.title}{note}, with 95% intervals{_protocol_note(group)}")
    axes.grid(axis="x", color="#e3e3e3", linewidth=0.5)
    figure.legend(loc="outside upper center", ncols=min(len(series), 4))
    return figure


def _causes(group: Sequence[Result], suites: Sequence[str]) -> Figure:
    task = task_of(group[0])
    figure = Figure((WIDTH, 1.3 + 0.3 * len(group)), layout="constrained")
    row = figure.subplots(1, len(suites), sharey=True, squeeze=False)[0]
    for axes, suite in zip(row, suites, strict=True):
        pairs, left = group[0].suites[suite][task.ranked_by]["n"], np.zeros(len(group))
        for (cause, title), color in zip(task.causes.items(), COLORS, strict=False):
            shares = np.array([result["failures"][suite][cause] / pairs for result in group])
            axes.barh(range(len(group)), shares, 0.7, left, color=color, label=title)
            left += shares
        axes.set(xlim=(0, 1), title=f"{suite_title(suite)}, n = {pairs:,}")
    _name_rows(row[0], group)
    figure.supxlabel(f"share of pairs that fail{_protocol_note(group)}", size=8)
    figure.legend(*row[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _confusion(result: Result, suites: Sequence[str]) -> Figure:
    figure = Figure((WIDTH, 0.5 + 2.4 * len(suites)), layout="constrained")
    parts = figure.subfigures(len(suites), squeeze=False)[:, 0]
    for part, suite in zip(parts, suites, strict=True):
        probes = result["confusion"][suite]
        widths = [len(probe["values"]) for probe in probes.values()]
        row = part.subplots(1, len(probes), width_ratios=widths, squeeze=False)[0]
        for axes, (factor, probe) in zip(row, probes.items(), strict=True):
            counts, places = np.array(probe["counts"]), range(len(probe["values"]))
            shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            if len(places) <= _MOST_NUMBERED_VALUES:
                _write_percentages(axes, shares)
            axes.set_xticks(
                places, probe["values"], rotation=60, ha="right", rotation_mode="anchor"
            )
            axes.set_yticks(places, probe["values"])
            axes.set(title=factor, anchor="N")
            axes.tick_params(length=0, labelsize=6.5)
            axes.spines[:].set_visible(False)
        name = short_name(result, 45)
        if result["probe"] != LINEAR:
            name += f", {_probe_name(result)},"
        part.suptitle(
            f"{name} on {suite_title(suite)}: % of each true value (row), by its reading", size=8
        )
    return figure


def _write_percentages(axes: Axes, shares: NDArray[Any]) -> None:
    for true, read in np.argwhere(shares >= 0.005):
        share = shares[true, read]
        color = "white" if share > 0.5 else "black"
        axes.text(read, true, f"{100 * share:.0f}", ha="center", va="center", size=6, color=color)
