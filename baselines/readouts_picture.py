"""Draw the README's picture of what the additive readout recovers, from the stored results."""

import argparse
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure

import editclevr_hf as ec
from editclevr_hf.reports.figures import STYLE
from editclevr_hf.results.layers import best_layer

STORED = Path(__file__).parent / "results" / "readouts"
PICTURE = Path(__file__).parent.parent / "docs" / "pictures" / "readouts.png"
# The start of each model's file names, and its title.
MODELS = {
    "dinov2": "DINOv2-B",
    "dinov2-small": "DINOv2-small",
    "siglip2": "SigLIP 2",
    "resnet18": "ResNet-18",
}
# Each bar's label, suite, readout and colour.
BARS = (
    ("Familiar combinations, linear probes", "atomic_id", "linear", "#b0b0b0"),
    ("New combinations, linear probes", "cogent_ood_core", "linear", "#D55E00"),
    ("New combinations, additive readout", "cogent_ood_core", "additive", "#0072B2"),
)
BAR_WIDTH = 0.27


def groups() -> dict[str, str]:
    """Return the start of the file names by label: each model's best layer, and then its last."""
    best, last = {}, {}
    for name, title in MODELS.items():
        results = [ec.Result.load(path) for path in STORED.glob(f"{name}-layer*-linear.json")]
        best_number = best_layer(results)
        last_number = max(result["details"]["layer"] for result in results)
        best[f"{title}\nbest layer ({best_number})"] = f"{name}-layer{best_number}"
        last[f"{title}\nlast layer ({last_number})"] = f"{name}-layer{last_number}"
    return best | last


def draw() -> Figure:
    """Draw a group of bars for each layer, with their 95% intervals."""
    stems = groups()
    figure = Figure((9, 2.8), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(stems))
    for offset, (label, suite, readout, color) in enumerate(BARS, start=-1):
        results = [ec.Result.load(STORED / f"{stem}-{readout}.json") for stem in stems.values()]
        estimates = [result.suites[suite]["sgia_all"] for result in results]
        means = np.array([estimate["mean"] for estimate in estimates])
        lows = np.array([estimate["ci_low"] for estimate in estimates])
        highs = np.array([estimate["ci_high"] for estimate in estimates])
        bars = axes.bar(
            places + offset * BAR_WIDTH,
            means,
            BAR_WIDTH,
            yerr=[means - lows, highs - means],
            error_kw={"elinewidth": 0.8},
            color=color,
            label=label,
        )
        axes.bar_label(bars, fmt="%.2f", padding=1)
    axes.set_xticks(places, list(stems))
    axes.set(ylabel="SGIA (all)", ylim=(0, 1.08))
    axes.margins(x=0.01)
    figure.legend(loc="outside upper center", ncols=len(BARS))
    return figure


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    with matplotlib.rc_context(STYLE):
        draw().savefig(PICTURE, dpi=130)
    print(PICTURE)
