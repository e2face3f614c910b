"""SGIA under the true masks by a backbone's layer, from one pass through it, and the plot."""

import json
from collections.abc import Sequence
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
SCALINGS = {"as they are": "-", "z-scored": "--"}

options = parse(__doc__, list(MODELS))
sizes = limits(1000, 300, 200, 0) if options.reduced else limits(10_000, 3000, None, 0)
folder = options.results / "layers"
folder.mkdir(parents=True, exist_ok=True)


def measure(name: str) -> dict[str, Any]:
    backbone = Backbone(MODELS[name], options.precision)

    def all_layers(images: Sequence[Any], masks: Sequence[Any]) -> list[torch.Tensor]:
        grids = torch.cat(backbone.every_layer(images, LAYERS), dim=3)
        return [ec.pool(*parts) for parts in zip(grids, masks, strict=True)]

    path = ec.encode(
        ec.Oracle(all_layers),
        options.data,
        options.work / f"{name}-layers.submission",
        limits=sizes,
    )
    rows, scorer = (
        list(read_submission(path)),
        ec.Scorer(options.data, limits=sizes),
    )
    training = np.concatenate([row["vectors_before"] for row in rows if "vectors_after" not in row])
    curves: dict[str, dict[str, list[Any]]] = {s: {suite: [] for suite in SUITES} for s in SCALINGS}
    for scaling, (mean, spread) in zip(
        SCALINGS, [(0, 1), (training.mean(0), training.std(0))], strict=True
    ):
        for columns in np.split(np.arange(training.shape[1]), len(LAYERS)):
            layer = [
                {
                    k: v if k == "pair_id" else ((v - mean) / spread)[:, columns]
                    for k, v in row.items()
                }
                for row in rows
            ]
            result = scorer.fit(layer).score(layer)
            for suite in SUITES:
                curves[scaling][suite].append(result.suites[suite]["sgia"])
    return {
        "details": backbone.details,
        "data": result.data,
        "layers": list(LAYERS),
        "sgia": curves,
    }


for name in options.models:
    (folder / f"{name}.json").write_text(json.dumps(measure(name)) + "\n")

paths = sorted(folder.glob("*.json"))
figure = Figure((2.2 + 4.3 * len(paths), 3.6), layout="constrained")
for path, axes in zip(paths, figure.subplots(1, len(paths), squeeze=False)[0], strict=True):
    for scaling, curves in json.loads(path.read_bytes())["sgia"].items():
        for (suite, label), color in zip(SUITES.items(), ("#0072B2", "#D55E00"), strict=True):
            mean, low, high = (
                [one[k] for one in curves[suite]] for k in ("mean", "ci_low", "ci_high")
            )
            axes.plot(LAYERS, mean, SCALINGS[scaling], color=color, label=f"{label}, {scaling}")
            axes.fill_between(LAYERS, low, high, color=color, alpha=0.12, linewidth=0)
    axes.set(title=path.stem, xlabel="block", ylabel="SGIA", ylim=(0, 1), xticks=LAYERS)
figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper", frameon=False)
figure.savefig(folder / "sgia_by_layer.png", dpi=100)
