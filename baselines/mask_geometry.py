"""Score the backbones of the reduced hybrid and SAM 2 runs under the true masks.

The rows are the same as in those runs, so any difference in the figures is due to the masks.
"""

from functools import partial

from settings import CPU_RECIPE_LIMITS, LINEAR, SAM2_LIMITS, measure, parse

import editclevr_hf as ec

# Each run's backbone, its layer (None is the last), and its limits with --reduced.
RUNS = {
    "hybrid-true-masks": ("facebook/dinov2-small", 6, CPU_RECIPE_LIMITS),
    "sam2-true-masks": ("dinov2-oracle", None, SAM2_LIMITS),
}

options = parse(__doc__, list(RUNS))
for name in options.models:
    backbone, layer, limits = RUNS[name]
    make_encoder = partial(ec.baseline, backbone, layer=layer, precision=options.precision)
    measure(name, make_encoder, options, limits, [LINEAR])
