"""Score encoders under the linear probes, the additive readout and the ceiling.

A backbone is scored at every layer, and those results go into WORK/readouts. The ceiling is slow,
so it is fitted at the layers that are kept in RESULTS/readouts: the best on `val`, and the last.
"""

from pathlib import Path
from typing import Any

from settings import NO_PAIRS, SAM2_LIMITS, SMALL_SIGLIP2, dinosaur_on_a_cpu, encoded, limits, parse

import editclevr_hf as ec
from editclevr_hf.baselines.backbones import Backbone
from editclevr_hf.baselines.hub_ids import BACKBONES
from editclevr_hf.baselines.sam2 import PooledUnderProposals, Sam2Masks
from editclevr_hf.results.layers import best_layer
from editclevr_hf.tasks.objects.layers import StoredLayer, layers_in

PLAIN = limits(train=1000, test_id=500, core=300, no_edit=100) | {"val": 200}
TEXTURED: dict[str, int | None] = {
    **NO_PAIRS,
    "tex_id_train": 1000,
    "tex_id_val": 200,
    "tex_id": 500,
    "tex_cood": 300,
}
# DINOv2-B's best under the true masks, and its last. SAM 2 has too few `val` pairs to choose by.
SAM2_LAYERS = [6, 12]

# Each run's model, its options, and the pairs that it takes with --reduced.
RUNS: dict[str, tuple[str, dict[str, Any], dict[str, int | None]]] = {
    "pixels": ("pixels", {}, PLAIN),
    "dinov2-small": ("facebook/dinov2-small", {"layer": "all"}, PLAIN),
    "resnet18": ("timm/resnet18.a1_in1k", {"layer": "all"}, PLAIN),
    "kmeans": ("kmeans:facebook/dinov2-small", {}, PLAIN),
    "dinosaur": ("dinosaur", {}, PLAIN),
    "dinov2": ("dinov2-oracle", {"layer": "all"}, PLAIN),
    "siglip2": ("siglip2-oracle", {"layer": "all"}, PLAIN),
    "siglip2-224": (SMALL_SIGLIP2, {"layer": "all"}, PLAIN),
    "sam2": ("sam2-dinov2", {"layer": SAM2_LAYERS}, SAM2_LIMITS),
    "sam2-true-masks": ("dinov2-oracle", {"layer": SAM2_LAYERS}, SAM2_LIMITS),
    "dinov2-small-textured": ("facebook/dinov2-small", {"layer": "all"}, TEXTURED),
}

READOUTS: dict[str, dict[str, Any]] = {
    "linear": {},
    "additive": {"probe": "additive"},
    "ceiling": {"probe_on": "all"},
}
# The layer that DINOSAUR's CPU recipe and k-means read, to set beside them.
ALSO_KEPT = {"dinov2-small": {6}}

options = parse(__doc__, list(RUNS))


def make_encoder(model: str, model_options: dict[str, Any]) -> Any:
    """Load a model, or train it."""
    if model == "sam2-dinov2":
        backbone = Backbone(BACKBONES["dinov2"], options.precision, **model_options)
        masks = Sam2Masks(precision=options.precision, skip_floor=options.reduced)
        return PooledUnderProposals(model, backbone, masks)
    if model == "dinosaur":
        model_options = {"checkpoint": dinosaur_on_a_cpu(options)}
    return ec.baseline(model, precision=options.precision, **model_options)


def keep(result: ec.Result, name: str) -> None:
    """Save and print one of the results that the docs show."""
    result.save(options.results / "readouts" / f"{name}.json")
    print(result, end="\n\n", flush=True)


def score_layers(name: str, submission: Path, layers: list[StoredLayer]) -> None:
    """Score every layer by the two quick readouts, and the kept layers by all three."""
    by_readout = {
        readout: ec.score_layers(submission, options.data, **READOUTS[readout])
        for readout in ("linear", "additive")
    }
    kept = {best_layer(by_readout["linear"]), layers[-1].number, *ALSO_KEPT.get(name, ())}
    for index, layer in enumerate(layers):
        results = {readout: by_layer[index] for readout, by_layer in by_readout.items()}
        if layer.number in kept:
            scorer = ec.Scorer(options.data, limits=layer.header().limits, **READOUTS["ceiling"])
            results["ceiling"] = scorer.fit(layer).score(layer)
        for readout, result in results.items():
            stem = f"{name}-layer{layer.number}-{readout}"
            result.save(options.work / "readouts" / f"{stem}.json")
            if layer.number in kept:
                keep(result, stem)


for name in options.models:
    model, model_options, pair_limits = RUNS[name]
    encoder = make_encoder(model, model_options)
    submission = encoded(f"readouts-{name}", encoder, options, pair_limits)
    layers = layers_in(submission)
    if layers:
        score_layers(name, submission, layers)
        continue
    for readout, arguments in READOUTS.items():
        keep(ec.score(submission, options.data, **arguments), f"{name}-{readout}")
        if model == "dinosaur":
            strict = ec.score(submission, options.data, matching="strict", **arguments)
            keep(strict, f"{name}-strict-{readout}")
