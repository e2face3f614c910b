"""Score encoders on EditCLEVR-Challenge: SGIA on `mixed`, and a threshold on each graded suite."""

from typing import Any

from settings import NO_PAIRS, SMALL_SIGLIP2, dinosaur_on_a_cpu, encoded, parse

import editclevr_hf as ec
from editclevr_hf.tasks.objects.layers import layers_in

LIMITS: dict[str, int | None] = {**NO_PAIRS, "train": 1000, "editclevr_challenge": 300}
# Each run's model and its options.
RUNS: dict[str, tuple[str, dict[str, Any]]] = {
    "pixels": ("pixels", {}),
    "dinov2-small": ("facebook/dinov2-small", {"layer": [6, 12]}),
    "siglip2-224": (SMALL_SIGLIP2, {}),
    "dinosaur": ("dinosaur", {}),
}

options = parse(__doc__, list(RUNS))

for name in options.models:
    model, model_options = RUNS[name]
    if model == "dinosaur":
        model_options = {"checkpoint": dinosaur_on_a_cpu(options)}
    encoder = ec.baseline(model, precision=options.precision, **model_options)
    submission = encoded(f"challenge-{name}", encoder, options, LIMITS)
    if layers_in(submission):
        by_layer = ec.score_layers(submission, options.data)
        results = {f"{name}-layer{result['details']['layer']}": result for result in by_layer}
    else:
        results = {name: ec.score(submission, options.data)}
    for stem, result in results.items():
        result.save(options.results / "challenge" / f"{stem}.json")
        print(result, end="\n\n", flush=True)
