"""The backbones of the reduced hybrid and SAM 2 runs, on the same rows, under the true masks."""

from functools import partial

from settings import CPU_RECIPE_LIMITS, LINEAR, SAM2_LIMITS, measure, parse

import editclevr_hf as ec

TWINS = {
    "hybrid-true-masks": ("facebook/dinov2-small", 6, CPU_RECIPE_LIMITS),
    "sam2-true-masks": ("dinov2-oracle", None, SAM2_LIMITS),
}

options = parse(__doc__, list(TWINS))
for name in options.models:
    backbone, layer, rows = TWINS[name]
    encoder = partial(ec.baseline, backbone, layer=layer, precision=options.precision)
    measure(name, encoder, options, rows, [LINEAR])
