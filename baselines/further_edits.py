"""Backbones, a slot model and a control on EditCLEVR-Plus and EditCLEVR-Tex."""

from functools import partial

from settings import LINEAR, NO_PAIRS, measure, parse

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source

# ID pairs stand beside the further edits.
LIMITS = {
    "editclevr_plus": {"train": 1000, "val": 50, "atomic_id": 300},
    "editclevr_tex": {"tex_id_train": 1000, "tex_id_val": 50},
}
# The model and the variant to train. Plain DINOSAUR's CPU recipe assumes one floor for all frames.
SLOT_MODELS = {"editclevr_plus": ("dinosaur", None), "editclevr_tex": ("dinosaurv2", "tex_id")}

options = parse(__doc__, ["pixels", "dinosaur-cpu-seed0", "dinov2-oracle", "siglip2-oracle"])
options.results /= "further"
for name in options.models:
    for benchmark, more in LIMITS.items():
        if not open_source(options.data).manifest.of(benchmark):
            continue
        encoder = partial(ec.baseline, name, precision=options.precision)
        if name.startswith("dinosaur"):
            model, variant = SLOT_MODELS[benchmark]
            folder = options.work / "-".join(filter(None, [model, "cpu-seed0", variant]))
            training = {"recipe": "cpu", "variant": variant, "precision": options.precision}
            ec.train(model, options.data, folder, **training)
            encoder = partial(
                ec.baseline, "dinosaur", checkpoint=folder, precision=options.precision
            )
        measure(
            f"{name}-{benchmark}", encoder, options, {**NO_PAIRS, benchmark: 300, **more}, [LINEAR]
        )
