"""A report's part on the layers of one model: a figure, a table, and the best layer."""

import math
import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from editclevr_hf.reports.figures import COLORS, MARKERS, WIDTH, matching_note
from editclevr_hf.reports.formats import suite_title
from editclevr_hf.reports.overview import Overview
from editclevr_hf.results.layers import best_layer, val_accuracy
from editclevr_hf.results.readouts import (
    ADDITIVE,
    CEILING,
    CEILING_NOTE,
    LINEAR,
    ModelResults,
    is_ceiling,
    layer_of,
)
from editclevr_hf.results.registry import task_of
from editclevr_hf.results.result import Result
from editclevr_hf.results.text import ABSENT, mean_of, printable

_MOST_LAYERS_IN_FULL = 3


def shown_layers(model: ModelResults) -> list[int]:
    """List the layers that stand for a model: its best and its last; or all, if it has few."""
    if len(model.layers) <= _MOST_LAYERS_IN_FULL:
        return model.layers
    best = chosen_layer(model)
    return [layer for layer in model.layers if layer in (best, model.layers[-1])]


def without_minor_layers(results: Sequence[Result], models: Sequence[ModelResults]) -> list[Result]:
    """Leave out the results that only their model's figure and table by layer show."""
    minor = set()
    for model in models:
        hidden = set(model.layers) - set(shown_layers(model))
        minor |= {id(result) for result in model.results if layer_of(result) in hidden}
    return [result for result in results if id(result) not in minor]


def chosen_layer(model: ModelResults) -> int | None:
    """Return the best layer on `val`, by the one readout that chooses for all."""
    return best_layer(model.by_readout[_choosing_readout(model)].values())


def layer_overviews(models: Sequence[ModelResults]) -> list[Overview]:
    """Make an overview of each model that has several layers."""
    layered = [model for model in models if len(model.layers) > 1 and _suites(model)]
    return [
        Overview(
            title=f"{model.name} by layer",
            sentences=_sentences(model),
            file_name="by_layer" if number == 1 else f"by_layer_{number}",
            figure=_figure(model),
            table=_table(model),
        )
        for number, model in enumerate(layered, start=1)
    ]


def _choosing_readout(model: ModelResults) -> str:
    """Pick the readout with the most layers. On a tie that is the first: linear, if present."""
    return max(model.by_readout, key=lambda readout: len(model.by_readout[readout]))


def _suites(model: ModelResults) -> list[str]:
    """List each shifted suite after its first familiar one; or without gaps, every suite."""
    result = model.results[0]
    familiar_by_shifted: dict[str, str] = {}
    for gap in result["gaps"]:
        familiar, shifted = gap.split(" to ")
        familiar_by_shifted.setdefault(shifted, familiar)
    suites = []
    for shifted, familiar in familiar_by_shifted.items():
        suites += [familiar, shifted]
    metric = task_of(result).ranked_by
    return [
        suite for suite in dict.fromkeys(suites or result.suites) if result.estimate(suite, metric)
    ]


def _sentences(model: ModelResults) -> list[str]:
    best, readout = chosen_layer(model), _choosing_readout(model)
    if best is None:
        sentences = ["No layer is named the best: that is chosen on val, which was not scored."]
    else:
        accuracy = val_accuracy(model.by_readout[readout][best])
        sentences = [
            f"The best layer is {best}, chosen on val alone: its {readout} probes have the "
            f"highest mean accuracy there, {accuracy:.3f}."
        ]
    shown = shown_layers(model)
    if shown != model.layers:
        layers = " and ".join(f"layer {layer}" for layer in shown)
        sentences.append(f"The rest of this report shows only {layers}.")
    if any(is_ceiling(result) for result in model.results):
        sentences.append(CEILING_NOTE)
    return sentences


def _table(model: ModelResults) -> list[list[str]]:
    metric = task_of(model.results[0]).ranked_by
    columns = [(suite, readout) for suite in _suites(model) for readout in model.by_readout]
    titles = [f"{suite_title(suite)}, {readout}" for suite, readout in columns]
    rows = [["Layer", "Accuracy on val", *titles]]
    for layer in model.layers:
        choosing = model.result(_choosing_readout(model), layer)
        accuracy = val_accuracy(choosing) if choosing else None
        row = [str(layer), ABSENT if accuracy is None else f"{accuracy:.3f}"]
        for suite, readout in columns:
            result = model.result(readout, layer)
            row.append(mean_of(result.estimate(suite, metric) if result else None))
        rows.append(row)
    return rows


def _figure(model: ModelResults) -> Figure:
    task, suites = task_of(model.results[0]), _suites(model)
    columns = min(len(suites), 2)
    rows = math.ceil(len(suites) / columns)
    figure = Figure((WIDTH, 0.8 + 2.0 * rows), layout="constrained")
    best = chosen_layer(model)
    for number, suite in enumerate(suites):
        axes = figure.add_subplot(rows, columns, number + 1)
        for readout in model.by_readout:
            _draw_readout(axes, model, readout, suite)
        if best is not None:
            axes.axvline(best, color="#777777", linestyle=":", linewidth=1, label="best on val")
        pairs = model.results[0].suites[suite][task.ranked_by]["n"]
        axes.set(ylim=(-0.03, 1.03), xlabel="layer", title=f"{suite_title(suite)}, n = {pairs:,}")
        axes.xaxis.set_major_locator(MaxNLocator(13, integer=True, steps=[1, 2, 5, 10]))
        axes.grid(axis="y", color="#e3e3e3", linewidth=0.5)
        if number % columns == 0:
            axes.set_ylabel(f"{task.metric(task.ranked_by).title}, with 95% intervals")
    name = textwrap.shorten(printable(model.name), 80, placeholder="...")
    figure.suptitle(f"{name}{matching_note(model.results)}", size=8)
    handles, labels = figure.axes[0].get_legend_handles_labels()
    labels = [textwrap.fill(printable(label), 30) for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=4)
    return figure


def _draw_readout(axes: Axes, model: ModelResults, readout: str, suite: str) -> None:
    estimates = {}
    for layer in model.layers:
        result = model.result(readout, layer)
        if result and (estimate := result.estimate(suite, task_of(result).ranked_by)):
            estimates[layer] = estimate
    # The three main readouts keep their colours from figure to figure.
    readouts = list(dict.fromkeys([LINEAR, ADDITIVE, CEILING, *model.by_readout]))
    style = readouts.index(readout) % len(COLORS)
    dashed = any(is_ceiling(result) for result in model.by_readout[readout].values())
    means = [estimate["mean"] for estimate in estimates.values()]
    below = [abs(estimate["mean"] - estimate["ci_low"]) for estimate in estimates.values()]
    above = [abs(estimate["ci_high"] - estimate["mean"]) for estimate in estimates.values()]
    # Side by side, so that the intervals do not hide each other.
    shift = 0.12 * (list(model.by_readout).index(readout) - (len(model.by_readout) - 1) / 2)
    axes.errorbar(
        [layer + shift for layer in estimates],
        means,
        yerr=[below, above],
        label=readout,
        color=COLORS[style],
        marker=MARKERS[style],
        markersize=3,
        linestyle="--" if dashed else "-",
        linewidth=1,
        elinewidth=0.6,
    )
