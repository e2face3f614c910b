"""A report's part on how much of each model's gap is due to the probes."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from editclevr_hf.reports.by_layer import chosen_layer
from editclevr_hf.reports.figures import COLORS, MARKERS, WIDTH, matching_note
from editclevr_hf.reports.formats import suite_title
from editclevr_hf.reports.overview import Overview
from editclevr_hf.reports.published import ID
from editclevr_hf.results.gap_split import GapSplit, split_gaps
from editclevr_hf.results.readouts import ADDITIVE, CEILING, CEILING_NOTE, LINEAR, ModelResults
from editclevr_hf.results.registry import task_of
from editclevr_hf.results.text import printable

_NamedSplit = tuple[str, GapSplit]  # with its model's name

_DECIMALS = 3
_AT_LAYER = " at layer "
_METHOD = (
    "The gap is what linear probes lose in {metric} from a familiar suite to a shifted one. "
    "The additive readout is fitted on the same pairs, and assumes only that factors add up, "
    "so what it recovers was the probes' failure and not the model's."
)


def gap_overviews(models: Sequence[ModelResults]) -> list[Overview]:
    """Make one overview of the models with the linear readout and another, if there are any."""
    splits_by_model = [(model, list(_named_splits(model))) for model in models]
    splits = [split for _, found in splits_by_model for split in found]
    if not splits:
        return []
    results = [model.results[0] for model, found in splits_by_model if found]
    task = task_of(results[0])
    metric = task.metric(task.ranked_by).title
    method = _METHOD.format(metric=metric)
    if any(split.familiar_suite == f"{ID}_core" for _, split in splits):
        method += " ID-core is the part of ID with the same kind of edits as OOD-core."
    if any(split.ceiling is not None for _, split in splits):
        method += f" {CEILING_NOTE}"
    sentences = [method, *(split_in_words(name, split) for name, split in splits)]
    figure = _figure(splits, f"{metric}{matching_note(results)}")
    return [Overview("How much of the gap is due to the probes", sentences, "gap_split", figure)]


def split_in_words(name: str, split: GapSplit) -> str:
    """Say in one sentence how a model's gap divides."""
    split = _rounded(split)
    scores = (
        f"With linear probes, {name} scores {split.familiar:.3f} on "
        f"{suite_title(split.familiar_suite)} and {split.linear:.3f} on "
        f"{suite_title(split.shifted_suite)}"
    )
    if split.gap == 0:
        others = {"the additive readout": split.additive, "the ceiling": split.ceiling}
        also = [f"{who} scores {score:.3f}" for who, score in others.items() if score is not None]
        return f"{scores}, so there is no gap to split ({' and '.join(also)} on the latter)."
    parts = []
    if split.additive is not None:
        parts.append(f"the additive readout {_recovery(split, split.by_additive, split.additive)}")
    if split.ceiling is not None and split.by_additive < split.gap:
        if split.by_additive == 0:
            parts.append(f"the ceiling {_recovery(split, split.by_ceiling_only, split.ceiling)}")
        else:
            more = f"another {split.by_ceiling_only:.3f}" if split.by_ceiling_only else "no more"
            parts.append(f"the ceiling recovers {more} (scoring {split.ceiling:.3f})")
    if split.by_neither:
        has_both = split.additive is not None and split.ceiling is not None
        rest = f"{split.by_neither:.3f}"
        parts.append(f"neither recovers {rest}" if has_both else f"{rest} remains")
    if len(parts) > 1:
        parts[-1] = f"and {parts[-1]}"
    doubt = "" if split.is_clear else ", which may be chance"
    return f"{scores}; of that gap of {split.gap:.3f}{doubt}, {', '.join(parts)}."


def _recovery(split: GapSplit, part: float, score: float) -> str:
    if part == 0:
        worse = ", less than the linear probes" if score < split.linear else ""
        return f"recovers nothing (scoring {score:.3f}{worse})"
    amount = "all" if part == split.gap else f"{part:.3f}"
    return f"recovers {amount} (scoring {score:.3f})"


