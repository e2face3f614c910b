"""DINOSAUR's CPU recipe from three seeds, and the hybrid on the masks of the first."""

from functools import partial

from settings import CPU_RECIPE_LIMITS, LINEAR, SOFT, measure, parse

import editclevr_hf as ec

RUNS = {f"dinosaur-cpu-seed{seed}": ("dinosaur", seed) for seed in range(3)}
RUNS["dinosaur-mask-cpu-seed0"] = "dinosaur-mask-dino", 0

options = parse(__doc__, list(RUNS))
for name in options.models:
    model, seed = RUNS[name]
    folder = options.work / f"dinosaur-cpu-seed{seed}"
    ec.train("dinosaur", options.data, folder, recipe="cpu", seed=seed, precision=options.precision)
    encoder = partial(ec.baseline, model, checkpoint=folder, precision=options.precision)
    measure(
        name,
        encoder,
        options,
        CPU_RECIPE_LIMITS,
        [LINEAR, *[SOFT] * (name == "dinosaur-cpu-seed0")],
    )
