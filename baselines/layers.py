"""Measure and plot SGIA under the true masks for each layer of a backbone, from one pass."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from matplotlib.figure import Figure
from settings import limits, parse

import editclevr_hf as ec
from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.hub_ids import BACKBONES, DINOV2_SMALL
from editclevr_hf.tasks.objects.submissions import read_submission

MODELS = {
    "dinov2-small": DINOV2_SMALL,
    "dinov2": BACKBONES["dinov2"],
    "siglip2": BACKBONES["siglip2"],
}
LAYERS = range(1, 13)
SUITES = {"atomic_id": "ID", "cogent_ood_core": "OOD-core"}
COLORS = {"atomic_id": "#0072B2", "cogent_ood_core": "#D55E00"}
LINE_STYLES = {"as they are": "-", "z-scored": "--"}  # for each way of scaling the vectors
# In inches.
LEGEND_WIDTH = 2.2
PANEL_WIDTH = 4.3
PANEL_HEIGHT = 3.6

options = parse(__doc__, list(MODELS))
if options.reduced:
    pair_limits = limits(train=1000, test_id=300, core=200, no_edit=0)
else:
    pair_limits = limits(train=10_000, test_id=3000, core=None, no_edit=0)


def encode_layers(name: str, backbone: Backbone) -> list[Any]:
    """Return a submission's rows, in which an object's vector is all its layers side by side."""

    def all_layers(images: Sequence[Any], masks: Sequence[Any]) -> list[torch.Tensor]:
        grids = torch.cat(backbone.every_layer(images, LAYERS), dim=3)
        return [ec.pool(grid, mask) for grid, mask in zip(grids, masks, strict=True)]

    path = options.work / f"{name}-layers.submission"
    ec.encode(ec.Oracle(all_layers), options.data, path, limits=pair_limits)
    return list(read_submission(path))


def select_layer(row: Any, columns: Any, mean: Any, spread: Any) -> dict[str, Any]:
    """Scale a row's vectors, and keep only the columns of one layer."""
    selected = {"pair_id": row["pair_id"]}
    for key in ("vectors_before", "vectors_after"):
        if key in row:
            scaled = (row[key] - mean) / spread
            selected[key] = scaled[:, columns]
    return selected


def measure(name: str) -> dict[str, Any]:
    """Score each layer of a backbone, with its vectors as they are and z-scored."""
    backbone = Backbone(MODELS[name], options.precision)
    rows = encode_layers(name, backbone)
    scorer = ec.Scorer(options.data, limits=pair_limits)

    probe_rows = [row for row in rows if "vectors_after" not in row]  # test rows have both frames
    training = np.concatenate([row["vectors_before"] for row in probe_rows])
    scalings = {"as they are": (0, 1), "z-scored": (training.mean(axis=0), training.std(axis=0))}
    columns_of_layers = np.split(np.arange(training.shape[1]), len(LAYERS))

    curves: dict[str, dict[str, list[Any]]] = {}
    for scaling, (mean, spread) in scalings.items():
        curves[scaling] = {suite: [] for suite in SUITES}
        for columns in columns_of_layers:
            layer_rows = [select_layer(row, columns, mean, spread) for row in rows]
            result = scorer.fit(layer_rows).score(layer_rows)
            for suite in SUITES:
                curves[scaling][suite].append(result.suites[suite]["sgia"])
    return {
        "details": backbone.details,
        "data": result.data,
        "layers": list(LAYERS),
        "sgia": curves,
    }


def draw_panel(axes: Any, path: Path) -> None:
    """Draw the curves that are stored for one backbone, with their confidence intervals."""
    stored = json.loads(path.read_bytes())
    for scaling, curves in stored["sgia"].items():
        for suite, label in SUITES.items():
            means = [estimate["mean"] for estimate in curves[suite]]
            lows = [estimate["ci_low"] for estimate in curves[suite]]
            highs = [estimate["ci_high"] for estimate in curves[suite]]
            color = COLORS[suite]
            axes.plot(LAYERS, means, LINE_STYLES[scaling], color=color, label=f"{label}, {scaling}")
            axes.fill_between(LAYERS, lows, highs, color=color, alpha=0.12, linewidth=0)
    axes.set(title=path.stem, xlabel="block", ylabel="SGIA", ylim=(0, 1), xticks=LAYERS)


def plot(folder: Path) -> None:
    """Draw a panel for every backbone that has been measured into `folder`."""
    paths = sorted(folder.glob("*.json"))
    figure = Figure((LEGEND_WIDTH + PANEL_WIDTH * len(paths), PANEL_HEIGHT), layout="constrained")
    [panels] = figure.subplots(1, len(paths), squeeze=False)
    for axes, path in zip(panels, paths, strict=True):
        draw_panel(axes, path)
    lines, labels = panels[-1].get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside right upper", frameon=False)
    figure.savefig(folder / "sgia_by_layer.png", dpi=100)


results = options.results / "layers"
results.mkdir(parents=True, exist_ok=True)
for model in options.models:
    (results / f"{model}.json").write_text(json.dumps(measure(model)) + "\n")
plot(results)