def _rounded(split: GapSplit) -> GapSplit:
    """Round the scores, so that the parts add up as they are printed."""
    return replace(
        split,
        familiar=round(split.familiar, _DECIMALS),
        linear=round(split.linear, _DECIMALS),
        additive=None if split.additive is None else round(split.additive, _DECIMALS),
        ceiling=None if split.ceiling is None else round(split.ceiling, _DECIMALS),
    )


def _named_splits(model: ModelResults) -> Iterator[_NamedSplit]:
    """Split the gaps of a model's best and last layer, among those with a second readout."""
    layers = [
        layer
        for layer in (*model.layers, None)
        if model.result(LINEAR, layer)
        and (model.result(ADDITIVE, layer) or model.result(CEILING, layer))
    ]
    best = chosen_layer(model) if len(model.layers) > 1 else None
    for layer in layers:
        if layer not in (best, layers[-1]):
            continue
        linear = model.by_readout[LINEAR][layer]
        name = model.name if layer is None else f"{model.name}{_AT_LAYER}{layer}"
        if best is not None and layer == best:
            name += " (best on val)"
        additive, ceiling = model.result(ADDITIVE, layer), model.result(CEILING, layer)
        for split in split_gaps(linear, additive, ceiling):
            yield name, split


def _figure(splits: Sequence[_NamedSplit], metric: str) -> Figure:
    """Draw a panel for each pair of suites, with a bar for each model."""
    panels = defaultdict(list)
    for name, split in splits:
        panels[split.familiar_suite, split.shifted_suite].append((name, split))
    figure = Figure((WIDTH, 0.9 + 0.45 * len(panels) + 0.42 * len(splits)), layout="constrained")
    heights = [len(rows) for rows in panels.values()]
    column = figure.subplots(len(panels), height_ratios=heights, squeeze=False)[:, 0]
    legend: dict[str, Any] = {}
    for axes, ((familiar, shifted), rows) in zip(column, panels.items(), strict=True):
        for row, (_, split) in enumerate(rows):
            _draw_split(axes, row, split)
        names = [_row_label(name) for name, _ in rows]
        axes.set_yticks(range(len(rows)), names)
        axes.set(xlim=(-0.02, 1.02), ylim=(len(rows) - 0.5, -0.5), axisbelow=True)
        axes.set_title(
            f"Each bar runs from the linear probes' score on {suite_title(shifted)} "
            f"to theirs on {suite_title(familiar)}",
            wrap=True,
        )
        axes.grid(axis="x", color="#e3e3e3", linewidth=0.5)
        handles, labels = axes.get_legend_handles_labels()
        legend |= dict(zip(labels, handles, strict=True))
    column[-1].set_xlabel(metric)
    figure.legend(legend.values(), legend.keys(), loc="outside lower center", ncols=2)
    return figure


def _row_label(name: str) -> str:
    """Wrap a name, with its layer on a line of its own."""
    model, _, layer = printable(name).partition(_AT_LAYER)
    label = textwrap.fill(model, 28, max_lines=2)
    return f"{label}\nlayer {layer}" if layer else label


def _draw_split(axes: Axes, row: int, split: GapSplit) -> None:
    """Draw the parts as a bar, and under it each readout's score, which may lie beyond the bar."""
    parts = [
        ("recovered by the additive readout", split.additive, split.by_additive, COLORS[1]),
        ("recovered by the ceiling only", split.ceiling, split.by_ceiling_only, COLORS[2]),
        ("not recovered", split.linear, split.by_neither, "#bbbbbb"),
    ]
    left = split.linear
    for label, measured, part, color in parts:
        if measured is not None:
            axes.barh(row - 0.12, part, 0.4, left, color=color, label=label)
            left += part
    if split.gap == 0:
        side = "right" if split.linear > 0.5 else "left"
        axes.text(split.linear, row - 0.12, "no gap", ha=side, va="center", size=7)
    scores = {LINEAR: split.linear, ADDITIVE: split.additive, CEILING: split.ceiling}
    for style, (readout, score) in enumerate(scores.items()):
        if score is not None:
            label = f"{readout} score on the shifted suite"
            # Hollow and of three sizes, so that equal scores do not hide each other.
            look: Any = {"color": COLORS[style], "fillstyle": "none", "markersize": 3 + 1.7 * style}
            axes.plot(score, row + 0.26, MARKERS[style], label=label, **look)
