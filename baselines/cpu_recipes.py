"""The CPU recipes: DINOSAUR from three seeds, the hybrid on the first's masks, Slot Attention."""

from functools import partial

from settings import CPU_RECIPE_LIMITS, LINEAR, SOFT, measure, parse

import editclevr_hf as ec

# Each run's model and seed.
RUNS = {
    "dinosaur-cpu-seed0": ("dinosaur", 0),
    "dinosaur-cpu-seed1": ("dinosaur", 1),
    "dinosaur-cpu-seed2": ("dinosaur", 2),
    "dinosaur-mask-cpu-seed0": ("dinosaur-mask-dino", 0),
    "slot-attention-cpu-seed0": ("slot-attention", 0),
}

options = parse(__doc__, list(RUNS))
for name in options.models:
    model, seed = RUNS[name]
    trained = model.removesuffix("-mask-dino")
    folder = options.work / f"{trained}-cpu-seed{seed}"
    ec.train(trained, options.data, folder, recipe="cpu", seed=seed, precision=options.precision)
    encoder = partial(ec.baseline, model, checkpoint=folder, precision=options.precision)
    scorings = [LINEAR, SOFT] if name == "dinosaur-cpu-seed0" else [LINEAR]
    measure(name, encoder, options, CPU_RECIPE_LIMITS, scorings)
