"""Score DINO, DINOv2 and SigLIP 2, pooled under the true masks."""

from functools import partial

from settings import LINEAR, MLP, limits, measure, parse

import editclevr_hf as ec

REDUCED_LIMITS = limits(train=2000, test_id=300, core=200, no_edit=100)

options = parse(__doc__, ["dino-oracle", "dinov2-oracle", "siglip2-oracle"])
for name in options.models:
    make_encoder = partial(ec.baseline, name, precision=options.precision)
    measure(name, make_encoder, options, REDUCED_LIMITS, [LINEAR, MLP])
