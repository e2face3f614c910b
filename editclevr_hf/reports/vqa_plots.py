"""The paper's two plots: ID against COOD accuracy, and accuracy against compute."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from editclevr_hf.results.result import Result
from editclevr_hf.results.text import printable
from editclevr_hf.tasks.vqa.questions import COOD_SUITE

Panels = Mapping[str, Sequence[Result]]  # by in-distribution suite

_REFERENCES = {"oracle": "black", "question-only": "#8a8a8a"}
_COLORS = _REFERENCES | {
    "dinov2": "#0072B2",
    "dinov2-resized": "#56B4E9",
    "dinosaurv2": "#D55E00",
    "dinosaurv2-resized": "#E69F00",
    "encoder": "#009E73",
}


def accuracy(result: Result, suite: str) -> Any:
    return result.estimate(suite, "accuracy")


def correlation(results: Sequence[Result], suite: str) -> tuple[float, int] | None:
    """Return Pearson's r over the learned representations, and their number, if it is over two."""
    learned = [result for result in results if _kind(result) not in _REFERENCES]
    points = [[accuracy(result, suite), accuracy(result, COOD_SUITE)] for result in learned]
    means = np.array([[known["mean"], new["mean"]] for known, new in points if known and new])
    if len(means) < 3 or not np.ptp(means, axis=0).all():
        return None
    return float(np.corrcoef(means.T)[0, 1]), len(means)


def id_against_cood(panels: Panels) -> Figure:
    figure, [row] = _grid(1, panels)
    for axes, (suite, results) in zip(row, panels.items(), strict=True):
        for result in results:
            known, new = accuracy(result, suite), accuracy(result, COOD_SUITE)
            if new:
                bars = {"xerr": _error_bar(known), "yerr": _error_bar(new)}
                axes.errorbar(known["mean"], new["mean"], **bars, **_style(result, results))
        ends = [*axes.get_xlim(), *axes.get_ylim()]
        axes.plot([min(ends), max(ends)], [min(ends), max(ends)], ":", color="#bbbbbb", zorder=0)
        found = correlation(results, suite)
        note = "r = {:.2f} over {} models".format(*found) if found else "too few models for r"
        axes.set(title=f"{suite}\n{note}", xlabel="ID accuracy", ylabel="COOD accuracy")
    return _with_legend(figure)


def accuracy_against_compute(panels: Panels) -> Figure:
    figure, rows = _grid(2, panels)
    for role, row in zip(("id", "cood"), rows, strict=True):
        for axes, (suite, results) in zip(row, panels.items(), strict=True):
            for result in results:
                if not result["details"].get("curve"):
                    continue
                curve, style = result["details"]["curve"], _style(result, results)
                scores = [point[f"{role}_accuracy"] for point in curve]
                if _kind(result) in _REFERENCES:
                    axes.axhline(scores[-1], linestyle="--", markersize=5, **style)
                else:
                    axes.plot([point["flops"] for point in curve], scores, markersize=4, **style)
            axes.set(title=suite, xscale="log", xlabel="downstream training FLOPs")
            axes.set(ylabel=f"{role.upper()} accuracy")
            low, high = np.log10(axes.get_xlim())
            axes.set_xlim(10 ** np.floor(low), 10 ** np.ceil(high))  # so two ticks have labels
            axes.xaxis.set_minor_formatter(NullFormatter())
    return _with_legend(figure)


def _error_bar(estimate: Any) -> Any:
    mean = estimate["mean"]
    return np.abs([[mean - estimate["ci_low"]], [estimate["ci_high"] - mean]])


def _kind(result: Result) -> str:
    return str(result["details"].get("representation", ""))


def _steps(result: Result) -> int:
    return max((int(point["step"]) for point in result["details"].get("curve") or []), default=0)


def _style(result: Result, panel: Sequence[Result]) -> dict[str, Any]:
    """Style a run. It is hollow where the panel holds a longer one of the same model."""
    depth = result["details"].get("depth")
    name = f"{_kind(result)}, {depth} layers" if _kind(result) else result["model"]
    shorter = any(run["model"] == result["model"] and _steps(run) > _steps(result) for run in panel)
    # A dollar sign would start a formula, and a leading underscore would hide the entry.
    label = " " + printable(name).replace("$", r"\$")
    if shorter:
        label += ", shorter run"
    marker = {"marker": "o" if depth == 2 else "s", "fillstyle": "none" if shorter else "full"}
    return {"color": _COLORS.get(_kind(result), "#CC79A7"), "label": label, **marker}


def _grid(rows: int, panels: Panels) -> tuple[Figure, Any]:
    figure = Figure((4 * len(panels) + 2.5, 3.6 * rows), layout="constrained")
    return figure, figure.subplots(rows, len(panels), squeeze=False)


def _with_legend(figure: Figure) -> Figure:
    entries: dict[str, Any] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(list(entries.values()), list(entries), loc="outside right upper", frameon=False)
    return figure
