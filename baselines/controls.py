"""Score the controls, which show what a score is worth."""

from functools import partial

from settings import CPU_RECIPE_LIMITS, LINEAR, measure, parse

import editclevr_hf as ec

options = parse(__doc__, ["ground-truth", "pixels", "random", "constant"])
for name in options.models:
    measure(name, partial(ec.baseline, name), options, CPU_RECIPE_LIMITS, [LINEAR])
