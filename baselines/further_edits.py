"""Score backbones, a slot model and a control on EditCLEVR-Plus and EditCLEVR-Tex."""

from functools import partial
from pathlib import Path

from settings import LINEAR, NO_PAIRS, measure, parse

import editclevr_hf as ec
from editclevr_hf.hub.download import open_source

PAIRS_PER_SPLIT = 300  # with --reduced, but for the splits below
REDUCED_LIMITS = {
    # EditCLEVR's ID pairs are scored too, to compare the other kinds of edit with.
    "editclevr_plus": {"train": 1000, "val": 50, "atomic_id": 300},
    "editclevr_tex": {"tex_id_train": 1000, "tex_id_val": 50},
}

options = parse(__doc__, ["pixels", "dinosaur-cpu-seed0", "dinov2-oracle", "siglip2-oracle"])
options.results /= "further"


def train_slot_model(benchmark: str) -> Path:
    """Train the slot model for a benchmark, or resume its training, and return its folder."""
    if benchmark == "editclevr_tex":
        # Plain DINOSAUR's CPU recipe assumes one floor for all frames, and here the floors vary.
        model = "dinosaurv2"
        variant = "tex_id"
        folder: Path = options.work / "dinosaurv2-cpu-seed0-tex_id"
    else:
        model = "dinosaur"
        variant = None
        folder = options.work / "dinosaur-cpu-seed0"
    ec.train(
        model, options.data, folder, recipe="cpu", variant=variant, precision=options.precision
    )
    return folder


manifest = open_source(options.data).manifest
benchmarks = [benchmark for benchmark in REDUCED_LIMITS if manifest.of(benchmark)]
for name in options.models:
    for benchmark in benchmarks:
        if name.startswith("dinosaur"):
            checkpoint = train_slot_model(benchmark)
            make_encoder = partial(
                ec.baseline, "dinosaur", checkpoint=checkpoint, precision=options.precision
            )
        else:
            make_encoder = partial(ec.baseline, name, precision=options.precision)
        limits: dict[str, int | None] = {
            **NO_PAIRS,
            benchmark: PAIRS_PER_SPLIT,
            **REDUCED_LIMITS[benchmark],
        }
        measure(f"{name}-{benchmark}", make_encoder, options, limits, [LINEAR])
