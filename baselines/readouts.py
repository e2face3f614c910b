"""Encoders of several kinds, layer by layer, for scoring under every readout."""

from typing import Any

from settings import NO_PAIRS, encoded, limits, parse

import editclevr_hf as ec

PLAIN = limits(train=1000, test_id=500, core=300, no_edit=100) | {"val": 200}
TEXTURED = {**NO_PAIRS, "tex_id_train": 1000, "tex_id_val": 200, "tex_id": 500, "tex_cood": 300}
SAM2 = limits(train=400, test_id=100, core=60, no_edit=0)

# Each run's model, its options, and the pairs that it takes with --reduced.
RUNS: dict[str, tuple[str, dict[str, Any], dict[str, int | None]]] = {
    "pixels": ("pixels", {}, PLAIN),
    "dinov2-small": ("facebook/dinov2-small", {"layer": "all"}, PLAIN),
    "resnet18": ("timm/resnet18.a1_in1k", {"layer": "all"}, PLAIN),
    "kmeans": ("kmeans:facebook/dinov2-small", {}, PLAIN),
    "dinosaur": ("dinosaur", {}, PLAIN),
    "dinov2": ("dinov2-oracle", {"layer": "all"}, PLAIN),
    "siglip2": ("siglip2-oracle", {"layer": "all"}, PLAIN),
    "sam2": ("sam2-dinov2", {"layer": "all"}, SAM2),
    "dinov2-small-textured": ("facebook/dinov2-small", {"layer": "all"}, TEXTURED),
}

options = parse(__doc__, list(RUNS))
for name in options.models:
    model, model_options, pair_limits = RUNS[name]
    if model == "dinosaur":
        folder = options.work / "dinosaur-cpu-seed0"
        ec.train(model, options.data, folder, recipe="cpu", precision=options.precision)
        model_options = {"checkpoint": folder}
    encoder = ec.baseline(model, precision=options.precision, **model_options)
    encoded(f"readouts-{name}", encoder, options, pair_limits)
