"""The CPU recipes: DINOSAUR from three seeds, the hybrid on the first's masks, Slot Attention."""

from functools import partial

from settings import CPU_RECIPE_LIMITS, LINEAR, SOFT, measure, parse

import editclevr_hf as ec

RUNS = {f"dinosaur-cpu-seed{seed}": ("dinosaur", seed) for seed in range(3)}
RUNS["dinosaur-mask-cpu-seed0"] = "dinosaur-mask-dino", 0
RUNS["slot-attention-cpu-seed0"] = "slot-attention", 0

options = parse(__doc__, list(RUNS))
for name in options.models:
    model, seed = RUNS[name]
    trained = model.removesuffix("-mask-dino")
    folder = options.work / f"{trained}-cpu-seed{seed}"
    ec.train(trained, options.data, folder, recipe="cpu", seed=seed, precision=options.precision)
    encoder = partial(ec.baseline, model, checkpoint=folder, precision=options.precision)
    measure(
        name,
        encoder,
        options,
        CPU_RECIPE_LIMITS,
        [LINEAR, *[SOFT] * (name == "dinosaur-cpu-seed0")],
    )
